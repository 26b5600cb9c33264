#include "reports.h"

#include "procstat/commands.h"

#include <ctype.h>
#include <stdlib.h>

static bool is_json(const char *line)
{
    json_t *record = json_loads(line, 0, NULL);

    json_decref(record);
    return record;
}

static bool is_printable(const char *line)
{
    while (*line == '\t' || !iscntrl((unsigned char)*line))
        line++;
    return !*line;
}

static void make_each(struct target *target, const struct options *options)
{
    static bool (*const commands[])(struct report *, struct target *) = {
        report_map, report_args, report_files, report_stack};
    struct ctr_buffer out = {0};
    struct report report = {options, &out};

    for (size_t i = 0; i < CTR_LENGTH(commands); i++)
        commands[i](&report, target);
    for (char *rest = ctr_buffer_text(&out); *rest;)
        if (!(options->is_json ? is_json : is_printable)(strsep(&rest, "\n")) || !rest)
            abort();
    ctr_buffer_free(&out);
}

void fuzz_reports(struct target *target)
{
    struct options options = {
        .map = {.residence = !target->core, .swap = !target->core, .addresses.last = UINT64_MAX},
        .args = {.arguments = true, .environment = true, .auxv = true},
        .stack = {.never_stops = true, .depth = 16}};

    make_each(target, &options);
    options.is_json = options.stack.groups = true;
    make_each(target, &options);
}
