/* callstat: which system calls, functions and methods are called, how often, for how long? */
#include "callstat/choices.h"
#include "callstat/measure.h"
#include "callstat/request.h"
#include "callstat/runtimes.h"
#include "callstat/text.h"
#include "profile/formats.h"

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
    "usage: callstat [options] {COMMAND | -p PID [interval [count]]}\n";

struct request request;

static bool take_histogram(struct ctr_session *session, const char *name)
{
    static const char *const names[] = {"time", "return", "arg0", "arg1",
                                        "arg2", "arg3",   "arg4", "arg5"};
    int index = ctr_name_index(names, CTR_LENGTH(names), name);

    if (index < 0)
        return ctr_misuse(&session->error,
                          "no histogram of '%.50s'; choose from arg0 to arg5, return, time", name);
    request.histogram = MEASURE_TIME + index;
    request.histogram_name = names[index];
    request.times |= request.histogram == MEASURE_TIME;
    return true;
}

static const struct ctr_option option_table[] = {
    CTR_SHARED('p', pid),
    {'f', "follow", NULL, "also the children that it starts", CTR_STORE(request.follows_children),
     .traits = CTR_LIVE_ONLY},
    {'u', "functions", "LIB:PATTERN", "native functions instead; a.out is the program",
     .take = choices_add, .traits = CTR_LIVE_ONLY | CTR_REPEATABLE},
    {'l', "language", "NAME", "methods instead: %s", .take = runtimes_choose,
     .traits = CTR_LIVE_ONLY | CTR_REPEATABLE,
     .choices = "python, java, ruby, php, perl, tcl, auto, none"},
    {'S', "syscalls", NULL, "system calls as well as those", CTR_STORE(request.counts_syscalls),
     .traits = CTR_LIVE_ONLY},
    {'L', "latency", NULL, "add the time spent in each", CTR_STORE(request.times),
     .traits = CTR_LIVE_ONLY},
    {'m', "milliseconds", NULL, "show that in milliseconds, not microseconds",
     CTR_STORE(request.in_milliseconds), .sets = &request.times},
    {'T', "top", "N", "only the first N of each table", CTR_STORE(request.top),
     .what = "number of rows"},
    {'c', NULL, NULL, "accepted, as truss needs it to count", .traits = CTR_LIVE_ONLY},
    {0, "errno", NULL, "split each system call's errors by errno", CTR_STORE(request.counts_errnos),
     .traits = CTR_LIVE_ONLY},
    {0, "histogram", "WHAT", "of arg0 to arg5, return or time, in powers of two",
     .take = take_histogram, .traits = CTR_LIVE_ONLY,
     .choices = "arg0, arg1, arg2, arg3, arg4, arg5, return, time"},
    {0, "stacks", "N", "count by calling stack, up to N frames deep",
     CTR_STORE(request.stack_depth), .what = "depth of stacks", .highest = DEEPEST_STACK,
     .traits = CTR_LIVE_ONLY},
    {0, "trace", NULL, "a line for each call", CTR_STORE(request.traces), .traits = CTR_LIVE_ONLY},
    {0, "table-size", "N", "room for so many different counts", CTR_STORE(request.table_size),
     .what = "table size", .highest = 1 << 24, .traits = CTR_LIVE_ONLY},
    {0, "buffer-size", "MIB", "room for traces and stacks that wait to be read",
     CTR_STORE(request.buffer_mib), .what = "buffer size", .highest = 1024,
     .traits = CTR_LIVE_ONLY},
    CTR_SHARED('o', output),
    CTR_REPORT_OPTIONS,
    CTR_SHARED('h', help),
    CTR_SHARED(0, version),
    {0},
};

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
    const struct ctr_format *format = options->destination.format;
    bool draws_stacks = format == &folded_format || format == &flame_format;
    struct ctr_error *error = &session->error;

    request.counts_syscalls |= !wants_probes();
    if (options->action == CTR_INFO && (request.top || request.in_milliseconds))
        return ctr_misuse(error, "--info shows no calls; leave out -T and -m, or use --replay");
    if (request.buffer_mib && !request.traces && !request.stack_depth)
        return ctr_misuse(error, "only --trace and --stacks use a buffer; leave out --buffer-size");
    if (draws_stacks && request.top)
        return ctr_misuse(error, "--format %s holds every stack; leave out -T", format->name);
    if (draws_stacks && !options->input && !request.stack_depth)
        return ctr_misuse(error, "--format %s draws stacks; add --stacks N", format->name);
    if (request.top && format != &text_format && (options->input || options->destination.recording))
        return ctr_misuse(error, "a recording's JSON holds every call; leave out -T");
    if (options->action == CTR_MEASURE && !options->command && !options->pid)
        return ctr_misuse(error, "give a command to run, or -p PID; see --help");
    return check_probes(error);
}

int main(int argc, char **argv)
{
    const struct ctr_tool tool = {
        .name = "callstat",
        .help = help,
        .options = option_table,
        .formats = (const struct ctr_format *const[]){&text_format, &ctr_json_format,
                                                      &folded_format, &flame_format, NULL},
        .format_options = &request,
        .reads = (const char *const[]){"callstat", NULL},
        .takes_command = true,
        .takes_interval = true,
        .replay_advice = "only -T and -m shape it",
        .measure = measure_calls,
        .check_options = check_options,
    };

    return ctr_main(&tool, argc, argv);
}
