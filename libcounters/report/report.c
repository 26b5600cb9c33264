#include "report/report.h"

#include "report/json_text.h"
#include "view/view.h"

#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    FLUSH_SIZE = 64 << 10,
    REASON_LIMIT = 64
};

const struct ctr_format *const ctr_row_formats[] = {&ctr_text_format, &ctr_json_format,
                                                    &ctr_csv_format,  &ctr_prometheus_format,
                                                    &ctr_html_format, NULL};

struct ctr_report {
    struct ctr_pool pool;
    const struct ctr_run *run;
    struct ctr_sink shown, recorded; /* recorded has no format unless there is a recording */
    struct ctr_view view;
    bool shows_sums;
    ctr_note_fn *note; /* or NULL */
    ctr_names reasons; /* for missing counts, each noted once */
};

const struct ctr_format *ctr_format_among(const struct ctr_format *const *formats, const char *name,
                                          struct ctr_error *error)
{
    ctr_error_set(error, EINVAL, true, "unknown format '%.50s'; choose from", name);
    for (size_t i = 0; formats[i]; i++) {
        if (strcasecmp(formats[i]->name, name) == 0)
            return formats[i];
        ctr_error_append(error, "%s %s", i ? "," : "", formats[i]->name);
    }
    return NULL;
}

