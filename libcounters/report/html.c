/* The monitors' page: the data that page/timeline.js draws. */
#include "report/figures.h"
#include "report/header.h"
#include "report/json_text.h"
#include "report/metadata.h"
#include "report/page.h"
#include "report/text.h"

#include "base/clock.h"
#include "base/embedded.h"
#include "view/timeline.h"

#include <math.h>
#include <stdlib.h>

/* A page past these would be slow to open and no easier to read. */
enum {
    MOST_FIGURES = 24,
    MOST_SUBJECTS = 2048,
    MOST_THREADS = 256,
    MOST_CELLS = 1000000
};

/* A step with less coverage than this is an estimate. The margin allows for late reads. */
#define FULL_COVERAGE 0.9

/* A part of the time axis, which all the sets share. */
struct column {
    int step; /* or CTR_NONE, where nothing was counted */
    struct ctr_extent extent;
};

struct html {
    const struct ctr_run *run;
    struct ctr_pool *pool;
    struct ctr_timeline timeline;
    CTR_LIST(struct column) columns;
    struct ctr_buffer data;
    json_t *totals, *records;
};

static void add_rounded(struct ctr_buffer *data, double number)
{
    double size = fabs(number);

    if (!isfinite(number))
        ctr_buffer_add(data, "null");
    else if (size >= 1000 || size == 0)
        ctr_buffer_add_fixed(data, number, 0);
    else if (size >= 0.1)
        ctr_buffer_add_fixed(data, number, size >= 10 ? 2 : 4);
    else
        ctr_buffer_printf(data, "%.3e", number);
}

static void add_member(struct ctr_buffer *data, const char *key, json_t *value)
{
    ctr_buffer_printf(data, "\"%s\":", key);
    ctr_buffer_add_json(data, value);
    ctr_buffer_add(data, ",");
    json_decref(value);
}

/* Ends an array or object whose last item has a comma after it. */
static void close_with(struct ctr_buffer *data, const char *closing)
{
    data->length -= data->data[data->length - 1] == ',';
    ctr_buffer_add(data, closing);
}

static struct ctr_caveats caveats_of(const struct ctr_run *run, const struct ctr_figure *figure,
                                     const struct ctr_row *row)
{
    const struct ctr_formula *formula =
        figure->metric >= 0 ? ctr_set_of(run, row)->metrics.items[figure->metric].formula : NULL;
    struct ctr_caveats caveats = {0};

    if (figure->event >= 0)
        ctr_caveats_note(&caveats, ctr_row_count(row, (size_t)figure->event));
    for (size_t i = 0; formula && i < formula->inputs.count; i++)
        ctr_caveats_note(&caveats, ctr_row_count(row, (size_t)formula->inputs.items[i].event));
    return caveats;
}

/* One letter: exact, estimated, partial, missing, or not counted at all. */
static char quality_of(const struct ctr_run *run, const struct ctr_figure *figure,
                       const struct ctr_row *row, struct ctr_extent extent)
{
    if (!row)
        return 'n';
    if (isnan(ctr_figure_value(figure, row)))
        return 'm';

    struct ctr_caveats caveats = caveats_of(run, figure, row);
    if (caveats.is_partial)
        return 'p';
    return caveats.least_coverage ||
                   (double)row->span < FULL_COVERAGE * (double)(extent.end - extent.start)
               ? 'e'
               : 'x';
}

static const char *subject_name(const struct html *html, const struct ctr_row *row)
{
    const char *const *labels = row->subject.label;
    const char *extra = row->name            ? row->name
                        : labels[CTR_CGROUP] ? labels[CTR_CGROUP]
                                             : labels[CTR_REGION_PATH];
    struct ctr_buffer text = {0};

    ctr_subject_add_word(&row->subject, &text);
    if (extra)
        ctr_buffer_printf(&text, " %s", extra);

    const char *name = ctr_pool_copy(html->pool, ctr_buffer_text(&text));
    ctr_buffer_free(&text);
    return name;
}

