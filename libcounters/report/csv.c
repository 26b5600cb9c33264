/*
 * CSV by RFC 4180, with one header. Every set's events are columns of every line, and are empty
 * where the line's set lacks them. A sparse run, whose events are not known in advance, has a
 * line for each count instead.
 */
#include "report/format.h"
#include "report/table.h"

#include <math.h>
#include <strings.h>
#include <unistd.h>

struct csv {
    const struct ctr_run *run;
    struct ctr_buffer *text;
    bool is_terminal, has_header;
    unsigned columns; /* of the subject */
    ctr_names events, metrics;
    int **event_at, **metric_at; /* for each set and column: an index, or -1 */
};

static void add_text(const struct csv *csv, const char *text)
{
    struct ctr_buffer *out = csv->text, safe = {0};
    char first = text[strspn(text, " \t\r\n")];

    /* A spreadsheet takes these for the start of a formula, even after blanks. */
    if (first && strchr("=+-@", first))
        ctr_buffer_add(&safe, "'");
    if (csv->is_terminal)
        ctr_buffer_add_printable(&safe, text);
    else
        ctr_buffer_add_printable_lines(&safe, text);

    bool needs_quotes = strpbrk(ctr_buffer_text(&safe), "\",;\n");
    ctr_buffer_add(out, needs_quotes ? "\"" : "");
    for (const char *letter = safe.data; *letter; letter++)
        ctr_buffer_repeat(out, *letter, *letter == '"' ? 2 : 1);
    ctr_buffer_add(out, needs_quotes ? "\"" : "");
    ctr_buffer_free(&safe);
}

static void text_field(const struct csv *csv, const char *text)
{
    ctr_buffer_add(csv->text, ",");
    if (text)
        add_text(csv, text);
}

static void number_field(const struct csv *csv, bool exists, uint64_t number, unsigned decimals)
{
    ctr_buffer_add(csv->text, ",");
    if (exists)
        ctr_buffer_add_decimal(csv->text, number, decimals);
}

static void real_field(const struct csv *csv, double number)
{
    ctr_buffer_add(csv->text, ",");
    if (isfinite(number))
        ctr_buffer_add_real(csv->text, number);
}

static void add_fixed_headings(struct ctr_pool *pool, ctr_names *headings, const char *list)
{
    for (char *rest = ctr_pool_copy(pool, list); rest;)
        CTR_APPEND(pool, *headings) = strsep(&rest, ",");
}

/* Readers keep only one column of a name, so a repeat gets #2, as an event's does. */
static void add_heading(struct ctr_pool *pool, ctr_names *headings, const ctr_names *last,
                        const char *name)
{
    const char *heading = name;

    for (int repeat = 2; ctr_names_have(headings, heading) || ctr_names_have(last, heading);
         repeat++)
        heading = ctr_pool_printf(pool, "%s#%d", name, repeat);
    CTR_APPEND(pool, *headings) = heading;
}

static ctr_names headings_of(const struct csv *csv, struct ctr_pool *pool)
{
    const struct ctr_layout *layout = csv->run->layout;
    ctr_names headings = {0}, last = {0};

    add_fixed_headings(pool, &headings, "type,time,seconds");
    for (size_t i = 0; i < CTR_LABELS; i++)
        if (csv->columns & CTR_LABEL(i))
            CTR_APPEND(pool, headings) = ctr_label_names[i];
    for (size_t i = 0; i < CTR_IDS; i++)
        if (csv->columns & CTR_ID(i))
            CTR_APPEND(pool, headings) = ctr_id_names[i];
    if (csv->columns & CTR_ID(CTR_PID))
        CTR_APPEND(pool, headings) = "name";
    add_fixed_headings(pool, &headings, layout->has_life_events ? "child,args,set" : "set");
    if (layout->is_sparse)
        add_fixed_headings(pool, &headings,
                           ctr_pool_printf(pool, "%s,count,rate", layout->event_noun));
    add_fixed_headings(pool, &last, "ran,coverage,missing");

    CTR_EACH (key, csv->events)
        add_heading(pool, &headings, &last, *key);
    for (size_t i = 0; layout->has_rates && i < csv->events.count; i++)
        add_heading(pool, &headings, &last,
                    ctr_pool_printf(pool, "%s_per_s", csv->events.items[i]));
    CTR_EACH (name, csv->metrics)
        add_heading(pool, &headings, &last, *name);
    CTR_EACH (heading, last)
        CTR_APPEND(pool, headings) = *heading;
    return headings;
}

static void add_header(struct csv *csv, struct ctr_pool *pool, const struct ctr_row *first)
{
    csv->columns = first ? ctr_subject_columns(&first->subject) : 0;
    for (const struct ctr_column *each = csv->run->layout->columns; each && each->key; each++)
        csv->columns |= each->key & ctr_kept_columns(csv->run);
    csv->has_header = true;
    if (csv->run->display.no_header)
        return;

    ctr_names headings = headings_of(csv, pool);
    CTR_EACH (heading, headings) {
        ctr_buffer_add(csv->text, heading == headings.items ? "" : ",");
        add_text(csv, *heading);
    }
    ctr_buffer_add(csv->text, "\n");
}

static void start_line(const struct csv *csv, const struct ctr_row *row)
{
    ctr_buffer_add(csv->text, ctr_row_type_names[row->type]);
    number_field(csv, true, (uint64_t)row->time, 9);
    number_field(csv, row->set != CTR_NONE, (uint64_t)row->span, 9);
    for (size_t i = 0; i < CTR_LABELS; i++)
        if (csv->columns & CTR_LABEL(i))
            text_field(csv, row->subject.label[i]);
    for (size_t i = 0; i < CTR_IDS; i++)
        if (csv->columns & CTR_ID(i))
            number_field(csv, row->subject.id[i] != CTR_NONE, (uint64_t)row->subject.id[i], 0);
    if (csv->columns & CTR_ID(CTR_PID))
        text_field(csv, row->name);
    if (csv->run->layout->has_life_events) {
        number_field(csv, row->child, (uint64_t)row->child, 0);
        text_field(csv, row->args);
    }
    number_field(csv, row->set != CTR_NONE, (uint64_t)row->set, 0);
}

