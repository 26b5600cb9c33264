#include "callstat/text.h"

#include "callstat/names.h"
#include "callstat/request.h"
#include "report/json_text.h"
#include "report/table.h"

#include <inttypes.h>

enum {
    NAME_WIDTH = 20,
    RESULT_COLUMN = 48,
    TAB_WIDTH = 8,
    BAR_WIDTH = 40,
    MOST_ALIASES = 4,
    DEEPEST_INDENT = 100
};

struct text {
    const struct request *options;
    json_t *calls, *stacks; /* that wait for the end of their interval, or of the run */
    bool has_traced;
};

struct columns {
    bool has_time, has_errors, has_object, in_milliseconds;
};

static int64_t integer(const json_t *record, const char *key)
{
    return json_integer_value(json_object_get(record, key));
}

static bool has(const json_t *record, const char *key)
{
    return json_object_get(record, key);
}

static bool is(const json_t *record, const char *key, const char *value)
{
    return strcmp(ctr_json_text(record, key, ""), value) == 0;
}

static void add_text(struct ctr_buffer *out, const json_t *string)
{
    ctr_buffer_add_printable(out, json_is_string(string) ? json_string_value(string) : "?");
}

static void add_trace_result(struct ctr_buffer *out, const json_t *record)
{
    int64_t result = integer(record, "result");
    bool is_address = result > UINT32_MAX || is(record, "name", "brk");

    if (has(record, "errno")) {
        ctr_buffer_printf(out, "Err#%" PRId64 " ", integer(record, "errno"));
        add_text(out, json_object_get(record, "error"));
    } else {
        ctr_buffer_printf(out, is_address ? "= %#" PRIx64 : "= %" PRId64, result);
    }
}

static void add_trace(struct ctr_buffer *out, const json_t *record)
{
    int64_t pid = integer(record, "pid"), tid = integer(record, "tid");
    size_t depth = (size_t)ctr_json_index(record, "depth", 0), index;
    bool is_syscall = is(record, "event", "syscall");
    json_t *argument;

    if (has(record, "follows"))
        ctr_buffer_printf(out, "%" PRId64, pid);
    if (tid != pid)
        ctr_buffer_printf(out, "/%" PRId64, tid);
    if (has(record, "follows") || tid != pid)
        ctr_buffer_add(out, ":\t");

    size_t start = out->length;
    ctr_buffer_repeat(out, ' ', 2 * (depth < DEEPEST_INDENT ? depth : DEEPEST_INDENT));
    ctr_buffer_add(out, is_syscall ? "" : is(record, "event", "enter") ? "-> " : "<- ");
    add_text(out, json_object_get(record, "name"));
    ctr_buffer_add(out, "(");
    json_array_foreach (json_object_get(record, "arguments"), index, argument) {
        ctr_buffer_add(out, index ? ", " : "");
        add_text(out, argument);
    }
    ctr_buffer_add(out, ")");
    if (has(record, "argc")) {
        ctr_buffer_printf(out, "  argc = %" PRId64, integer(record, "argc"));
    } else if (has(record, "result") || has(record, "errno")) {
        size_t width = out->length - start;

        if (is_syscall && width < RESULT_COLUMN)
            ctr_buffer_repeat(out, '\t', (RESULT_COLUMN - width + TAB_WIDTH - 1) / TAB_WIDTH);
        else
            ctr_buffer_add(out, " ");
        add_trace_result(out, record);
    }
    ctr_buffer_add(out, "\n");
}

static void add_time(struct ctr_buffer *out, struct columns columns, double seconds)
{
    ctr_buffer_add_fixed(out, seconds * (columns.in_milliseconds ? 1e3 : 1e6),
                         columns.in_milliseconds ? 3 : 1);
}

/* Negative seconds are missing. */
static void add_figures(struct ctr_table *table, struct columns columns, double seconds,
                        uint64_t calls, uint64_t errors)
{
    if (columns.has_time && seconds >= 0) {
        add_time(&table->text, columns, seconds);
        ctr_table_cell(table, 0);
    } else if (columns.has_time) {
        ctr_table_word(table, "-", 0);
    }
    ctr_table_number(table, calls, 0);
    if (columns.has_errors)
        ctr_table_number(table, errors, 0);
}

static double seconds_at(const json_t *call, const char *key)
{
    double seconds = ctr_json_number(call, key, -1);

    return seconds < 1e12 ? seconds : -1;
}

