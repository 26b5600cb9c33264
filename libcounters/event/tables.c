#include "event/tables.h"

#include "base/embedded.h"
#include "base/parse.h"
#include "event/generic.h"
#include "machine/identity.h"

#include <regex.h>
#include <strings.h>

enum {
    USER_FILE_LIMIT = 4 << 20
};

struct loader {
    struct ctr_machine *machine;
    struct ctr_tables *tables;
    ctr_names taken; /* built-in files */
    struct ctr_error *error;
};

static bool take_builtin(struct loader *loader, const char *name);

/* Whether one of the head's match lines names this CPU; with none, the default. */
static bool head_matches(struct ctr_machine *machine, const struct ctr_section *head,
                         bool without_match)
{
    CTR_EACH (entry, head->entries)
        if (strcasecmp(entry->key, "match") == 0 &&
            ctr_identity_matches(ctr_identity(machine), entry->value))
            return true;
    return without_match && !ctr_section_entry(head, "match");
}

/* A needs line is the name of an alias, and then an expression for its fields if they matter. */
static const char *fields_needed(const struct ctr_entry *needs)
{
    const char *rest = needs->value + strcspn(needs->value, " \t");

    return rest + strspn(rest, " \t");
}

static bool is_offered(struct ctr_machine *machine, const struct ctr_entry *needs)
{
    const char *name = ctr_pool_copy_n(&machine->pool, needs->value, strcspn(needs->value, " \t"));
    const char *fields = fields_needed(needs);
    const ctr_pmus *cores = ctr_core_pmus(machine);
    struct ctr_alias alias;

    CTR_EACH (core, *cores)
        if (ctr_pmu_alias(machine, *core, name, &alias) &&
            (!*fields || ctr_matches_whole(fields, alias.fields)))
            return true;
    return false;
}

static bool take_sections(struct loader *loader, const ctr_sections *file)
{
    const struct ctr_section *head = &file->items[0];
    const struct ctr_entry *name = ctr_section_entry(head, "name"),
                           *lone = ctr_section_entry(head, "lone");
    struct ctr_tables *tables = loader->tables;

    CTR_EACH (entry, head->entries)
        if (strcasecmp(entry->key, "needs") == 0 && !is_offered(loader->machine, entry))
            return true;
    if (name && !tables->cpu_name && ctr_section_entry(head, "match"))
        tables->cpu_name = name->value;
    if (lone && !tables->lone_kind)
        tables->lone_kind = lone->value;
    for (size_t i = 0; i < file->count; i++)
        CTR_APPEND(&loader->machine->pool, tables->sections) = file->items[i];
    CTR_EACH (entry, head->entries) {
        if (strcasecmp(entry->key, "use") == 0 && !take_builtin(loader, entry->value)) {
            ctr_error_prepend(loader->error, "%s:%d: ", head->file, entry->line);
            return false;
        }
    }
    return true;
}

static bool parse_builtin(struct loader *loader, const struct ctr_embedded_file *file,
                          size_t length, ctr_sections *sections)
{
    struct ctr_pool *pool = &loader->machine->pool;

    return ctr_sections_parse(pool, file->name, ctr_pool_copy_n(pool, file->text, length), sections,
                              loader->error);
}

static bool take_builtin(struct loader *loader, const char *name)
{
    for (const struct ctr_embedded_file *file = ctr_event_files; file->name; file++) {
        ctr_sections sections = {0};

        if (strcasecmp(file->name, name) != 0)
            continue;
        if (ctr_names_have(&loader->taken, file->name))
            return true;
        CTR_APPEND(&loader->machine->pool, loader->taken) = file->name;
        return parse_builtin(loader, file, strlen(file->text), &sections) &&
               take_sections(loader, &sections);
    }
    return ctr_misuse(loader->error, "no built-in file is named '%s'; see cpc-events(5)", name);
}

/* A file with no name line is a fallback, for a CPU that no named file matches. */
static bool take_this_cpus_file(struct loader *loader)
{
    ctr_sections nameless = {0};

    for (const struct ctr_embedded_file *file = ctr_event_files; file->name; file++) {
        const char *body = strstr(file->text, "\n[");
        ctr_sections head = {0};

        if (!parse_builtin(loader, file, body ? (size_t)(body - file->text) : strlen(file->text),
                           &head))
            return false;
        if (!ctr_section_entry(&head.items[0], "name"))
            CTR_APPEND(&loader->machine->pool, nameless) = head.items[0];
        else if (head_matches(loader->machine, &head.items[0], false))
            return take_builtin(loader, file->name);
    }
    CTR_EACH (head, nameless)
        if (head_matches(loader->machine, head, false))
            return take_builtin(loader, head->file);
    return true;
}

