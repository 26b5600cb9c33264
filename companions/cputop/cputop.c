/* cputop: which functions and call chains cause those events? */
#include "cputop/cputop.h"
#include "base/clock.h"
#include "base/parse.h"

#include <stdlib.h>

enum {
    LARGEST_STACK = 65528 /* that the kernel will copy */
};

static const char help[] = "cputop: the hottest functions, and who calls them\n"
                           "\n"
                           "  cputop                              a live view of the whole system\n"
                           "  cputop -g --report ./app            a report with call graphs\n"
                           "  cputop -c page-faults -p 1234\n"
                           "  cputop --format html --output flame.html ./app\n"
                           "  cputop --record run ./app; cputop --replay run --annotate parse\n"
                           "\n"
                           "usage: cputop [options] [-p PID | COMMAND]\n";

struct request request = {
    .stack_size = 16384,
    .half_life = 3 * CTR_SECOND,
    .keys = 1 << BY_SYMBOL,
    .filter = "",
    .graph = {GRAPH_FRACTAL, 0.5},
};

/* The kinds of option that not every run heeds. */
enum {
    FOR_TEXT = CTR_FIRST_OWN_TRAIT,
    FOR_TABLE = FOR_TEXT << 1,
    FOR_LIVE_VIEW = FOR_TEXT << 2
};

static const char key_choices[] = "symbol, object, command, thread, cpu";

static bool take_keys(struct ctr_session *session, const char *list)
{
    request.keys = 0;
    for (char *rest = ctr_pool_copy(&session->pool, list); rest;) {
        const char *name = ctr_next_item(&rest);
        int key = ctr_name_index(sort_key_names, SORT_KEYS, name);

        if (key < 0)
            return ctr_misuse(&session->error, "cannot sort by '%.50s'; choose from %s", name,
                              key_choices);
        request.keys |= 1U << key;
    }
    return true;
}

static bool take_graph(struct ctr_session *session, const char *value)
{
    return call_graph_parse(&session->pool, value, &request.graph, &session->error);
}

static bool take_input(struct ctr_session *session, const char *path)
{
    session->options.input = path;
    return true;
}

static const struct ctr_option option_table[] = {
    CTR_SHARED('c', events, .value = "EVENT",
               .help = "what to sample: cycles, or with no PMU the CPU clock"),
    CTR_SHARED('p', pid),
    {'F', "frequency", "HZ", "samples a second on each CPU (997)", CTR_STORE(request.frequency),
     .what = "frequency", .traits = CTR_LIVE_ONLY},
    {0, "period", "N", "one sample in N events instead (1 for faults and tracepoints)",
     CTR_STORE(request.period), .what = "period", .highest = INT64_MAX, .traits = CTR_LIVE_ONLY},
    {'d', "duration", "S", "stop sampling after S seconds", CTR_STORE(request.duration),
     .what = "duration", .traits = CTR_LIVE_ONLY},
    CTR_SHARED(0, cpus, .traits = CTR_LIVE_ONLY),
    {0, "stack-size", "BYTES", "how much of each stack to unwind (16384; at most 65528)",
     CTR_STORE(request.stack_size), .sets = &request.has_stack_size, .what = "stack size",
     .highest = LARGEST_STACK, .traits = CTR_LIVE_ONLY | CTR_ALLOWS_ZERO},
    {'g', NULL, NULL, "show call graphs, as --call-graph fractal,0.5,callee",
     CTR_STORE(request.shows_graph)},
    {0, "call-graph", "GRAPH", "flat|graph|fractal[,MIN_PERCENT][,caller|callee]",
     .sets = &request.shows_graph, .take = take_graph, .traits = FOR_TEXT,
     .choices = "flat, graph, fractal, caller, callee"},
    {0, "sort", "KEYS", "add up by any of %s", .take = take_keys, .traits = FOR_TEXT | FOR_TABLE,
     .choices = key_choices},
    {0, "top", "N", "only the first N entries", CTR_STORE(request.top), .what = "number of entries",
     .traits = FOR_TEXT | FOR_TABLE},
    {0, "filter", "TEXT", "only the entries that have this text", CTR_STORE(request.filter),
     .traits = FOR_TEXT | FOR_TABLE},
    {0, "annotate", "NAME", "a function's samples by source line", CTR_STORE(request.annotated),
     .traits = FOR_TEXT},
    {0, "report", NULL, "a report at the end, on a terminal too", CTR_STORE(request.wants_report)},
    {0, "interval", "S", "between updates of the live view (1)", CTR_STORE_OPTION(interval),
     .what = "interval", .traits = CTR_LIVE_ONLY | FOR_LIVE_VIEW},
    {0, "half-life", "S", "of a sample in the live view (3; 0 keeps them all)",
     CTR_STORE(request.half_life), .what = "half-life",
     .traits = CTR_LIVE_ONLY | CTR_ALLOWS_ZERO | FOR_LIVE_VIEW},
    CTR_SHARED('o', output),
    CTR_REPORT_OPTIONS,
    {0, "symbols", "FILE", "list a program's symbols, or those sampled in a recording",
     CTR_STORE(request.symbols), .take = take_input},
    CTR_EVENT_OPTIONS,
    CTR_SHARED('h', help),
    CTR_SHARED(0, version),
    {0},
};