static void add_call(struct ctr_table *table, struct columns columns, const json_t *call)
{
    const char *error, *before = "  # ";
    json_t *count, *alias;
    size_t index;

    ctr_table_word(table, ctr_json_text(call, "name", "?"), -NAME_WIDTH);
    add_figures(table, columns, seconds_at(call, "seconds"), (uint64_t)integer(call, "calls"),
                (uint64_t)integer(call, "errors"));
    if (columns.has_object)
        ctr_table_word(table, ctr_json_text(call, "object", "?"), -1);
    json_object_foreach (json_object_get(call, "errnos"), error, count) {
        ctr_buffer_add(&table->text, before);
        ctr_buffer_add_printable(&table->text, error);
        ctr_buffer_printf(&table->text, " %lld", json_integer_value(count));
        before = ", ";
    }
    if (seconds_at(call, "seconds_with_probes") >= 0) {
        ctr_buffer_printf(&table->text, "%sat most ", before);
        add_time(&table->text, columns, seconds_at(call, "seconds_with_probes"));
        ctr_buffer_add(&table->text, " with probes");
        before = ", ";
    }
    if (has(call, "untimed") &&
        (seconds_at(call, "seconds") >= 0 || has(call, "seconds_with_probes"))) {
        ctr_buffer_printf(&table->text, "%s%" PRId64 " untimed", before, integer(call, "untimed"));
        before = ", ";
    }
    json_array_foreach (json_object_get(call, "aliases"), index, alias) {
        ctr_buffer_printf(&table->text, "%s%s", index ? ", " : before, index ? "" : "also ");
        if (index == MOST_ALIASES) {
            ctr_buffer_add(&table->text, "...");
            break;
        }
        add_text(&table->text, alias);
    }
    ctr_table_line(table);
}

static void add_heading(struct ctr_table *table, struct columns columns, enum kind kind)
{
    ctr_table_word(table, kind_names[kind], -NAME_WIDTH);
    if (columns.has_time)
        ctr_table_word(table, columns.in_milliseconds ? "msec" : "usec", 12);
    ctr_table_word(table, "calls", 9);
    if (columns.has_errors)
        ctr_table_word(table, "errors", 7);
    if (columns.has_object)
        ctr_table_word(table, "object", -1);
    ctr_table_line(table);
}

static void add_histogram(struct ctr_buffer *out, const json_t *call)
{
    const json_t *histogram = json_object_get(call, "histogram"), *bucket;
    const json_t *buckets = json_object_get(histogram, "buckets");
    struct ctr_table table = {0};
    int64_t most = 1;
    size_t index;

    ctr_buffer_add(out, "\n");
    add_text(out, json_object_get(call, "name"));
    ctr_buffer_add(out, ", ");
    add_text(out, json_object_get(histogram, "of"));
    if (is(histogram, "of", "time"))
        ctr_buffer_add(out, has(call, "seconds_with_probes")
                                ? " in nanoseconds, perhaps mostly the probes' own"
                                : " in nanoseconds");
    ctr_buffer_add(out, "\n");
    ctr_table_word(&table, "from", 12);
    ctr_table_word(&table, "to", 12);
    ctr_table_word(&table, "calls", 9);
    ctr_table_line(&table);
    json_array_foreach (buckets, index, bucket)
        most = integer(bucket, "calls") > most ? integer(bucket, "calls") : most;
    json_array_foreach (buckets, index, bucket) {
        int64_t calls = integer(bucket, "calls");

        if (integer(bucket, "low") < 0)
            ctr_table_word(&table, "-", 0);
        else
            ctr_table_number(&table, (uint64_t)integer(bucket, "low"), 0);
        ctr_buffer_printf(&table.text, "%" PRId64, integer(bucket, "high"));
        ctr_table_cell(&table, 0);
        ctr_table_number(&table, (uint64_t)calls, 0);
        ctr_buffer_add(&table.text, " |");
        ctr_buffer_repeat(&table.text, '@',
                          calls > 0 ? (size_t)(BAR_WIDTH * (double)calls / (double)most + 0.5) : 0);
        ctr_table_line(&table);
    }
    ctr_table_write(&table, out);
    ctr_table_free(&table);
}

/* The totals cover the rows that -T hides too. */
static void add_table(struct ctr_buffer *out, const struct request *options, const json_t *calls,
                      enum kind kind)
{
    const struct columns columns = {has(json_array_get(calls, 0), "seconds"), kind == KIND_SYSCALL,
                                    kind == KIND_FUNCTION, options->in_milliseconds};
    struct ctr_table table = {0};
    uint64_t total = 0, errors = 0;
    double seconds = -1;
    const json_t *call;
    size_t index;

