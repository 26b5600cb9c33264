#include "cputop/annotate.h"

#include "base/nearest.h"
#include "profile/ranking.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    CONTEXT_LINES = 2,
    SOURCE_LIMIT = 64 << 20
};

static int compare_lines(const void *a, const void *b)
{
    const struct line_key *first = a, *second = b;
    int order = strcmp(first->file, second->file);

    return order ? order : (first->line > second->line) - (first->line < second->line);
}

/* A recording can name any path, and a pipe or a device would never end. */
static ctr_names read_source(struct ctr_pool *pool, const char *path)
{
    struct ctr_buffer text = {0};
    ctr_names lines = {0};
    struct stat status;

    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size &&
        ctr_buffer_read_file(&text, path, SOURCE_LIMIT)) {
        for (char *rest = ctr_pool_copy(pool, ctr_buffer_text(&text)); rest && *rest;) {
            char *line = strsep(&rest, "\n");

            line[strcspn(line, "\r")] = '\0';
            CTR_APPEND(pool, lines) = line;
        }
    }
    ctr_buffer_free(&text);
    return lines;
}

static void add_source(struct ctr_buffer *text, const ctr_names *source, uint64_t number)
{
    struct ctr_pool pool = {0};

    ctr_buffer_printf(text, " %6" PRIu64, number);
    if (number && number <= source->count && *source->items[number - 1]) {
        ctr_buffer_add(text, "  ");
        for (char *rest = ctr_pool_copy(&pool, source->items[number - 1]); rest;) {
            ctr_buffer_add_printable(text, strsep(&rest, "\t"));
            ctr_buffer_add(text, rest ? "    " : "");
        }
    }
    ctr_buffer_add(text, "\n");
    ctr_pool_free(&pool);
}

static void add_context(struct ctr_buffer *text, const ctr_names *source, uint64_t first,
                        uint64_t end)
{
    for (uint64_t number = first; number < end && number <= source->count; number++) {
        ctr_buffer_repeat(text, ' ', 16);
        add_source(text, source, number);
    }
}

/* The lines are of one file, in order. */
static void add_file(struct ctr_buffer *text, const struct source_line *lines, size_t count,
                     uint64_t samples)
{
    struct ctr_pool pool = {0};
    const ctr_names source = read_source(&pool, lines->key.file);
    uint64_t unshown = 1;

    ctr_buffer_add(text, "# ");
    ctr_buffer_add_printable(text, lines->key.file);
    ctr_buffer_add(text, "\n");
    for (size_t i = 0; i < count; i++) {
        uint64_t number = lines[i].key.line, end = number + 1 + CONTEXT_LINES;

        if (number > unshown + CONTEXT_LINES) {
            if (i && source.count)
                ctr_buffer_printf(text, "%23s\n", "...");
            unshown = number - CONTEXT_LINES;
        }
        add_context(text, &source, unshown, number);
        add_percent(text, (double)lines[i].samples, (double)samples, 7);
        ctr_buffer_printf(text, " %8" PRIu64, lines[i].samples);
        add_source(text, &source, number);
        unshown = i + 1 < count && lines[i + 1].key.line < end ? lines[i + 1].key.line : end;
        add_context(text, &source, number + 1, unshown);
    }
    ctr_pool_free(&pool);
}

typedef CTR_LIST(struct source_line) line_list;

static line_list *lines_by_function(struct ctr_pool *pool, const struct profile *profile)
{
    line_list *lists = CTR_NEW(pool, line_list, profile->functions.count);

    for (uint32_t i = 0; i < profile->lines.count; i++) {
        const struct source_line *line = ctr_hash_at(&profile->lines, i);

        CTR_APPEND(pool, lists[line->key.function]) = *line;
    }
    return lists;
}

static void add_function(const struct profile *profile, const struct entry *entry, line_list lines,
                         struct ctr_buffer *text)
{
    uint32_t function = entry->key.function;
    uint64_t samples = entry->samples, placed = 0;

    CTR_EACH (line, lines)
        placed += line->samples;
    /* A damaged recording may have the lines and lack the stacks. */
    samples = placed > samples ? placed : samples;
    ctr_buffer_add(text, "# ");
    ctr_buffer_add_printable(text, function_at(profile, function)->key.name);
    ctr_buffer_add(text, " in ");
    ctr_buffer_add_printable(text, object_of(profile, function)->key.path);
    ctr_buffer_printf(text, ": %" PRIu64 " samples\n", samples);
    if (lines.count) {
        ctr_buffer_add(text, "  share  samples   line  source\n");
        qsort(lines.items, lines.count, sizeof *lines.items, compare_lines);
    }
    for (size_t first = 0, end = 0; first < lines.count; first = end) {
        while (end < lines.count && lines.items[end].key.file == lines.items[first].key.file)
            end++;
        add_file(text, &lines.items[first], end - first, samples);
    }
    if (placed < samples)
        ctr_buffer_printf(text, "# %" PRIu64 " samples have no source line; %s\n", samples - placed,
                          profile->is_unfinished ? "lines are only saved when a run ends"
                                                 : "build with -g, or install the debug symbols");
}

bool annotation_covers(const char *function, const char *name)
{
    size_t length = strlen(function);

    return strncmp(name, function, length) == 0 && (!name[length] || name[length] == '.');
}

bool annotation_add(const struct profile *profile, const char *function, struct ctr_buffer *text,
                    struct ctr_error *error)
{
    if (profile->count_type != VALUE_SAMPLES)
        return ctr_fail(error, EINVAL, "--annotate needs cputop's samples, and these are %s",
                        value_name(profile->count_type, 0));

    struct ctr_nearest nearest = {.typed = function};
    struct ctr_pool pool = {0};
    const line_list *lines = lines_by_function(&pool, profile);
    struct ranking ranking;
    bool is_found = false;

    ranking_make(&ranking, profile, 1 << BY_SYMBOL, "");
    CTR_EACH (entry, ranking.entries) {
        const char *name = function_at(profile, (*entry)->key.function)->key.name;

        ctr_nearest_consider(&nearest, name);
        if (annotation_covers(function, name)) {
            add_function(profile, *entry, lines[(*entry)->key.function], text);
            is_found = true;
        }
    }
    ranking_free(&ranking);
    ctr_pool_free(&pool);
    if (is_found)
        return true;
    ctr_error_set(error, ENOENT, false, "no sample fell in a function named '%.200s'", function);
    ctr_nearest_append(&nearest, error);
    return false;
}
