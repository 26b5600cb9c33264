/* The syntax of an *.events file. */
#include "event/tables.h"

#include "base/parse.h"

#include <strings.h>

enum {
    ENTRY_LIMIT = 20000
};

static const char *const section_names[] = {[CTR_EVENTS_SECTION] = "events",
                                            [CTR_PRESET_SECTION] = "preset",
                                            [CTR_MEMORY_SECTION] = "memory"};
static const char *const head_keys[] = {"name", "match", "needs", "use", "lone"};

/* Cuts the comment off the line, and returns it. */
static const char *cut_comment(char *line)
{
    for (char *mark = line; (mark = strchr(mark, '#')); mark++) {
        if (mark == line || mark[-1] == ' ' || mark[-1] == '\t') {
            *mark = '\0';
            return ctr_trim(mark + 1);
        }
    }
    return "";
}

static bool parse_heading(char *line, struct ctr_section *section, struct ctr_error *error)
{
    char *end = line + strlen(line) - 1;

    if (*end != ']')
        return ctr_misuse(error, "a section's heading must end with ']'");
    *end = '\0';

    char *rest = ctr_trim(line + 1);
    const char *word = strsep(&rest, " \t");
    section->argument = rest ? ctr_trim(rest) : "";
    for (section->kind = CTR_EVENTS_SECTION; section->kind <= CTR_MEMORY_SECTION; section->kind++)
        if (strcasecmp(word, section_names[section->kind]) == 0)
            return *section->argument || section->kind == CTR_EVENTS_SECTION ||
                   ctr_misuse(error, "write [%s NAME]", word);
    return ctr_misuse(error, "unknown section '%.60s'; use [events], [preset NAME] or [memory PMU]",
                      word);
}

static bool is_head_key(const char *key)
{
    for (size_t i = 0; i < CTR_LENGTH(head_keys); i++)
        if (strcasecmp(key, head_keys[i]) == 0)
            return true;
    return false;
}

static bool parse_line(struct ctr_pool *pool, char *line, int number, ctr_sections *sections,
                       struct ctr_error *error)
{
    struct ctr_section *section = &sections->items[sections->count - 1];
    struct ctr_entry entry = {.description = cut_comment(line), .line = number};

    line = ctr_trim(line);
    if (!*line)
        return true;
    if (*line == '[') {
        struct ctr_section next = {.file = section->file};

        if (!parse_heading(line, &next, error))
            return false;
        CTR_APPEND(pool, *sections) = next;
        return true;
    }
    entry.key = ctr_trim(strsep(&line, "="));
    entry.value = line ? ctr_trim(line) : "";
    if (!*entry.key || !*entry.value)
        return ctr_misuse(error, "write KEY = VALUE");
    if (section->kind == CTR_FILE_HEAD && !is_head_key(entry.key))
        return ctr_misuse(error, "'%.60s' must follow a heading such as [events] or [preset NAME]",
                          entry.key);
    CTR_APPEND(pool, section->entries) = entry;
    return true;
}

bool ctr_sections_parse(struct ctr_pool *pool, const char *file, char *text, ctr_sections *sections,
                        struct ctr_error *error)
{
    int number = 0;

    CTR_APPEND(pool, *sections) =
        (struct ctr_section){.kind = CTR_FILE_HEAD, .argument = "", .file = file};
    text = ctr_skip_mark(text);

    const char *line_end = strchr(text, '\n') ? "\n" : "\r";
    for (char *line; (line = strsep(&text, line_end));) {
        if (++number > ENTRY_LIMIT)
            return ctr_misuse(error, "%s has more than %d lines; split it", file, ENTRY_LIMIT);
        if (!parse_line(pool, line, number, sections, error)) {
            ctr_error_prepend(error, "%s:%d: ", file, number);
            return false;
        }
    }
    return true;
}

const struct ctr_entry *ctr_section_entry(const struct ctr_section *section, const char *key)
{
    CTR_EACH (entry, section->entries)
        if (strcasecmp(entry->key, key) == 0)
            return entry;
    return NULL;
}