    add_heading(&table, columns, kind);
    json_array_foreach (calls, index, call) {
        if (!options->top || index < options->top)
            add_call(&table, columns, call);
        total += (uint64_t)integer(call, "calls");
        errors += (uint64_t)integer(call, "errors");
        /* Functions call each other, so the sum of their times would mean nothing. */
        if (kind == KIND_SYSCALL && seconds_at(call, "seconds") >= 0)
            seconds = (seconds < 0 ? 0 : seconds) + seconds_at(call, "seconds");
    }
    ctr_table_word(&table, "", 0);
    for (int i = 0; i < 1 + columns.has_time + columns.has_errors; i++)
        ctr_table_rule(&table, '-', false);
    ctr_table_line(&table);
    ctr_table_word(&table, "total", -NAME_WIDTH);
    add_figures(&table, columns, seconds, total, errors);
    ctr_table_line(&table);
    ctr_table_write(&table, out);
    ctr_table_free(&table);
    json_array_foreach (calls, index, call)
        if (has(call, "histogram") && (!options->top || index < options->top))
            add_histogram(out, call);
}

static void add_tables(struct ctr_buffer *out, const struct request *options, const json_t *calls)
{
    size_t start = out->length, index;
    json_t *call;

    for (int kind = KIND_COUNT; kind--;) {
        json_t *chosen = json_array();

        json_array_foreach (calls, index, call)
            if (strcmp(ctr_json_text(call, "kind", "syscall"), kind_names[kind]) == 0)
                json_array_append(chosen, call);
        if (json_array_size(chosen)) {
            ctr_buffer_add(out, out->length > start ? "\n" : "");
            add_table(out, options, chosen, (enum kind)kind);
        }
        json_decref(chosen);
    }
    if (out->length == start)
        ctr_buffer_add(out, "# no calls\n");
}

static void add_stack(struct ctr_buffer *out, const json_t *stack)
{
    const json_t *frames = json_object_get(stack, "frames");
    int64_t calls = integer(stack, "samples");

    ctr_buffer_printf(out, "\n%" PRId64 " call%s of ", calls, calls == 1 ? "" : "s");
    add_text(out, json_object_get(stack, "name"));
    for (size_t i = json_array_size(frames); i--;) {
        ctr_buffer_add(out, "\n    ");
        add_text(out, json_array_get(frames, i));
    }
    ctr_buffer_add(out, "\n");
}

static void add_summary(struct text *text, struct ctr_buffer *out, const json_t *summary)
{
    const json_t *stack;
    size_t index;

    ctr_buffer_add(out, text->has_traced ? "\n" : "");
    add_tables(out, text->options, text->calls);
    json_array_foreach (text->stacks, index, stack)
        if (!text->options->top || index < text->options->top)
            add_stack(out, stack);
    if (integer(summary, "lost"))
        ctr_buffer_printf(out, "# incomplete: %" PRId64 " lost\n", integer(summary, "lost"));
    else if (integer(summary, "gaps"))
        ctr_buffer_add(out, "# incomplete: some calls could not be counted\n");
}

static void take_record(struct ctr_sink *sink, json_t *record)
{
    struct text *text = sink->state;
    struct ctr_buffer *out = &sink->output.text;

    if (is(record, "type", "trace")) {
        text->has_traced = true;
        add_trace(out, record);
    } else if (is(record, "type", "call") || is(record, "type", "interval_call")) {
        json_array_append(text->calls, record);
    } else if (is(record, "type", "stack")) {
        json_array_append(text->stacks, record);
    } else if (is(record, "type", "interval")) {
        ctr_buffer_printf(out, "# at %.3f s\n", ctr_json_number(record, "time", 0));
        add_tables(out, text->options, text->calls);
        ctr_buffer_add(out, "\n");
        json_array_clear(text->calls);
        text->has_traced = false;
    } else if (is(record, "type", "summary")) {
        if (integer(record, "intervals"))
            ctr_buffer_printf(out, "# in all %.3f s\n", ctr_json_number(record, "time", 0));
        add_summary(text, out, record);
        json_array_clear(text->calls);
    }
}

static void begin(struct ctr_sink *sink)
{
    struct text *text = sink->state = CTR_NEW(&sink->pool, struct text, 1);

    *text = (struct text){sink->options, json_array(), json_array()};
}

static void end(struct ctr_sink *sink, int status)
{
    struct text *text = sink->state;

    (void)status;
    /* A recording that was cut off has no summary. */
    if (json_array_size(text->calls))
        add_summary(text, &sink->output.text, NULL);
    json_decref(text->calls);
    json_decref(text->stacks);
}

const struct ctr_format text_format = {
    .name = "text",
    .begin = begin,
    .record = take_record,
    .end = end,
};
