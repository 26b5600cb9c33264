#include "callstat/candidates.h"

#include "callstat/choices.h"
#include "callstat/variants.h"
#include "symbols/cache.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

/* A cold part is jumped into, not called. */
static bool is_callable(const struct sym_symbol *symbol)
{
    return symbol->is_function && !symbol->is_plt && fnmatch("*.cold", symbol->name, 0) != 0 &&
           fnmatch("*.cold.[0-9]*", symbol->name, 0) != 0;
}

static const char *written_name(struct candidates *found, struct sym_cache *cache,
                                const struct sym_symbol *symbol)
{
    const char *original = name_of_original(&found->pool, symbol->name);

    return sym_demangle(cache, original ? sym_intern(cache, original) : symbol->name, false);
}

/*
 * A compiler's clone is called in place of its function. A .part is called by the rest of its
 * function, which may or may not have been inlined, so its calls cannot be added to the function's.
 */
static const char *row_name(struct candidates *found, struct sym_cache *cache,
                            const struct sym_symbol *symbol, const char *written)
{
    return sym_intern(cache, fnmatch("*.part.[0-9]*", symbol->name, 0) == 0
                                 ? ctr_pool_printf(&found->pool, "%s.part", written)
                                 : written);
}

static void add_name(struct ctr_pool *pool, ctr_names *names, const char *name)
{
    if (!ctr_names_have(names, name))
        CTR_APPEND(pool, *names) = name;
}

/* Returns whether any is an IFUNC. */
static bool add_chosen(struct candidates *found, struct sym_cache *cache,
                       struct function_choice *choice, const struct code_file *file)
{
    bool has_indirect = false;
    size_t count;

    for (const struct sym_symbol *symbol = sym_object_symbols(file->object, &count); count--;
         symbol++) {
        const char *written = is_callable(symbol) ? written_name(found, cache, symbol) : NULL;

        if (!written || !choice_takes_function(choice, symbol->name, written))
            continue;

        const char *name = row_name(found, cache, symbol, written);
        struct variants variants = variants_of(&found->pool, file, symbol);
        has_indirect |= symbol->is_indirect;
        CTR_EACH (address, variants.addresses)
            CTR_APPEND(&found->pool, found->places) = (struct candidate){*address, name};
        if (!variants.addresses.count)
            add_name(&found->pool, variants.is_in_vdso ? &found->in_vdso : &found->unresolved,
                     name);
    }
    return has_indirect;
}

/* Of several names for one place, the plainest comes first. */
static int by_place(const void *one, const void *other)
{
    const struct candidate *a = one, *b = other;
    int plainness = (int)strspn(a->name, "_") - (int)strspn(b->name, "_");

    if (a->address != b->address)
        return a->address < b->address ? -1 : 1;
    if (!plainness)
        plainness = (int)strlen(a->name) - (int)strlen(b->name);
    return plainness ? plainness : strcmp(a->name, b->name);
}

static int by_name(const void *one, const void *other)
{
    return strcmp(((const struct candidate *)one)->name, ((const struct candidate *)other)->name);
}

static void add_alias(struct candidates *found, struct candidate *place, const char *name)
{
    if (name != place->name)
        add_name(&found->pool, &place->aliases, name);
}

static void merge_places(struct candidates *found)
{
    struct candidate *places = found->places.items;
    size_t kept = 0;

    qsort(places, found->places.count, sizeof *places, by_place);
    CTR_EACH (place, found->places) {
        if (!kept || places[kept - 1].address != place->address)
            places[kept++] = *place;
        else
            add_alias(found, &places[kept - 1], place->name);
    }
    found->places.count = kept;
}

/* Those that were not chosen. Names that start with _ are a library's own for the same function. */
static void add_other_aliases(struct candidates *found, struct sym_cache *cache,
                              const struct code_file *file, bool has_indirect)
{
    size_t count;

    for (const struct sym_symbol *symbol = sym_object_symbols(file->object, &count); count--;
         symbol++) {
        if (!is_callable(symbol) || (symbol->is_indirect && !has_indirect))
            continue;

        struct variants variants = variants_of(&found->pool, file, symbol);
        CTR_EACH (address, variants.addresses) {
            struct candidate *place = SYM_FLOOR(found->places, *address);

            if (!place || place->address != *address || strstr(symbol->name, ".localalias"))
                continue;

            const char *written = written_name(found, cache, symbol);
            if (*written != '_')
                add_alias(found, place, row_name(found, cache, symbol, written));
        }
    }
}

struct candidates candidates_find(struct sym_cache *cache, const struct code_file *file)
{
    struct candidates found = {0};
    bool has_indirect = false;

    CTR_EACH (choice, request.functions) {
        if (choice_has_file(choice, file)) {
            choice->has_found_library = true;
            has_indirect |= add_chosen(&found, cache, choice, file);
        }
    }
    if (found.places.count) {
        merge_places(&found);
        add_other_aliases(&found, cache, file, has_indirect);
        inlined_find(&found, cache, file);
        qsort(found.places.items, found.places.count, sizeof *found.places.items, by_name);
    }
    return found;
}
