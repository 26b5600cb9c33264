/*
 * Prometheus's text format: a snapshot of counters that only rise, with gauges for the last tick.
 * Events are labels, so any event's name is safe. A count that is missing has no sample, since a
 * counter that stood still would read as a rate of 0.
 */
#include "report/format.h"

#include "base/clock.h"
#include "base/parse.h"
#include "view/row_sums.h"

#include <math.h>

/* Rows that differ only in these are added up, since each new value would add series for good. */
#define UNBOUNDED_COLUMNS (CTR_ID(CTR_RUN) | CTR_ID(CTR_PID) | CTR_ID(CTR_TID))

enum family {
    EVENTS,
    CLOCK,
    BYTES,
    ENERGY,
    COVERAGE,
    METRIC,
    CELSIUS,
    WATTS,
    FAMILIES
};

static const struct {
    const char *name, *type, *help;
} families[FAMILIES] = {
    [EVENTS] = {"events_total", "counter",
                "Events counted, scaled up where they were multiplexed."},
    [CLOCK] = {"clock_seconds_total", "counter", "Time counted by a clock event."},
    [BYTES] = {"memory_bytes_total", "counter", "Bytes through the memory controllers."},
    [ENERGY] = {"energy_joules_total", "counter", "Energy used."},
    [COVERAGE] =
        {"event_coverage_ratio", "gauge",
         "How much of the last interval the event was counted for, where that is not all."},
    [METRIC] = {"metric", "gauge", "A formula or a sensor's reading, over the last interval."},
    [CELSIUS] = {"temperature_celsius", "gauge", "Temperature."},
    [WATTS] = {"power_watts", "gauge", "Power over the last interval."},
};

struct snapshot {
    const struct ctr_run *run;
    struct ctr_row_sums sums, last;
    struct ctr_buffer samples[FAMILIES], labels;
    const char *program;
    int64_t time;
    bool has_changed;
};

static bool ends_with(const char *text, const char *ending)
{
    size_t length = strlen(text), ending_length = strlen(ending);

    return length >= ending_length && strcmp(text + length - ending_length, ending) == 0;
}

static void add_label(struct ctr_buffer *text, const char *name, const char *value)
{
    struct ctr_buffer safe = {0};

    ctr_buffer_add_printable(&safe, value);
    ctr_buffer_add(text, name);
    ctr_buffer_add(text, "=\"");
    for (const char *letter = ctr_buffer_text(&safe); *letter; letter++) {
        ctr_buffer_repeat(text, '\\', *letter == '"' || *letter == '\\');
        ctr_buffer_repeat(text, *letter, 1);
    }
    ctr_buffer_add(text, "\",");
    ctr_buffer_free(&safe);
}

static void add_number_label(struct ctr_buffer *text, const char *name, int number)
{
    ctr_buffer_add(text, name);
    ctr_buffer_add(text, "=\"");
    ctr_buffer_add_count(text, (uint64_t)number);
    ctr_buffer_add(text, "\",");
}

static void set_labels(struct snapshot *snapshot, const struct ctr_row *row)
{
    struct ctr_buffer *labels = &snapshot->labels;

    labels->length = 0;
    for (size_t i = 0; i < CTR_LABELS; i++)
        if (row->subject.label[i])
            add_label(labels, ctr_label_names[i], row->subject.label[i]);
    for (size_t i = 0; i < CTR_IDS; i++)
        if (row->subject.id[i] != CTR_NONE)
            add_number_label(labels, ctr_id_names[i], row->subject.id[i]);
    if (snapshot->program)
        add_label(labels, "program", snapshot->program);
    /* Two sets may count the same event. */
    if (snapshot->run->sets.count > 1)
        add_number_label(labels, "set", row->set);
}

/* Returns the text to add the value to. */
static struct ctr_buffer *start_sample(struct snapshot *snapshot, enum family family,
                                       const char *label, const char *value, const char *mode)
{
    struct ctr_buffer *text = &snapshot->samples[family];

    ctr_buffer_add(text, "\n");
    ctr_buffer_add(text, snapshot->run->tool);
    ctr_buffer_add(text, "_");
    ctr_buffer_add(text, families[family].name);
    ctr_buffer_add(text, "{");
    ctr_buffer_add_n(text, ctr_buffer_text(&snapshot->labels), snapshot->labels.length);
    add_label(text, label, value);
    if (mode)
        add_label(text, "mode", mode);
    text->length--;
    ctr_buffer_add(text, "} ");
    return text;
}

