/* callstat: which system calls, functions and methods are called, how often, for how long? */
#include "callstat/choices.h"
#include "callstat/measure.h"
#include "callstat/request.h"
#include "callstat/runtimes.h"
#include "callstat/text.h"

enum {
    OPT_ERRNO = CTR_OPT_TOOL,
    OPT_HISTOGRAM,
    OPT_STACKS,
    OPT_TRACE,
    OPT_TABLE_SIZE,
    OPT_BUFFER_SIZE
};

static const char help[] =
    "callstat: count and time system calls, functions and methods\n"
    "\n"
    "  callstat ls                         system calls and their errors\n"
    "  callstat -L -T 10 -p 1234 1         the ten that take longest, each second\n"
    "  callstat -u libc:malloc --histogram arg0 ls\n"
    "  callstat -u 'a.out:parse_*' --stacks 8 ./app\n"
    "  callstat -l python python3 app.py\n"
    "  callstat -f --trace make\n"
    "\n"
    "usage: callstat [options] {COMMAND | -p PID [interval [count]]}\n"
    "\n"
    "  -p, --pid PID       a running process, with all its threads\n"
    "  -f, --follow        also the children that it starts\n"
    "  -u, --functions LIB:PATTERN  native functions instead; a.out is the program\n"
    "  -l, --language NAME methods instead: python, java, ruby, php, perl, tcl, auto, none\n"
    "  -S, --syscalls      system calls as well as those\n"
    "  -L, --latency       add the time spent in each\n"
    "  -m, --milliseconds  show that in milliseconds, not microseconds\n"
    "  -T, --top N         only the first N of each table\n"
    "  --errno             split each system call's errors by errno\n"
    "  --histogram WHAT    of arg0 to arg5, return or time, in powers of two\n"
    "  --stacks N          count by calling stack, up to N frames deep\n"
    "  --trace             a line for each call\n"
    "  --table-size N      room for so many different counts\n"
    "  --buffer-size MIB   room for traces and stacks that wait to be read\n"
    "  --format FORMAT     text or json\n"
    "  -o, --output FILE   where the report goes; - is standard output\n"
    "  --record FILE       also save the run\n"
    "  --replay FILE       report a saved run; --info FILE describes it\n"
    "  -h, --help, --version\n";

struct request request;

static bool shapes_measuring; /* an option was given that a replay cannot heed */

static bool take_histogram(const char *name, struct ctr_error *error)
{
    static const char *const names[] = {"time", "return", "arg0", "arg1",
                                        "arg2", "arg3",   "arg4", "arg5"};
    int index = ctr_name_index(names, CTR_LENGTH(names), name);

    if (index < 0)
        return ctr_misuse(error, "no histogram of '%.50s'; choose from arg0 to arg5, return, time",
                          name);
    request.histogram = MEASURE_TIME + index;
    request.histogram_name = names[index];
    request.times |= request.histogram == MEASURE_TIME;
    return true;
}

static bool take_option(struct ctr_session *session, int option, const char *value)
{
    struct ctr_error *error = &session->error;

    shapes_measuring |= option != 'm' && option != 'T';
    switch (option) {
    case 'c': /* truss needs it to count */
        return true;
    case 'f':
        return request.follows_children = true;
    case 'u':
        return choices_add(&session->pool, value, error);
    case 'l':
        return runtimes_choose(value, error);
    case 'S':
        return request.counts_syscalls = true;
    case 'm':
        return request.in_milliseconds = request.times = true;
    case 'L':
        return request.times = true;
    case 'T':
        return ctr_option_count(value, "number of rows", 1, INT32_MAX, &request.top, error);
    case OPT_ERRNO:
        return request.counts_errnos = true;
    case OPT_HISTOGRAM:
        return take_histogram(value, error);
    case OPT_STACKS:
        return ctr_option_count(value, "depth of stacks", 1, DEEPEST_STACK, &request.stack_depth,
                                error);
    case OPT_TRACE:
        return request.traces = true;
    case OPT_TABLE_SIZE:
        return ctr_option_count(value, "table size", 1, 1 << 24, &request.table_size, error);
    default:
        return ctr_option_count(value, "buffer size", 1, 1024, &request.buffer_mib, error);
    }
}