static ctr_rows rows_of_set(const struct html *html, ctr_rows rows, int set)
{
    ctr_rows chosen = {0};

    CTR_EACH (row, rows)
        if ((*row)->set == set)
            CTR_APPEND(html->pool, chosen) = *row;
    ctr_rows_evaluate(html->run, chosen);
    return chosen;
}

static int compare_sums(const void *a, const void *b)
{
    const struct ctr_row *left = *(struct ctr_row *const *)a, *right = *(struct ctr_row *const *)b;

    if (ctr_row_sum(left) != ctr_row_sum(right))
        return ctr_row_sum(left) < ctr_row_sum(right) ? 1 : -1;
    return ctr_subject_compare(&left->subject, &right->subject);
}

static int compare_subjects(const void *a, const void *b)
{
    return ctr_subject_compare(&(*(struct ctr_row *const *)a)->subject,
                               &(*(struct ctr_row *const *)b)->subject);
}

/* Thread ids wrap round, so threads sort by start time. */
static int compare_start_times(const void *a, const void *b)
{
    const struct ctr_row *left = *(struct ctr_row *const *)a, *right = *(struct ctr_row *const *)b;
    int64_t lead = (left->time - left->span) - (right->time - right->span);

    if (lead)
        return lead < 0 ? -1 : 1;
    return compare_subjects(a, b);
}

static void choose_subjects(const struct ctr_run *run, ctr_rows *subjects)
{
    size_t most = run->layout->come_and_go ? MOST_THREADS : MOST_SUBJECTS;

    if (subjects->count > most) {
        qsort(subjects->items, subjects->count, sizeof *subjects->items, compare_sums);
        subjects->count = most;
    }
    if (subjects->count)
        qsort(subjects->items, subjects->count, sizeof *subjects->items,
              run->layout->come_and_go && !run->rotates ? compare_start_times : compare_subjects);
}

static void find_columns(struct html *html)
{
    int64_t end = 0;

    for (size_t step = 0; step < html->timeline.extents.count; step++) {
        struct ctr_extent extent = html->timeline.extents.items[step];

        if (extent.end <= end)
            continue;
        if ((double)(extent.end - extent.start) < FULL_COVERAGE * (double)(extent.end - end))
            CTR_APPEND(html->pool, html->columns) = (struct column){CTR_NONE, {end, extent.start}};
        CTR_APPEND(html->pool, html->columns) = (struct column){(int)step, extent};
        end = extent.end;
    }
}

/* Adds the subject's row for each column, or NULL where it has none. */
static void find_rows(struct html *html, const struct ctr_row_sums *sums, struct ctr_row wanted,
                      ctr_rows *rows)
{
    CTR_EACH (column, html->columns) {
        wanted.subject.id[CTR_RUN] = column->step;
        CTR_APPEND(html->pool, *rows) = ctr_row_sums_find(sums, &wanted);
    }
}

/* Subject by subject and column by column. */
static ctr_rows find_cells(struct html *html, ctr_rows subjects, ctr_rows steps)
{
    ctr_rows cells = {0};

    CTR_EACH (subject, subjects)
        find_rows(html, &html->timeline.cells, **subject, &cells);
    /* A cell is drawn across its step, however little of that the task lived through. */
    for (size_t i = 0; i < cells.count && html->run->layout->come_and_go; i++)
        if (cells.items[i] && steps.items[i % steps.count])
            cells.items[i]->span = steps.items[i % steps.count]->span;
    ctr_rows_evaluate(html->run, cells);
    return cells;
}

static void add_values(struct html *html, const char *key, const struct ctr_figure *figure,
                       ctr_rows rows)
{
    ctr_buffer_printf(&html->data, "\"%s\":[", key);
    CTR_EACH (row, rows) {
        if (*row)
            add_rounded(&html->data, ctr_figure_value(figure, *row));
        ctr_buffer_add(&html->data, *row ? "," : "\"\",");
    }
    close_with(&html->data, "],");
}