static bool share_a_file(int fd, int other_fd)
{
    struct stat one, other;

    return fstat(fd, &one) == 0 && fstat(other_fd, &other) == 0 && !S_ISCHR(one.st_mode) &&
           one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

static bool open_sink(struct ctr_sink *sink, const struct ctr_run *run,
                      const struct ctr_destination *destination, enum ctr_output_style style,
                      struct ctr_error *error)
{
    if (!ctr_output_open(&sink->output, destination->path, destination->fd, style,
                         destination->note, error))
        return false;
    ctr_output_hold(&sink->output, true);
    sink->format = destination->format;
    sink->options = destination->format_options;
    sink->run = run;
    return !sink->format->needs_terminal || isatty(sink->output.fd) ||
           ctr_misuse(error, "--watch needs a terminal; leave it out to write to a file or a pipe");
}

static bool close_sink(struct ctr_sink *sink, struct ctr_error *error)
{
    bool closed = !sink->format || ctr_output_close(&sink->output, error);

    ctr_pool_free(&sink->pool);
    return closed;
}

static bool release(struct ctr_report *report, struct ctr_error *error)
{
    bool shown = close_sink(&report->shown, error), recorded = close_sink(&report->recorded, error);

    ctr_view_free(&report->view);
    ctr_pool_free(&report->pool);
    return shown && recorded;
}

struct ctr_report *ctr_report_open(const struct ctr_run *run,
                                   const struct ctr_destination *destination,
                                   struct ctr_error *error)
{
    const struct ctr_format *format = destination->format;
    const struct ctr_destination recording = {.format = &ctr_json_format,
                                              .path = destination->recording,
                                              .fd = -1,
                                              .note = destination->note};
    struct ctr_pool pool = {0};
    struct ctr_report *report = CTR_NEW(&pool, struct ctr_report, 1);

    report->pool = pool;
    report->run = run;
    report->shows_sums = run->display.accumulates && !format->keeps_quiet;
    if ((run->layout && !ctr_view_prepare(&report->view, run, error)) ||
        (format->check && !format->check(run, error)) ||
        !open_sink(&report->shown, run, destination, format->style, error) ||
        (recording.path &&
         !open_sink(&report->recorded, run, &recording, CTR_OUTPUT_RECORDING, error))) {
        release(report, &(struct ctr_error){0});
        return NULL;
    }
    if (!format->keeps_quiet || !share_a_file(report->shown.output.fd, destination->note_fd))
        report->note = destination->note;
    for (size_t i = 0; i < run->notes.count && report->note; i++)
        report->note("%s", run->notes.items[i]);
    if (format->begin)
        format->begin(&report->shown);
    if (report->recorded.format)
        report->recorded.format->begin(&report->recorded);
    return report;
}

void ctr_report_start(struct ctr_report *report)
{
    ctr_output_hold(&report->shown.output, false);
    ctr_output_hold(&report->recorded.output, false);
}

bool ctr_report_is_held(const struct ctr_report *report)
{
    return report->shown.output.is_held || report->recorded.output.is_held;
}

static void note_reason(struct ctr_report *report, const struct ctr_row *row, const char *reason)
{
    const struct ctr_set *set = ctr_set_of(report->run, row);
    struct ctr_buffer keys = {0};
    size_t count = 0;
    bool is_partial = false;

    for (size_t i = 0; i < row->width; i++) {
        if (!row->counts[i].missing_parts || strcmp(row->counts[i].reason, reason) != 0 ||
            !ctr_key_is_shown(&report->run->display, set->events.items[i].key))
            continue;
        is_partial |= ctr_has_value(&row->counts[i]);
        if (++count <= 8)
            ctr_buffer_printf(&keys, "%s%s", count > 1 ? ", " : "", set->events.items[i].key);
    }
    if (count)
        report->note("missing %s%s%s: %s", is_partial ? "part of " : "", ctr_buffer_text(&keys),
                     count > 8 ? " and more" : "", reason);
    CTR_APPEND(&report->pool, report->reasons) = ctr_pool_copy(&report->pool, reason);
    ctr_buffer_free(&keys);
}

static void show(struct ctr_report *report, ctr_rows rows)
{
    CTR_EACH (row, rows) {
        for (size_t i = 0; i < (*row)->width && report->note; i++) {
            const struct ctr_count *count = &(*row)->counts[i];

            if (count->missing_parts && report->reasons.count < REASON_LIMIT &&
                !ctr_names_have(&report->reasons, count->reason))
                note_reason(report, *row, count->reason);
        }
    }
    if (rows.count)
        report->shown.format->rows(&report->shown, rows);
}

void ctr_report_rows(struct ctr_report *report, ctr_rows rows)
{
    bool are_ticks = rows.count && rows.items[0]->type == CTR_TICK;
    struct ctr_error ignored; /* the output keeps a failure for the next flush */

    if (report->recorded.format || !are_ticks)
        ctr_rows_evaluate(report->run, rows);
    if (report->recorded.format)
        report->recorded.format->rows(&report->recorded, rows);
    if (are_ticks && (report->shows_sums || report->run->layout->totals)) {
        ctr_rows sums = ctr_view_sum(&report->view, rows);

        rows = report->shows_sums ? sums : rows;
    }
    show(report, are_ticks ? ctr_view_ticks(&report->view, rows) : rows);
    if (report->recorded.output.text.length > FLUSH_SIZE)
        ctr_output_flush(&report->recorded.output, &ignored);
    if (report->shown.output.text.length > FLUSH_SIZE)
        ctr_output_flush(&report->shown.output, &ignored);
}

void ctr_report_record(struct ctr_report *report, json_t *record)
{
    if (!record)
        ctr_out_of_memory();
    if (report->note && ctr_record_is(record, "note"))
        report->note("%s", ctr_json_text(record, "text", ""));
    if (report->recorded.format)
        report->recorded.format->record(&report->recorded, record);
    if (report->shown.format->record)
        report->shown.format->record(&report->shown, record);
    json_decref(record);
}

struct ctr_buffer *ctr_report_text(struct ctr_report *report)
{
    return &report->shown.output.text;
}

bool ctr_report_flush(struct ctr_report *report, struct ctr_error *error)
{
    bool recorded = ctr_output_flush(&report->recorded.output, error);

    if (report->shown.format->flush)
        report->shown.format->flush(&report->shown);
    return ctr_output_flush(&report->shown.output, error) && recorded;
}

static void draw_with(struct ctr_report *report, void (*draw)(struct ctr_sink *sink))
{
    if (!draw)
        return;
    draw(&report->shown);
    ctr_output_flush(&report->shown.output, &(struct ctr_error){0});
}

void ctr_report_redraw(struct ctr_report *report)
{
    draw_with(report, report->shown.format->redraw);
}

void ctr_report_step_aside(struct ctr_report *report)
{
    draw_with(report, report->shown.format->step_aside);
}

bool ctr_report_is_quiet(const struct ctr_report *report)
{
    return !report->note;
}

bool ctr_report_has_failed(const struct ctr_report *report)
{
    return report->shown.output.failure || report->recorded.output.failure;
}

void ctr_report_never_wait(struct ctr_report *report)
{
    ctr_output_never_wait(&report->shown.output);
    if (report->recorded.format)
        ctr_output_never_wait(&report->recorded.output);
}

bool ctr_report_has_unwritten(const struct ctr_report *report)
{
    const struct ctr_output *shown = &report->shown.output, *recorded = &report->recorded.output;

    return (shown->text.length && !shown->is_held) || (recorded->text.length && !recorded->is_held);
}

bool ctr_report_close(struct ctr_report *report, int status, struct ctr_error *error)
{
    if (report->run->layout && report->run->layout->totals) {
        if (report->recorded.format)
            report->recorded.format->rows(&report->recorded, ctr_view_totals(&report->view, true));
        show(report, ctr_view_totals(&report->view, false));
    }
    if (report->recorded.format)
        report->recorded.format->end(&report->recorded, status);
    if (report->shown.format->end)
        report->shown.format->end(&report->shown, status);
    return release(report, error);
}
