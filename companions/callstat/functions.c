#include "callstat/functions.h"

#include "callstat/candidates.h"
#include "callstat/choices.h"
#include "callstat/notes.h"
#include "callstat/variants.h"
#include "symbols/cache.h"

#include <string.h>

enum {
    MOST_BODIES = 16, /* of one name, that are searched for jumps between them */
    MOST_NAMED = 8    /* in one note */
};

/* The target of a timed function's tail call. Its returns end the timed call. */
struct import {
    bool is_found;
};

struct probed_file {
    struct sites sites;
    size_t attached;     /* of its settled sites */
    size_t imports_seen; /* how many there were when it was last searched for them */
};

/* Names the functions of one file that cannot be counted, for one reason. */
static void note_omitted(struct functions *functions, ctr_names names, const struct code_file *file,
                         const char *reason)
{
    struct ctr_buffer list = {0};

    for (size_t i = 0; i < names.count && i < MOST_NAMED; i++)
        ctr_buffer_printf(&list, "%s%.60s", i ? ", " : "", names.items[i]);
    if (names.count > MOST_NAMED)
        ctr_buffer_printf(&list, " and %zu more", names.count - MOST_NAMED);
    if (names.count)
        note_gap(functions->kernel->session, "not counted in %s: %s: %s", file->name,
                 ctr_buffer_text(&list), reason);
    ctr_buffer_free(&list);
}

static void add_import(void *context, const char *stub)
{
    struct functions *functions = context;
    struct ctr_pool *pool = &functions->kernel->session->pool;
    uintptr_t name =
        (uintptr_t)sym_intern(functions->cache, ctr_pool_copy_n(pool, stub, strcspn(stub, "@")));

    if (!ctr_map_get(&functions->imports, name)) {
        ctr_map_put(&functions->imports, name, CTR_NEW(pool, struct import, 1));
        functions->missing_imports++;
    }
}

/* A function keeps its row through each body that it has, and each build of its file. */
static uint64_t number_of(struct functions *functions, const char *name, const char *file)
{
    const char *key[] = {sym_intern(functions->cache, name), sym_intern(functions->cache, file)};

    functions->numbers.item_size = functions->numbers.key_size = sizeof key;

    uint32_t number = ctr_hash_add(&functions->numbers, key);
    if (number == functions->all.count)
        CTR_APPEND(&functions->kernel->session->pool, functions->all) =
            (struct probed_function){ctr_pool_copy(&functions->kernel->session->pool, name), file};
    return number;
}

static void add_sites(struct functions *functions, struct sites *sites,
                      const struct candidates *found)
{
    struct ctr_session *session = functions->kernel->session;
    bool is_go = code_is_go(&sites->file), has_returns = wants_returns() && !is_go;
    uint64_t flags = (is_go ? SITE_IN_GO : 0) | (has_returns ? SITE_OPENS_FRAME : 0);
    ctr_names unfit = {0};

    functions->has_go |= is_go;
    if (wants_returns() && is_go)
        note(session,
             "%s is Go, which moves calls between stacks and threads: they are counted, without "
             "times or results",
             sites->file.name);
    CTR_EACH (place, found->places) {
        uint64_t number = number_of(functions, place->name, sites->file.name);
        ctr_names *aliases = &functions->all.items[number].aliases;

        CTR_EACH (alias, place->aliases)
            if (!ctr_names_have(aliases, *alias))
                CTR_APPEND(&session->pool, *aliases) = *alias;
        if (!sites_add_entry(sites, place->address, flags | number, wants_arguments()))
            CTR_APPEND(&sites->pool, unfit) = place->name;
        else if (has_returns)
            sites_add_returns(sites, place->address, false, add_import, functions);
        /* One variant of a function may tail-call another. */
        for (const struct candidate *other = place; other-- > found->places.items &&
                                                    other->name == place->name &&
                                                    place - other < MOST_BODIES;) {
            sites_add_handover(sites, place->address, other->address);
            sites_add_handover(sites, other->address, place->address);
        }
    }
    note_omitted(functions, unfit, &sites->file, UNFIT_INSTRUCTION);
}