static void add_qualities(struct html *html, const char *key, const struct ctr_figure *figure,
                          ctr_rows rows)
{
    ctr_buffer_printf(&html->data, "\"%s\":\"", key);
    for (size_t i = 0; i < rows.count; i++)
        ctr_buffer_repeat(&html->data,
                          quality_of(html->run, figure, rows.items[i],
                                     html->columns.items[i % html->columns.count].extent),
                          1);
    ctr_buffer_add(&html->data, "\",");
}

static void add_figure(struct html *html, const struct ctr_figure *figure, ctr_rows steps,
                       ctr_rows cells)
{
    struct ctr_buffer *data = &html->data;

    ctr_buffer_add(data, "{");
    add_member(data, "name", ctr_json_string(figure->name));
    add_member(data, "isRate", json_boolean(figure->event >= 0));
    add_values(html, "overall", figure, steps);
    add_qualities(html, "quality", figure, steps);
    if (cells.count) {
        add_values(html, "cells", figure, cells);
        add_qualities(html, "cellQuality", figure, cells);
    }
    close_with(data, "},");
}

static void add_set(struct html *html, int set)
{
    ctr_rows subjects = rows_of_set(html, ctr_row_sums_rows(&html->timeline.subjects), set),
             steps = {0}, cells = {0};
    ctr_figures figures = ctr_figures_of(html->pool, html->run, set, subjects);
    json_t *times = json_array(), *names = json_array();

    ctr_buffer_add(&html->data, "{");
    add_member(&html->data, "label", ctr_json_string(html->run->sets.items[set]->label));
    add_member(&html->data, "subjectCount", json_integer((json_int_t)subjects.count));
    add_member(&html->data, "figureCount", json_integer((json_int_t)figures.count));
    choose_subjects(html->run, &subjects);
    if (subjects.count)
        find_rows(html, &html->timeline.overall,
                  (struct ctr_row){.subject = ctr_no_subject, .set = set}, &steps);
    ctr_rows_evaluate(html->run, steps);
    if (subjects.count > 1)
        cells = find_cells(html, subjects, steps);
    CTR_EACH (column, html->columns)
        json_array_append_new(times, json_real(ctr_seconds(column->extent.end)));
    CTR_EACH (subject, subjects)
        json_array_append_new(names, ctr_json_string(subject_name(html, *subject)));
    add_member(&html->data, "times", times);
    add_member(&html->data, "subjects", names);
    ctr_buffer_add(&html->data, "\"figures\":[");
    for (size_t i = 0; i < figures.count && i < MOST_FIGURES && steps.count; i++)
        add_figure(html, &figures.items[i], steps,
                   i * cells.count * html->run->sets.count < MOST_CELLS ? cells : (ctr_rows){0});
    close_with(&html->data, "]},");
}

static json_t *total_line(const char *name, json_t *value, double rate,
                          const struct ctr_count *count)
{
    struct ctr_buffer note = {0};

    if (count && count->quality == CTR_ESTIMATED)
        ctr_buffer_printf(&note, "estimated from %.0f%% of the time%s",
                          100.0 * count->coverage / CTR_WHOLE, count->missing_parts ? "; " : "");
    if (count && count->missing_parts)
        ctr_buffer_printf(&note, "%s: %s", ctr_has_value(count) ? "partial" : "missing",
                          count->reason);

    json_t *line = json_pack("{so so so so}", "name", ctr_json_string(name), "value", value, "rate",
                             ctr_json_real(rate), "note", ctr_json_string(ctr_buffer_text(&note)));
    ctr_buffer_free(&note);
    return line;
}

static json_t *metric_line(const struct html *html, const struct ctr_row *row, size_t metric)
{
    const struct ctr_figure figure = {ctr_set_of(html->run, row)->metrics.items[metric].name, -1,
                                      (int)metric};
    char quality = quality_of(html->run, &figure, row, (struct ctr_extent){0});
    json_t *line = total_line(figure.name, ctr_json_real(row->metrics[metric]), NAN, NULL);

    if (quality == 'e' || quality == 'p')
        json_object_set_new(line, "note", json_string(quality == 'e' ? "estimated" : "partial"));
    return line;
}