static bool is_expression(const char *text)
{
    regex_t compiled;

    if (regcomp(&compiled, text, REG_EXTENDED) != 0)
        return false;
    regfree(&compiled);
    return true;
}

/* Why the entry could never take effect, or NULL. The built-in files are checked by tests. */
static const char *flaw_of(const struct ctr_section *section, const struct ctr_entry *entry)
{
    struct ctr_generic generic;

    for (const unsigned char *letter = (const unsigned char *)entry->key; *letter; letter++)
        if (*letter <= ' ' || *letter > '~')
            return "a key must be one word, in ASCII";
    if (section->kind == CTR_EVENTS_SECTION && ctr_generic_find(entry->key, &generic))
        return "perf's own names cannot be redefined; choose another";
    if (section->kind != CTR_FILE_HEAD)
        return NULL;
    if (strcasecmp(entry->key, "match") == 0 && !is_expression(entry->value))
        return "match needs a regular expression; see regex(7)";
    if (strcasecmp(entry->key, "needs") == 0 && !is_expression(fields_needed(entry)))
        return "needs takes an alias, and then at most a regular expression; see regex(7)";
    return NULL;
}

static bool take_user_file(struct loader *loader, const char *path)
{
    struct ctr_machine *machine = loader->machine;
    ctr_sections sections = {0};

    if (!ctr_buffer_read_file(&machine->text, path, USER_FILE_LIMIT))
        return ctr_misuse(loader->error, "cannot read %s: %s", path, strerror(errno));
    if (strlen(machine->text.data) != machine->text.length)
        return ctr_misuse(loader->error, "%s is not plain text; save it as UTF-8", path);
    if (!ctr_sections_parse(&machine->pool, path, ctr_pool_copy(&machine->pool, machine->text.data),
                            &sections, loader->error))
        return false;
    for (size_t i = 0; i < sections.count; i++) {
        CTR_EACH (entry, sections.items[i].entries) {
            const char *flaw = flaw_of(&sections.items[i], entry);

            if (flaw)
                return ctr_misuse(loader->error, "%s:%d: %s", path, entry->line, flaw);
        }
    }
    return !head_matches(machine, &sections.items[0], true) || take_sections(loader, &sections);
}

bool ctr_tables_load(struct ctr_machine *machine, const ctr_names *user_files,
                     struct ctr_tables *tables, struct ctr_error *error)
{
    struct loader loader = {.machine = machine, .tables = tables, .error = error};

    *tables = (struct ctr_tables){0};
    CTR_EACH (path, *user_files)
        if (!take_user_file(&loader, *path))
            return false;
    return take_this_cpus_file(&loader) && take_builtin(&loader, "generic");
}

bool ctr_is_lone_kind(const struct ctr_tables *tables, const char *pmu, const char *kind)
{
    return strcmp(pmu, "cpu") == 0 &&
           strcasecmp(kind, tables->lone_kind ? tables->lone_kind : "cpu_core") == 0;
}

bool ctr_section_serves(const struct ctr_tables *tables, const struct ctr_section *section,
                        const struct ctr_pmu *core)
{
    const char *kind = core ? core->name : "cpu";

    return section->kind == CTR_EVENTS_SECTION &&
           (!*section->argument || strcasecmp(section->argument, kind) == 0 ||
            ctr_is_lone_kind(tables, kind, section->argument));
}

const struct ctr_entry *ctr_tables_event(const struct ctr_tables *tables,
                                         const struct ctr_pmu *core, const char *name)
{
    CTR_EACH (section, tables->sections) {
        const struct ctr_entry *entry =
            ctr_section_serves(tables, section, core) ? ctr_section_entry(section, name) : NULL;

        if (entry)
            return entry;
    }
    return NULL;
}

const struct ctr_section *ctr_tables_preset(const struct ctr_tables *tables, const char *name)
{
    CTR_EACH (section, tables->sections)
        if (section->kind == CTR_PRESET_SECTION && strcasecmp(section->argument, name) == 0)
            return section;
    return NULL;
}