static bool check_probes(struct ctr_error *error)
{
    if (request.functions.count && request.runtimes)
        return ctr_misuse(error, "give -u or -l, not both");
    if (request.runtimes && (request.stack_depth || request.histogram > MEASURE_TIME))
        return ctr_misuse(error, "a method's probes give only its name, so there are no stacks, "
                                 "arguments or results; -L, --histogram time and --trace work");
    if (request.counts_errnos && !request.counts_syscalls)
        return ctr_misuse(error, "only system calls have an errno; add -S");
    return true;
}

static bool check_options(struct ctr_session *session)
{
    const struct ctr_options *options = &session->options;
    struct ctr_error *error = &session->error;

    request.counts_syscalls |= !wants_probes();
    if (options->input && shapes_measuring)
        return ctr_misuse(error, "a recording is read as it was made; only -T and -m shape it");
    if (options->action == CTR_INFO && (request.top || request.in_milliseconds))
        return ctr_misuse(error, "--info shows no calls; leave out -T and -m, or use --replay");
    if (request.buffer_mib && !request.traces && !request.stack_depth)
        return ctr_misuse(error, "only --trace and --stacks use a buffer; leave out --buffer-size");
    if (request.top && options->destination.format != &text_format &&
        (options->input || options->destination.recording))
        return ctr_misuse(error, "a recording's JSON holds every call; leave out -T");
    if (options->action == CTR_MEASURE && !options->command && !options->pid)
        return ctr_misuse(error, "give a command to run, or -p PID; see --help");
    return check_probes(error);
}

static const struct option long_options[] = {
    {"follow", no_argument, NULL, 'f'},
    {"functions", required_argument, NULL, 'u'},
    {"language", required_argument, NULL, 'l'},
    {"syscalls", no_argument, NULL, 'S'},
    {"latency", no_argument, NULL, 'L'},
    {"milliseconds", no_argument, NULL, 'm'},
    {"top", required_argument, NULL, 'T'},
    {"errno", no_argument, NULL, OPT_ERRNO},
    {"histogram", required_argument, NULL, OPT_HISTOGRAM},
    {"stacks", required_argument, NULL, OPT_STACKS},
    {"trace", no_argument, NULL, OPT_TRACE},
    {"table-size", required_argument, NULL, OPT_TABLE_SIZE},
    {"buffer-size", required_argument, NULL, OPT_BUFFER_SIZE},
    {0},
};

static const struct ctr_companion companion = {
    .shared_options =
        (const enum ctr_option[]){CTR_OPT_FORMAT, CTR_OPT_OUTPUT, CTR_OPT_RECORD, CTR_OPT_REPLAY,
                                  CTR_OPT_INFO, CTR_OPT_PID, CTR_OPT_HELP, CTR_OPT_VERSION, 0},
    .check_options = check_options,
};

int main(int argc, char **argv)
{
    const struct ctr_tool tool = {
        .name = "callstat",
        .help = help,
        .short_options = "cfu:l:SLmT:p:o:h",
        .synonyms =
            (const struct ctr_synonym[]){
                {'p', CTR_OPT_PID}, {'o', CTR_OPT_OUTPUT}, {'h', CTR_OPT_HELP}, {0}},
        .long_options = long_options,
        .list_options = (const int[]){'u', 'l', 0},
        .formats = (const struct ctr_format *const[]){&text_format, &ctr_json_format, NULL},
        .format_options = &request,
        .reads = (const char *const[]){"callstat", NULL},
        .features = CTR_TAKES_COMMAND | CTR_TAKES_PACE,
        .take_option = take_option,
        .measure = measure_calls,
        .companion = &companion,
    };

    return ctr_main(&tool, argc, argv);
}
