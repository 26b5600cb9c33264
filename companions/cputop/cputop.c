/* cputop: which functions and call chains cause those events? */
#include "base/clock.h"
#include "base/parse.h"
#include "cputop/measure.h"
#include "cputop/request.h"
#include "cputop/symbol_list.h"
#include "cputop/text.h"

#include <stdlib.h>

enum {
    OPT_CALL_GRAPH = CTR_OPT_TOOL,
    OPT_SORT,
    OPT_TOP,
    OPT_FILTER,
    OPT_ANNOTATE,
    OPT_SYMBOLS,
    OPT_REPORT,
    OPT_PERIOD,
    OPT_STACK_SIZE,
    OPT_INTERVAL,
    OPT_HALF_LIFE
};

enum {
    LARGEST_STACK = 65528 /* that the kernel will copy */
};

static const char help[] =
    "cputop: the hottest functions, and who calls them\n"
    "\n"
    "  cputop                              a live view of the whole system\n"
    "  cputop -g --report ./app            a report with call graphs\n"
    "  cputop -c page-faults -p 1234\n"
    "  cputop --format html --output flame.html ./app\n"
    "  cputop --record run ./app; cputop --replay run --annotate parse\n"
    "\n"
    "usage: cputop [options] [-p PID | COMMAND]\n"
    "\n"
    "  -c EVENT           what to sample: cycles, or with no PMU the CPU clock\n"
    "  -p, --pid PID      a running process, with all its threads\n"
    "  -F, --frequency HZ samples a second on each CPU (997)\n"
    "  --period N         one sample in N events instead (1 for faults and tracepoints)\n"
    "  -d, --duration S   stop sampling after S seconds\n"
    "  --cpus LIST        only these CPUs, such as 0,4-7\n"
    "  --stack-size BYTES how much of each stack to unwind (16384; at most 65528)\n"
    "  -g                 show call graphs, as --call-graph fractal,0.5,callee\n"
    "  --call-graph flat|graph|fractal[,MIN_PERCENT][,caller|callee]\n"
    "  --sort KEYS        add up by symbol, object, command, thread or cpu\n"
    "  --top N            only the first N entries\n"
    "  --filter TEXT      only the entries that have this text\n"
    "  --annotate NAME    a function's samples by source line\n"
    "  --report           a report at the end, on a terminal too\n"
    "  --interval S       between updates of the live view (1)\n"
    "  --half-life S      of a sample in the live view (3; 0 keeps them all)\n"
    "  --format FORMAT    text, json, folded or html\n"
    "  -o, --output FILE  where the report goes; - is standard output\n"
    "  --record FILE      also save the run\n"
    "  --replay FILE      report a saved run; --info FILE describes it\n"
    "  --symbols FILE     list a program's symbols, or those sampled in a recording\n"
    "  --list [PATTERN]   what can be named here\n"
    "  --doctor           what can be counted here, and why not the rest\n"
    "  --dry-run          print what would be opened, and open nothing\n"
    "  --event-dir DIR    more names: vendor JSON, or your own *.events files\n"
    "  -h, --help, --version\n";

struct request request = {
    .stack_size = 16384,
    .half_life = 3 * CTR_SECOND,
    .keys = 1 << BY_SYMBOL,
    .filter = "",
    .graph = {GRAPH_FRACTAL, 0.5},
};

/* For each kind of option that not every run heeds, one that was given. */
static struct {
    const char *table, *text, *live;
} given;

static bool take_keys(struct ctr_session *session, const char *list)
{
    request.keys = 0;
    for (char *rest = ctr_pool_copy(&session->pool, list); rest;) {
        const char *name = ctr_next_item(&rest);
        int key = ctr_name_index(sort_key_names, SORT_KEYS, name);

        if (key < 0)
            return ctr_misuse(&session->error,
                              "cannot sort by '%.50s'; choose from symbol, object, command, "
                              "thread, cpu",
                              name);
        request.keys |= 1U << key;
    }
    return true;
}

static bool take_option(struct ctr_session *session, int option, const char *value)
{
    struct ctr_error *error = &session->error;

    switch (option) {
    case 'g':
        return request.shows_graph = true;
    case OPT_CALL_GRAPH:
        request.shows_graph = true;
        given.text = "--call-graph";
        return call_graph_parse(&session->pool, value, &request.graph, error);
    case OPT_SORT:
        given.table = given.text = "--sort";
        return take_keys(session, value);
    case OPT_TOP:
        given.table = given.text = "--top";
        return ctr_option_count(value, "number of entries", 1, INT32_MAX, &request.top, error);
    case OPT_FILTER:
        given.table = given.text = "--filter";
        return (request.filter = value);
    case OPT_ANNOTATE:
        given.text = "--annotate";
        return (request.annotated = value);
    case OPT_SYMBOLS:
        return (request.symbols = session->options.input = value);
    case OPT_REPORT:
        return request.wants_report = true;
    case 'F':
        return ctr_option_count(value, "frequency", 1, INT32_MAX, &request.frequency, error);
    case OPT_PERIOD:
        return ctr_option_count(value, "period", 1, INT64_MAX, &request.period, error);
    case OPT_STACK_SIZE:
        request.has_stack_size = true;
        return ctr_option_count(value, "stack size", 0, LARGEST_STACK, &request.stack_size, error);
    case 'd':
        return ctr_option_seconds(value, "duration", false, &request.duration, error);
    case OPT_INTERVAL:
        given.live = "--interval";
        return ctr_option_seconds(value, "interval", false, &session->options.interval, error);
    default:
        given.live = "--half-life";
        return ctr_option_seconds(value, "half-life", true, &request.half_life, error);
    }
}