/* Adds the least coverage of the events from first to end, and lists the missing ones. */
static void end_line(const struct csv *csv, const struct ctr_row *row, size_t first, size_t end)
{
    struct ctr_caveats caveats = {0};
    struct ctr_buffer missing = {0};

    for (size_t i = first; i < end; i++) {
        ctr_caveats_note(&caveats, &row->counts[i]);
        if (row->counts[i].missing_parts)
            ctr_buffer_printf(&missing, "%s%s", missing.length ? " " : "",
                              ctr_set_of(csv->run, row)->events.items[i].key);
    }
    number_field(csv, row->ran, row->ran, 6);
    number_field(csv, caveats.least_coverage, caveats.least_coverage, 6);
    text_field(csv, missing.length ? ctr_buffer_text(&missing) : NULL);
    ctr_buffer_add(csv->text, "\n");
    ctr_buffer_free(&missing);
}

static void add_wide_line(const struct csv *csv, const struct ctr_row *row)
{
    bool has_set = row->set != CTR_NONE;

    start_line(csv, row);
    for (int as_rate = 0; as_rate <= csv->run->layout->has_rates; as_rate++) {
        for (size_t column = 0; column < csv->events.count; column++) {
            int event = has_set ? csv->event_at[row->set][column] : -1;

            if (event < 0 || !ctr_has_value(&row->counts[event]))
                text_field(csv, NULL);
            else if (as_rate)
                real_field(csv, ctr_row_rate(row, (size_t)event));
            else
                number_field(csv, true, row->counts[event].value, 0);
        }
    }
    for (size_t column = 0; column < csv->metrics.count; column++)
        real_field(csv, has_set && csv->metric_at[row->set][column] >= 0
                            ? row->metrics[csv->metric_at[row->set][column]]
                            : NAN);
    end_line(csv, row, 0, row->width);
}

static void add_sparse_lines(const struct csv *csv, const struct ctr_row *row)
{
    const struct ctr_set *set = ctr_set_of(csv->run, row);

    for (size_t i = 0; i < row->width; i++) {
        const struct ctr_count *count = &row->counts[i];

        if ((!count->value && !count->missing_parts && !csv->run->display.only) ||
            !ctr_key_is_shown(&csv->run->display, set->events.items[i].key))
            continue;
        start_line(csv, row);
        text_field(csv, set->events.items[i].key);
        number_field(csv, ctr_has_value(count), count->value, 0);
        real_field(csv, ctr_row_rate(row, i));
        end_line(csv, row, i, i + 1);
    }
    for (size_t i = 0; set && i < set->metrics.count; i++) {
        start_line(csv, row);
        text_field(csv, set->metrics.items[i].name);
        text_field(csv, NULL);
        real_field(csv, row->metrics[i]);
        end_line(csv, row, 0, 0);
    }
}

static void add_name(struct ctr_pool *pool, ctr_names *names, const char *name)
{
    CTR_EACH (known, *names)
        if (strcasecmp(*known, name) == 0)
            return;
    CTR_APPEND(pool, *names) = name;
}

static int *places_in(struct ctr_pool *pool, const struct ctr_set *set, const ctr_names *names,
                      int (*find)(const struct ctr_set *, const char *))
{
    int *places = CTR_NEW(pool, int, names->count);

    for (size_t i = 0; i < names->count; i++)
        places[i] = find(set, names->items[i]);
    return places;
}

static void begin(struct ctr_sink *sink)
{
    struct csv *csv = sink->state = CTR_NEW(&sink->pool, struct csv, 1);
    const ctr_sets *sets = &sink->run->sets;

    *csv = (struct csv){
        .run = sink->run, .text = &sink->output.text, .is_terminal = isatty(sink->output.fd)};
    for (size_t i = 0; !sink->run->layout->is_sparse && i < sets->count; i++) {
        CTR_EACH (event, sets->items[i]->events)
            add_name(&sink->pool, &csv->events, event->key);
        CTR_EACH (metric, sets->items[i]->metrics)
            add_name(&sink->pool, &csv->metrics, metric->name);
    }
    CTR_RESERVE(&sink->pool, csv->event_at, sets->count);
    CTR_RESERVE(&sink->pool, csv->metric_at, sets->count);
    for (size_t i = 0; i < sets->count; i++) {
        csv->event_at[i] = places_in(&sink->pool, sets->items[i], &csv->events, ctr_set_find_event);
        csv->metric_at[i] =
            places_in(&sink->pool, sets->items[i], &csv->metrics, ctr_set_find_metric);
    }
}

static void add_rows(struct ctr_sink *sink, ctr_rows rows)
{
    struct csv *csv = sink->state;

    if (!csv->has_header)
        add_header(csv, &sink->pool, rows.items[0]);
    CTR_EACH (row, rows) {
        if (sink->run->layout->is_sparse)
            add_sparse_lines(csv, *row);
        else
            add_wide_line(csv, *row);
    }
}

static void end(struct ctr_sink *sink, int status)
{
    struct csv *csv = sink->state;

    (void)status;
    if (!csv->has_header)
        add_header(csv, &sink->pool, NULL);
}

const struct ctr_format ctr_csv_format = {.name = "csv",
                                          .shows_names = true,
                                          .keeps_quiet = true,
                                          .begin = begin,
                                          .rows = add_rows,
                                          .end = end};
