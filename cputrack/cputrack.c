/* cputrack: what did this program, and each of its threads and children, cost? */
#include "base/clock.h"
#include "base/parse.h"
#include "cli/sets.h"
#include "cli/track/track.h"

enum {
    OPT_NAMES = CTR_OPT_TOOL,
    OPT_SUMMARY,
    OPT_PASSES,
    OPT_REPEAT,
    OPT_VERSUS,
    OPT_BASELINE,
    OPT_FAIL_ABOVE
};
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
    "usage: cputrack [options] {command [args] | -p pid}\n"
    "\n"
    "  -c SPEC            [picN=]event[,attribute[N][=value]]...; several take turns\n"
    "  -T SECONDS, -N N   the interval (0: no ticks); stop counting after N ticks\n"
    "  -p PID             attach to a running process\n"
    "  -f, -v             rows for each thread and child: with pids; with start and end\n"
    "  -o FILE            where the report goes; with a command, standard error\n"
    "  -n, -t             no header; add the time-stamp counter\n"
    "  -e, -D             accepted, as exec is always followed; add error numbers\n"
    "  -h                 this, and the CPU's events; --help has more options\n"
    "  --names            show threads' names\n"
    "  --summary          times, memory and I/O; with -f, the tree of processes\n"
    "  --passes           run the command once for each set\n"
    "  --repeat N         means of N runs, with confidence intervals\n"
    "  --versus 'COMMAND' compare with another command; --baseline FILE, a recording\n"
    "  --fail-above EVENT=PERCENT  exit 3 if it is that much higher, 4 if unsure\n";

static const struct option long_options[] = {
    {"names", no_argument, NULL, OPT_NAMES},
    {"summary", no_argument, NULL, OPT_SUMMARY},
    {"passes", no_argument, NULL, OPT_PASSES},
    {"repeat", required_argument, NULL, OPT_REPEAT},
    {"versus", required_argument, NULL, OPT_VERSUS},
    {"baseline", required_argument, NULL, OPT_BASELINE},
    {"fail-above", required_argument, NULL, OPT_FAIL_ABOVE},
    {0},
};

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

static bool take_option(struct ctr_session *session, int option, const char *value)
{
    struct ctr_options *options = &session->options;

    switch (option) {
    case 'T':
        has_interval = true;
        return ctr_option_seconds(value, "interval", true, &options->interval, &session->error);
    case 'N':
        return ctr_option_count(value, "count", 0, INT64_MAX, &options->count, &session->error);
    case 'f':
        return options->display.with_threads = options->display.with_pid = true;
    case 'v':
        return options->display.with_threads = request.is_verbose = true;
    case 'n':
        return options->display.no_header = true;
    case 't':
        return options->with_tsc = true;
    case OPT_NAMES:
        return options->display.with_names = true;
    case OPT_SUMMARY:
        return options->display.with_summary = true;
    case OPT_PASSES:
        return request.in_passes = true;
    case OPT_REPEAT:
        return ctr_option_count(value, "number of runs", 1, REPEAT_LIMIT, &request.repeats,
                                &session->error);
    case OPT_VERSUS:
        request.versus = value;
        return true;
    case OPT_BASELINE:
        request.baseline = value;
        return true;
    case OPT_FAIL_ABOVE:
        return take_gate(session, value);
    default:
        return true; /* -e */
    }
}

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
    session->run.layout = request.repeats ? CTR_LAYOUT_REPEATS : CTR_LAYOUT_TASKS;
    return check_request(&session->options, &session->error) &&
           ctr_session_build_sets(session, (struct ctr_admission){.has_usage = true}) &&
           ctr_track(session, &request);
}

int main(int argc, char **argv)
{
    const struct ctr_tool tool = {
        .name = "cputrack",
        .help = help,
        .short_options = "c:T:N:p:o:fventDh",
        .synonyms = (const struct ctr_synonym[]){{'c', CTR_OPT_EVENTS},
                                                 {'p', CTR_OPT_PID},
                                                 {'o', CTR_OPT_OUTPUT},
                                                 {'D', CTR_OPT_DEBUG},
                                                 {'h', CTR_OPT_EVENT_HELP},
                                                 {0}},
        .long_options = long_options,
        .live_options = (const int[]){'T', 'N', 't', OPT_PASSES, OPT_REPEAT, OPT_VERSUS,
                                      OPT_BASELINE, OPT_FAIL_ABOVE, 0},
        .list_options = (const int[]){OPT_FAIL_ABOVE, 0},
        .features = CTR_TAKES_SETS | CTR_TAKES_COMMAND,
        .default_interval = CTR_SECOND,
        .take_option = take_option,
        .measure = measure,
    };

    return ctr_main(&tool, argc, argv);
}