static bool check_all_are_heeded(const struct ctr_options *options, struct ctr_error *error)
{
    const struct ctr_destination *destination = &options->destination;
    const char *graph = request.shows_graph ? "-g or --call-graph" : NULL;
    bool is_text = destination->format == &text_format;

    if (request.symbols && destination->recording)
        return ctr_misuse(error, "--symbols only lists; leave out --record");
    if ((request.symbols || options->action == CTR_INFO) && (given.text || graph))
        return ctr_misuse(error, "--symbols and --info report no samples; leave out %s",
                          given.text ? given.text : graph);
    if (given.text && !is_text)
        return ctr_misuse(error, "%s shapes the text report; the other formats hold every stack",
                          given.text);
    if (request.annotated && (given.table || graph))
        return ctr_misuse(error, "--annotate shows one function's lines; leave out %s",
                          given.table ? given.table : graph);
    if (graph && !request.stack_size)
        return ctr_misuse(error, "--stack-size 0 takes no call chains; leave out that, or %s",
                          graph);
    if (given.live && (!is_text || destination->path || request.wants_report || request.annotated))
        return ctr_misuse(error,
                          "%s is for the live view, which --report, --output, --format and "
                          "--annotate replace; to stop after a time, give -d",
                          given.live);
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
    if (options->input && options->display.cpus)
        return ctr_misuse(&session->error, "a recording is read as it was made; leave out --cpus");
    if (request.symbols && options->action != CTR_MEASURE)
        return ctr_misuse(&session->error, "--symbols takes the program or the recording itself");
    return check_all_are_heeded(options, &session->error);
}

static bool measure(struct ctr_session *session)
{
    return request.symbols ? list_symbols(session, request.symbols) : measure_profile(session);
}

static const struct option long_options[] = {
    {"call-graph", required_argument, NULL, OPT_CALL_GRAPH},
    {"sort", required_argument, NULL, OPT_SORT},
    {"top", required_argument, NULL, OPT_TOP},
    {"filter", required_argument, NULL, OPT_FILTER},
    {"annotate", required_argument, NULL, OPT_ANNOTATE},
    {"symbols", required_argument, NULL, OPT_SYMBOLS},
    {"report", no_argument, NULL, OPT_REPORT},
    {"frequency", required_argument, NULL, 'F'},
    {"period", required_argument, NULL, OPT_PERIOD},
    {"stack-size", required_argument, NULL, OPT_STACK_SIZE},
    {"duration", required_argument, NULL, 'd'},
    {"interval", required_argument, NULL, OPT_INTERVAL},
    {"half-life", required_argument, NULL, OPT_HALF_LIFE},
    {0},
};

static const struct ctr_companion companion = {
    .shared_options =
        (const enum ctr_option[]){CTR_OPT_FORMAT, CTR_OPT_OUTPUT, CTR_OPT_RECORD, CTR_OPT_REPLAY,
                                  CTR_OPT_INFO, CTR_OPT_CPUS, CTR_OPT_PID, CTR_OPT_LIST,
                                  CTR_OPT_DOCTOR, CTR_OPT_DRY_RUN, CTR_OPT_EVENT_DIR, CTR_OPT_HELP,
                                  CTR_OPT_VERSION, 0},
    .check_options = check_options,
};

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
        .short_options = "c:p:o:F:d:gh",
        .synonyms = (const struct ctr_synonym[]){{'c', CTR_OPT_EVENTS},
                                                 {'p', CTR_OPT_PID},
                                                 {'o', CTR_OPT_OUTPUT},
                                                 {'h', CTR_OPT_HELP},
                                                 {0}},
        .long_options = long_options,
        .live_options =
            (const int[]){'F', OPT_PERIOD, 'd', OPT_STACK_SIZE, OPT_INTERVAL, OPT_HALF_LIFE, 0},
        .formats = (const struct ctr_format *const[]){&text_format, &ctr_json_format,
                                                      &folded_format, &flame_format, NULL},
        .format_options = &request,
        .reads = (const char *const[]){"cputop", NULL},
        .features = CTR_TAKES_COMMAND,
        .default_interval = CTR_SECOND,
        .take_option = take_option,
        .measure = measure,
        .companion = &companion,
    };

    json_set_alloc_funcs(allocate_for_json, free);

    int status = ctr_main(&tool, argc, argv);
    return !status && text_report_has_failed() ? ctr_failure_status : status;
}