static void keep_total(struct html *html, const struct ctr_row *row)
{
    const struct ctr_set *set = ctr_set_of(html->run, row);
    json_t *lines = json_array();

    for (size_t i = 0; i < set->metrics.count; i++)
        if (ctr_row_has_metric(row, &set->metrics.items[i]))
            json_array_append_new(lines, metric_line(html, row, i));
    for (size_t i = 0; i < row->width; i++) {
        const struct ctr_count *count = &row->counts[i];

        /* As text, because a script's numbers are not exact past 2^53. */
        if (count->quality != CTR_UNUSED &&
            (count->value || count->missing_parts || !html->run->layout->is_sparse))
            json_array_append_new(
                lines, total_line(set->events.items[i].key,
                                  ctr_has_value(count)
                                      ? json_sprintf("%llu", (unsigned long long)count->value)
                                      : json_null(),
                                  ctr_row_rate(row, i), count));
    }
    json_array_append_new(html->totals,
                          json_pack("{so so sf sf so}", "set", ctr_json_string(set->label),
                                    "subject", ctr_json_string(subject_name(html, row)), "seconds",
                                    ctr_seconds(row->span), "ran", (double)row->ran / CTR_WHOLE,
                                    "lines", lines));
}

static void begin(struct ctr_sink *sink)
{
    struct html *html = sink->state = CTR_NEW(&sink->pool, struct html, 1);

    *html = (struct html){
        .run = sink->run, .pool = &sink->pool, .totals = json_array(), .records = json_array()};
}

static void add_rows(struct ctr_sink *sink, ctr_rows rows)
{
    struct html *html = sink->state;

    ctr_timeline_add(&html->timeline, sink->run, rows);
    CTR_EACH (row, rows)
        if ((*row)->type == CTR_TOTAL)
            keep_total(html, *row);
}

static void add_record(struct ctr_sink *sink, json_t *record)
{
    json_array_append(((struct html *)sink->state)->records, record);
}

static void end(struct ctr_sink *sink, int status)
{
    struct html *html = sink->state;
    json_t *header = ctr_header_write(sink->run);
    struct ctr_buffer summary = {0}, *data = &html->data;
    json_t *record;
    size_t index;

    json_array_foreach (html->records, index, record)
        if (ctr_record_is(record, "note"))
            json_array_append(json_object_get(header, "notes"), json_object_get(record, "text"));
    ctr_text_records(html->records, &summary);
    ctr_buffer_add(data, "{");
    add_member(data, "facts", ctr_metadata_lines(header));
    add_member(data, "status", status < 0 ? json_null() : json_integer(status));
    add_member(data, "ticksPerStep", json_integer((json_int_t)1 << html->timeline.halvings));
    add_member(data, "top", json_integer(sink->run->display.top));
    add_member(data, "showsMeans", json_boolean(sink->run->display.mean));
    add_member(data, "summary", ctr_json_string(ctr_buffer_text(&summary)));
    add_member(data, "totals", html->totals);
    find_columns(html);
    ctr_buffer_add(data, "\"sets\":[");
    for (size_t set = 0; set < sink->run->sets.count; set++)
        add_set(html, (int)set);
    close_with(data, "]}");
    ctr_page_write(&sink->output.text, sink->run->tool, ctr_buffer_text(data),
                   ctr_embedded_text(ctr_page_files, "timeline.js"));
    json_decref(header);
    json_decref(html->records);
    ctr_buffer_free(&summary);
    ctr_buffer_free(data);
    ctr_timeline_free(&html->timeline);
}

const struct ctr_format ctr_html_format = {.name = "html",
                                           .shows_metadata = true,
                                           .keeps_quiet = true,
                                           .begin = begin,
                                           .rows = add_rows,
                                           .record = add_record,
                                           .end = end};