/* How many of a clock's digits are fractions of a second; 0 for any other event. */
static unsigned clock_decimals(const struct ctr_event *event)
{
    if (ctr_after(event->key, "task-clock") || ctr_after(event->key, "cpu-clock"))
        return 9;
    return event->source == CTR_FROM_PROC && ends_with(event->key, "-ms") ? 3 : 0;
}

static void add_event(struct snapshot *snapshot, const struct ctr_event *event,
                      const struct ctr_count *sum, const struct ctr_count *last)
{
    unsigned decimals = clock_decimals(event);
    const char *mode = ctr_mode_names[event->mode];
    bool is_complete = ctr_has_value(last) && !last->missing_parts;

    if (last->quality == CTR_UNUSED || !ctr_key_is_shown(&snapshot->run->display, event->key))
        return;
    if (last->quality != CTR_EXACT || !is_complete)
        ctr_buffer_add_decimal(start_sample(snapshot, COVERAGE, "event", event->key, mode),
                               is_complete ? last->coverage : 0, 6);
    if (ctr_has_value(last) &&
        (sum->value || !snapshot->run->layout->is_sparse || event->source != CTR_FROM_PROC))
        ctr_buffer_add_decimal(
            start_sample(snapshot, decimals ? CLOCK : EVENTS, "event", event->key, mode),
            sum->value, decimals);
}

/* A user's formula may not add up over time; the ones that come with an event do. */
static bool is_built_in(const struct ctr_run *run, const struct ctr_metric *metric)
{
    return metric->formula && metric->formula->inputs.count == 1 &&
           (metric->is_hidden || run->layout->metrics_add_up);
}

/* A metric's unit is the end of its name. */
static void add_metric(struct snapshot *snapshot, const struct ctr_metric *metric, double of_sum,
                       double of_last, double seconds)
{
    static const struct unit {
        const char *ending, *label;
        enum family family;
    } units[] = {{"_bytes_per_s", "direction", BYTES},
                 {"_joules", "event", ENERGY},
                 {"_celsius", "sensor", CELSIUS},
                 {"_watts", "sensor", WATTS},
                 {"", "metric", METRIC}};
    const struct unit *unit = units;

    while (!ends_with(metric->name, unit->ending) ||
           (unit->family <= ENERGY && !is_built_in(snapshot->run, metric)))
        unit++;

    double value = unit->family == BYTES    ? of_sum * seconds
                   : unit->family == ENERGY ? of_sum
                                            : of_last;
    if (!isfinite(value) || !isfinite(of_last))
        return;

    struct ctr_buffer stem = {0};
    ctr_buffer_add_n(&stem, metric->name, strlen(metric->name) - strlen(unit->ending));

    struct ctr_buffer *text =
        start_sample(snapshot, unit->family, unit->label, ctr_buffer_text(&stem), NULL);
    ctr_buffer_free(&stem);
    if (unit->family == BYTES)
        ctr_buffer_add_fixed(text, value, 0);
    else
        ctr_buffer_add_real(text, value);
}

static void add_row(struct snapshot *snapshot, struct ctr_row *sum, const struct ctr_row *last)
{
    const struct ctr_set *set = ctr_set_of(snapshot->run, sum);

    set_labels(snapshot, sum);
    for (size_t i = 0; i < set->events.count; i++)
        add_event(snapshot, &set->events.items[i], ctr_row_count(sum, i), ctr_row_count(last, i));
    ctr_row_evaluate(sum, set, 1);
    for (size_t i = 0; i < set->metrics.count; i++)
        add_metric(snapshot, &set->metrics.items[i], sum->metrics[i], last->metrics[i],
                   ctr_seconds(sum->span));
}

