/* cputrack: what did this program, and each of its threads and children, cost? */
#include "base/clock.h"
#include "base/parse.h"
#include "cli/sets.h"
#include "cputrack/runs.h"

enum {
    DEFAULT_REPEATS = 10,
    REPEAT_LIMIT = 1000000
};

static const char help[] =
    "cputrack: performance counters of a program, its threads and its children\n"
    "\n"
    "  cputrack ./app                      the most useful view, and totals at exit\n"
    "  cputrack -c cycles,instructions,sys ./app\n"
    "  cputrack -f --summary make -j8      which step of the build is the heavy one\n"
    "  cputrack --versus ./old --fail-above instructions=2 ./new\n"
    "\n"
    "usage: cputrack [options] {command [args] | -p pid}\n";

static struct ctr_track_request request;
static bool has_interval;

static bool take_gate(struct ctr_session *session, const char *value)
{
    char *event = ctr_trim(ctr_pool_copy(&session->pool, value)), *equals = strrchr(event, '=');
    struct ctr_gate gate = {event, 0};

    if (equals && event[strlen(event) - 1] == '%')
        event[strlen(event) - 1] = '\0';
    if (equals)
        *equals++ = '\0';
    if (!equals || !ctr_parse_real(equals, &gate.percent) || gate.percent <= -100)
        return ctr_misuse(
            &session->error,
            "bad --fail-above '%.100s'; write it as EVENT=PERCENT, such as instructions=2", value);
    CTR_APPEND(&session->pool, request.gates) = gate;
    return true;
}

static bool show_threads(struct ctr_session *session, const char *value)
{
    (void)value;
    session->options.display.with_threads = true;
    return true;
}

static const struct ctr_option option_table[] = {
    CTR_SHARED('c', events),
    CTR_SHARED(0, preset),
    CTR_SHARED(0, multiplex),
    {'T', NULL, "SECONDS", "the interval (0: no ticks)", CTR_STORE_OPTION(interval),
     .sets = &has_interval, .what = "interval", .traits = CTR_LIVE_ONLY | CTR_ALLOWS_ZERO},
    {'N', NULL, "N", "stop counting after N ticks", CTR_STORE_OPTION(count), .what = "count",
     .highest = INT64_MAX, .traits = CTR_LIVE_ONLY | CTR_ALLOWS_ZERO},
    CTR_SHARED('p', pid, .help = "attach to a running process"),
    {'f', NULL, NULL, "rows for each thread and child, with pids",
     CTR_STORE_OPTION(display.with_pid), .take = show_threads},
    {'v', NULL, NULL, "rows for each thread and child, with start and end",
     CTR_STORE(request.is_verbose), .take = show_threads},
    CTR_SHARED('o', output,
               .help = "where the report goes, by default standard error with a command; - is "
                       "standard output"),
    CTR_SHARED('n', no_header),
    CTR_SHARED('t', tsc),
    {'e', NULL, NULL, "accepted, as exec is always followed"},
    CTR_SHARED('D', debug),
    CTR_SHARED('h', event_help),
    {0, "names", NULL, "show threads' names", CTR_STORE_OPTION(display.with_names)},
    {0, "summary", NULL, "times, memory and I/O; with -f, the tree of processes",
     CTR_STORE_OPTION(display.with_summary)},
    {0, "passes", NULL, "run the command once for each set", CTR_STORE(request.in_passes),
     .traits = CTR_LIVE_ONLY},
    {0, "repeat", "N", "means of N runs, with confidence intervals", CTR_STORE(request.repeats),
     .what = "number of runs", .highest = REPEAT_LIMIT, .traits = CTR_LIVE_ONLY},
    {0, "versus", "'COMMAND'", "compare with another command", CTR_STORE(request.versus),
     .traits = CTR_LIVE_ONLY},
    {0, "baseline", "FILE", "compare with a recording", CTR_STORE(request.baseline),
     .traits = CTR_LIVE_ONLY},
    {0, "fail-above", "EVENT=PERCENT", "exit 3 if it is that much higher, 4 if unsure",
     .take = take_gate, .traits = CTR_LIVE_ONLY | CTR_REPEATABLE, .listed = "event"},
    CTR_MONITOR_OPTIONS,
    {0},
};

static bool check_request(const struct ctr_options *options, struct ctr_error *error)
{
    const struct ctr_destination *destination = &options->destination;

    if (!options->command && !options->pid && !options->is_dry_run)
        return ctr_misuse(error, "give a command to run, or -p PID; see --help");
    if (options->pid && (request.in_passes || request.repeats))
        return ctr_misuse(error, "a running process cannot be run again; --passes, --repeat, "
                                 "--versus and --baseline need a command");
    if (options->pid && options->display.with_summary && !request.by_thread)
        return ctr_misuse(error, "--summary needs a command, or -f with -p");
    if (request.repeats && (request.by_thread || options->display.with_summary || options->watches))
        return ctr_misuse(error, "repeated runs give statistics of the whole command; leave out "
                                 "-f, -v, --summary and --watch");
    if (request.in_passes && request.by_thread && options->display.with_summary)
        return ctr_misuse(error,
                          "the tree of processes is of one run; leave out --passes, or --summary");
    if ((request.in_passes || request.repeats) &&
        (options->count || (has_interval && options->interval)))
        return ctr_misuse(error, "passes and repeated runs have no ticks; leave out -T and -N");
    if (request.versus && request.baseline)
        return ctr_misuse(error, "compare with --versus or with --baseline, not both");
    if (request.gates.count && !request.versus && !request.baseline)
        return ctr_misuse(
            error, "--fail-above needs something to compare with; add --versus or --baseline");
    if (ctr_is_same_file(request.baseline, destination->path) ||
        ctr_is_same_file(request.baseline, destination->recording))
        return ctr_misuse(error, "%s is also the baseline; write to another file",
                          request.baseline);
    return true;
}

static bool measure(struct ctr_session *session)
{
    if (!request.repeats && (request.versus || request.baseline))
        request.repeats = DEFAULT_REPEATS;
    request.in_passes |= request.repeats && !session->options.multiplexes;
    /* A command may be over before a second turn. Only Solaris's -c sets take turns on it. */
    CTR_EACH (choice, session->options.choices)
        session->options.multiplexes |= choice->is_preset && session->options.command;
    request.by_thread = session->options.display.with_threads;
    session->run.layout = &ctr_layouts[request.repeats ? CTR_LAYOUT_REPEATS : CTR_LAYOUT_TASKS];
    return check_request(&session->options, &session->error) &&
           ctr_session_build_sets(session, (struct ctr_probe_options){.has_usage = true}) &&
           ctr_track_runs(session, &request);
}

int main(int argc, char **argv)
{
    const struct ctr_tool tool = {
        .name = "cputrack",
        .help = help,
        .options = option_table,
        .takes_command = true,
        .default_interval = CTR_SECOND,
        .measure = measure,
    };

    return ctr_main(&tool, argc, argv);
}
