/* The options that the tools share. */
#include "cli/options.h"

#include "base/parse.h"
#include "cli/session.h"

#include <ctype.h>
#include <strings.h>

static bool add_choice(struct ctr_session *session, const char *text, bool is_preset)
{
    if (session->options.choices.count == CTR_SET_LIMIT)
        return ctr_misuse(&session->error, "at most %d sets can take turns", CTR_SET_LIMIT);
    CTR_APPEND(&session->pool, session->options.choices) = (struct ctr_choice){text, is_preset};
    return true;
}

static bool take_events(struct ctr_session *session, const char *spec)
{
    return add_choice(session, spec, false);
}

static bool take_presets(struct ctr_session *session, const char *list)
{
    for (char *rest = ctr_pool_copy(&session->pool, list); rest;)
        if (!add_choice(session, ctr_next_item(&rest), true))
            return false;
    return true;
}

static bool take_aggregation(struct ctr_session *session, const char *value)
{
    struct ctr_display *display = &session->options.display;
    uint64_t bins;

    if (isdigit((unsigned char)*value)) {
        if (!ctr_option_count(value, "number of bins", 1, INT32_MAX, &bins, &session->error))
            return false;
        display->bins = (int)bins;
        return true;
    }
    if (strcasecmp(value, "cor") != 0 && strcasecmp(value, "soc") != 0)
        return ctr_misuse(&session->error,
                          "bad -A '%.50s'; give cor, soc or a number of bins, or use --by", value);
    display->by = ctr_after(value, "c") ? "core" : "socket";
    ctr_option_decides(session, &display->by, display->by);
    return true;
}

static bool check_cpus(struct ctr_session *session, const char *list)
{
    return *list || ctr_misuse(&session->error, "the CPU list is empty; write it like 0,4-7");
}

static bool sort_by_default(struct ctr_session *session, const char *value)
{
    (void)value;
    if (!session->options.display.sort)
        session->options.display.sort = CTR_SORT_BUSIEST;
    return true;
}

static bool take_format(struct ctr_session *session, const char *name)
{
    session->options.destination.format =
        ctr_format_among(ctr_formats_of(session->tool), name, &session->error);
    return session->options.destination.format;
}

static const char *format_names(struct ctr_session *session)
{
    const struct ctr_format *const *format = ctr_formats_of(session->tool);
    const char *names = (*format)->name;

    while (*++format)
        names = ctr_pool_printf(&session->pool, "%s, %s", names, (*format)->name);
    return names;
}

/* Each is an object of its own, so that a tool links only those that it names. */
#define OPTION(id, ...) const struct ctr_option ctr_##id##_option = {0, __VA_ARGS__}

OPTION(events, NULL, "SPEC", "[picN=]event[,attribute[N][=value]]...; several take turns",
       .traits = CTR_REPEATABLE, .take = take_events, .listed = "event");
OPTION(preset, "preset", "NAME", "ipc, cache, branch, tlb, topdown, flops or os",
       .traits = CTR_REPEATABLE, .take = take_presets, .listed = "preset");
OPTION(multiplex, "multiplex", NULL, "count all sets at once, scaled, instead of in turn",
       CTR_STORE_OPTION(multiplexes), .traits = CTR_LIVE_ONLY);
OPTION(tsc, NULL, NULL, "add the time-stamp counter", CTR_STORE_OPTION(with_tsc),
       .traits = CTR_LIVE_ONLY);
OPTION(metric, "metric", "N=FORMULA", "a column of your own, such as 'cpi=cycles/instructions'",
       CTR_STORE_OPTION(metrics), .traits = CTR_REPEATABLE);
OPTION(pid, "pid", "PID", "a running process, with all its threads", CTR_STORE_OPTION(pid),
       .what = "process id");
OPTION(cpus, "cpus", "LIST", "only these CPUs, such as 0,4-7", CTR_STORE_OPTION(display.cpus),
       .take = check_cpus);

OPTION(by, "by", "WHAT", "add up by one of %s", CTR_STORE_OPTION(display.by),
       .choices = "cpu, core, socket, node, kind, system");
OPTION(aggregate, NULL, "cor|soc|N", "add up by core, by socket or into N bins",
       .take = take_aggregation, .choices = "cor, soc");
OPTION(mean, "mean", NULL, "show means instead of sums when adding up",
       CTR_STORE_OPTION(display.mean));
OPTION(sort, "sort", "COLUMNS", "highest first", CTR_STORE_OPTION(display.sort));
OPTION(top, "top", "N", "only the first N rows of each tick", CTR_STORE_OPTION(display.top),
       .what = "number of rows", .take = sort_by_default);
OPTION(
    row_limit, NULL, "N", "show only the first N rows", CTR_STORE_OPTION(display.top),
    .what = "number of rows",
    .refusal = "-o is the number of rows to show, not '%.200s'; to write to a file, use --output");
OPTION(no_header, NULL, NULL, "no header", CTR_STORE_OPTION(display.no_header));
OPTION(watch, "watch", NULL, "redraw in place", CTR_STORE_OPTION(watches));

OPTION(format, "format", "FORMAT", "%s", .take = take_format, .find_choices = format_names);
OPTION(output, "output", "FILE", "where the report goes; - is standard output",
       CTR_STORE_OPTION(destination.path));
OPTION(record, "record", "FILE", "also save the run", CTR_STORE_OPTION(destination.recording));
OPTION(replay, "replay", "FILE", "report a saved run", CTR_STORE_OPTION(input),
       .action = CTR_REPLAY, .traits = CTR_OTHER_MODE);
OPTION(info, "info", "FILE", "describe a saved run", CTR_STORE_OPTION(input), .action = CTR_INFO,
       .traits = CTR_OTHER_MODE);

OPTION(list, "list", "[PATTERN]", "what can be named here", CTR_STORE_OPTION(list_pattern),
       .action = CTR_LIST_EVENTS, .traits = CTR_OTHER_MODE);
OPTION(doctor, "doctor", NULL, "what can be counted here, and why not the rest",
       .action = CTR_DOCTOR, .traits = CTR_OTHER_MODE);
OPTION(dry_run, "dry-run", NULL, "print what would be opened, and open nothing",
       CTR_STORE_OPTION(is_dry_run));
OPTION(event_dir, "event-dir", "DIR", "more names: vendor JSON, or your own *.events files",
       CTR_STORE_OPTION(event_dirs), .traits = CTR_REPEATABLE);
OPTION(sysroot, "sysroot", "DIR", "read /sys and /proc from a captured tree",
       CTR_STORE_OPTION(sysroot));
OPTION(debug, NULL, NULL, "add the system's error number to messages",
       CTR_STORE_OPTION(is_debugging));
OPTION(event_help, NULL, NULL, "the main options, and the CPU's events; --help has more",
       .action = CTR_EVENT_HELP);
OPTION(help, "help", NULL, "print this help", .action = CTR_HELP);
OPTION(version, "version", NULL, "print the version", .action = CTR_VERSION);