static void write_snapshot(struct ctr_sink *sink)
{
    struct snapshot *snapshot = sink->state;
    struct ctr_buffer *text = &sink->output.text;
    const char *tool = sink->run->tool;
    ctr_rows rows = ctr_row_sums_rows(&snapshot->last);

    if (!snapshot->has_changed)
        return;
    snapshot->has_changed = false;
    ctr_rows_evaluate(sink->run, rows);
    CTR_EACH (last, rows)
        add_row(snapshot, ctr_row_sums_find(&snapshot->sums, *last), *last);
    for (size_t i = 0; i < FAMILIES; i++) {
        if (snapshot->samples[i].length)
            ctr_buffer_printf(text, "# HELP %s_%s %s\n# TYPE %s_%s %s%s\n", tool, families[i].name,
                              families[i].help, tool, families[i].name, families[i].type,
                              ctr_buffer_text(&snapshot->samples[i]));
        snapshot->samples[i].length = 0;
    }
}

/* A program's total also holds what came after its last tick. A counter never falls. */
static void take_total(struct snapshot *snapshot, const struct ctr_row *total)
{
    struct ctr_row *sum = ctr_row_sums_find(&snapshot->sums, total);

    if (!sum) {
        ctr_row_sums_add_later(&snapshot->sums, snapshot->run, total);
        return;
    }
    for (size_t i = 0; i < total->width && i < sum->width; i++)
        if (total->counts[i].value > sum->counts[i].value)
            sum->counts[i] = total->counts[i];
}

static void add_rows(struct ctr_sink *sink, ctr_rows rows)
{
    struct snapshot *snapshot = sink->state;
    enum ctr_row_type type = rows.items[0]->type;

    if (!sink->run->layout->totals && !snapshot->program && rows.items[0]->name)
        snapshot->program = ctr_pool_copy(&sink->pool, rows.items[0]->name);
    if (type != CTR_TICK && (type != CTR_TOTAL || sink->run->layout->totals))
        return;
    if (type == CTR_TICK || snapshot->time != rows.items[0]->time)
        ctr_row_sums_clear(&snapshot->last);
    snapshot->time = rows.items[0]->time;
    snapshot->has_changed = true;
    CTR_EACH (each, rows) {
        struct ctr_row row = **each;

        row.subject = ctr_subject_keep(&row.subject, ~UNBOUNDED_COLUMNS);
        if (type == CTR_TICK)
            ctr_row_sums_add_later(&snapshot->sums, sink->run, &row);
        else
            take_total(snapshot, &row);
        ctr_row_sums_add_member(&snapshot->last, sink->run, &row, &row.subject);
    }
}

static bool check(const struct ctr_run *run, struct ctr_error *error)
{
    if (run->display.top || run->display.bins || run->display.mean)
        return ctr_misuse(error, "Prometheus needs every count of every tick; leave out --top, "
                                 "bins and --mean, and let the query do that");
    if (run->display.with_threads || run->layout->keys & CTR_ID(CTR_RUN))
        return ctr_misuse(error, "Prometheus would get series without bound, for each thread or "
                                 "run; leave out -f, -v and --repeat");
    if (run->rotates)
        return ctr_misuse(error, "these sets took turns, so every rate would be too low; record "
                                 "with --multiplex for Prometheus");
    return !run->tool[strspn(run->tool, "abcdefghijklmnopqrstuvwxyz")] ||
           ctr_misuse(error, "the recording's tool has no name that Prometheus takes");
}

static void begin(struct ctr_sink *sink)
{
    struct snapshot *snapshot = sink->state = CTR_NEW(&sink->pool, struct snapshot, 1);

    snapshot->run = sink->run;
    snapshot->last.keeps_longest = true;
}

/* A stream gets one snapshot, at the end: two in a row are not valid. */
static void flush(struct ctr_sink *sink)
{
    if (sink->output.is_replaced)
        write_snapshot(sink);
}

static void end(struct ctr_sink *sink, int status)
{
    struct snapshot *snapshot = sink->state;

    (void)status;
    write_snapshot(sink);
    for (size_t i = 0; i < FAMILIES; i++)
        ctr_buffer_free(&snapshot->samples[i]);
    ctr_buffer_free(&snapshot->labels);
    ctr_row_sums_free(&snapshot->sums);
    ctr_row_sums_free(&snapshot->last);
}

const struct ctr_format ctr_prometheus_format = {
    .name = "prometheus",
    .shows_names = true,
    .needs_sums = true,
    .keeps_quiet = true,
    .style = CTR_OUTPUT_REPLACED,
    .check = check,
    .begin = begin,
    .rows = add_rows,
    .flush = flush,
    .end = end,
};