bool functions_add_file(struct functions *functions, const struct code_file *file)
{
    struct probed_file probed = {{*file}};
    struct candidates found = candidates_find(functions->cache, file);

    note_omitted(
        functions, found.unresolved, file,
        "the code is chosen when it is loaded; name its variants, from the library's debug "
        "symbols");
    note_omitted(functions, found.in_vdso, file,
                 "calls go straight to the kernel's vDSO, which cannot be probed");
    note_omitted(
        functions, found.inlined, file,
        "those of the calls that the compiler inlined; build with -fno-inline to count all");
    if (found.places.count)
        add_sites(functions, &probed.sites, &found);
    CTR_APPEND(&functions->kernel->session->pool, functions->files) = probed;
    ctr_pool_free(&found.pool);
    return found.places.count;
}

/* Any file that exports the name may be the one that the dynamic linker chooses. */
static void find_imports(struct functions *functions, struct sites *sites)
{
    size_t count;

    for (const struct sym_symbol *symbol = sym_object_symbols(sites->file.object, &count); count--;
         symbol++) {
        struct import *import =
            symbol->is_dynamic && symbol->is_function
                ? ctr_map_get(&functions->imports,
                              (uintptr_t)sym_intern(functions->cache, symbol->name))
                : NULL;

        if (!import)
            continue;
        functions->missing_imports -= !import->is_found;
        import->is_found = true;

        struct variants variants = variants_of(&sites->pool, &sites->file, symbol);
        CTR_EACH (address, variants.addresses)
            sites_add_returns(sites, *address, true, add_import, functions);
    }
}

/* An import may tail-call further imports. */
static void follow_imports(struct functions *functions)
{
    for (size_t before = 0; before < functions->imports.count;) {
        before = functions->imports.count;
        CTR_EACH (file, functions->files) {
            if (file->imports_seen == functions->imports.count)
                continue;
            file->imports_seen = functions->imports.count;
            find_imports(functions, &file->sites);
        }
    }
}

static void attach_file(struct functions *functions, struct probed_file *file)
{
    struct ctr_pool scratch = {0};
    const struct site *sites = file->sites.settled.items + file->attached;
    size_t count = file->sites.settled.count - file->attached, others = 0;
    int *errors = CTR_NEW(&scratch, int, count), cause = 0;
    ctr_names failed = {0};

    uprobes_attach(functions->kernel, file->sites.file.path, sites, count, errors);
    file->attached += count;
    for (size_t i = 0; i < count; i++) {
        cause = cause ? cause : errors[i];
        if (!(sites[i].cookie & SITE_ENTRY))
            others += errors[i] != 0;
        else if (errors[i])
            CTR_APPEND(&scratch, failed) = functions->all.items[(uint32_t)sites[i].cookie].name;
        else
            functions->has_probes = true;
    }
    if (others && !failed.count)
        note(functions->kernel->session, "%zu returns or loops in %s have no probe: %s", others,
             file->sites.file.name, uprobes_failure(cause));
    note_omitted(functions, failed, &file->sites.file, uprobes_failure(cause));
    ctr_pool_free(&scratch);
}

void functions_attach(struct functions *functions)
{
    follow_imports(functions);
    CTR_EACH (file, functions->files) {
        sites_settle(&file->sites);
        if (file->attached < file->sites.settled.count)
            attach_file(functions, file);
    }
}

const struct sites *functions_sites(const struct functions *functions, const struct code_file *file)
{
    CTR_EACH (probed, functions->files)
        if (probed->sites.file.path == file->path)
            return &probed->sites;
    return NULL;
}

void functions_drop_file(struct functions *functions, const struct code_file *file)
{
    CTR_EACH (probed, functions->files) {
        if (probed->sites.file.path == file->path) {
            sites_free(&probed->sites);
            *probed = functions->files.items[--functions->files.count];
            return;
        }
    }
}

void functions_attach_again(struct functions *functions)
{
    CTR_EACH (file, functions->files)
        file->attached = 0;
    functions_attach(functions);
}

bool functions_have_all_files(const struct functions *functions)
{
    return !functions->missing_imports && choices_have_all_files();
}

bool functions_check(const struct functions *functions, struct ctr_error *error)
{
    return choices_check(error) &&
           (!request.functions.count || functions->has_probes ||
            ctr_fail(error, ENOTSUP, "none of the functions that -u names could be probed"));
}

void functions_free(struct functions *functions)
{
    CTR_EACH (file, functions->files)
        sites_free(&file->sites);
    ctr_hash_clear(&functions->imports);
    ctr_hash_clear(&functions->numbers);
}