static bool check_all_are_heeded(struct ctr_session *session)
{
    const struct ctr_options *options = &session->options;
    struct ctr_error *error = &session->error;
    const char *text = ctr_last_given(session, FOR_TEXT),
               *table = ctr_last_given(session, FOR_TABLE);
    const char *live = ctr_last_given(session, FOR_LIVE_VIEW);
    const struct ctr_destination *destination = &options->destination;
    const char *graph = request.shows_graph ? "-g or --call-graph" : NULL;
    bool is_text = destination->format == &text_format;

    if (request.symbols && destination->recording)
        return ctr_misuse(error, "--symbols only lists; leave out --record");
    if ((request.symbols || options->action == CTR_INFO) && (text || graph))
        return ctr_misuse(error, "--symbols and --info report no samples; leave out %s",
                          text ? text : graph);
    if (text && !is_text)
        return ctr_misuse(error, "%s shapes the text report; the other formats hold every stack",
                          text);
    if (request.annotated && (table || graph))
        return ctr_misuse(error, "--annotate shows one function's lines; leave out %s",
                          table ? table : graph);
    if (graph && !request.stack_size)
        return ctr_misuse(error, "--stack-size 0 takes no call chains; leave out that, or %s",
                          graph);
    if (live && (!is_text || destination->path || request.wants_report || request.annotated))
        return ctr_misuse(error,
                          "%s is for the live view, which --report, --output, --format and "
                          "--annotate replace; to stop after a time, give -d",
                          live);
    return true;
}

static bool check_options(struct ctr_session *session)
{
    const struct ctr_options *options = &session->options;

    request.stack_size = (request.stack_size + 7) / 8 * 8;
    if (options->choices.count > 1)
        return ctr_misuse(&session->error, "cputop samples one event; give -c once");
    if (request.frequency && request.period)
        return ctr_misuse(&session->error, "give a frequency or a period, not both");
    if (request.symbols && options->action != CTR_MEASURE)
        return ctr_misuse(&session->error, "--symbols takes the program or the recording itself");
    return check_all_are_heeded(session);
}

static bool measure(struct ctr_session *session)
{
    return request.symbols ? list_symbols(session, request.symbols) : measure_profile(session);
}

/* jansson would leave a frame out of a stack if it had no memory for it. */
static void *allocate_for_json(size_t size)
{
    void *memory = malloc(size);

    if (!memory)
        ctr_out_of_memory();
    return memory;
}

int main(int argc, char **argv)
{
    const struct ctr_tool tool = {
        .name = "cputop",
        .help = help,
        .options = option_table,
        .formats = (const struct ctr_format *const[]){&text_format, &ctr_json_format,
                                                      &folded_format, &flame_format, NULL},
        .reads = (const char *const[]){"cputop", "callstat", "procstat", NULL},
        .takes_command = true,
        .default_interval = CTR_SECOND,
        .measure = measure,
        .check_options = check_options,
    };

    json_set_alloc_funcs(allocate_for_json, free);

    int status = ctr_main(&tool, argc, argv);
    return !status && text_report_has_failed() ? ctr_failure_status : status;
}
