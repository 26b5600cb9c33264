/* --watch: the latest tick, redrawn on the alternate screen. The totals go on the normal screen. */
#include "report/heat.h"
#include "report/text.h"

#include "base/clock.h"

#include <stdlib.h>

#define ENTER_SCREEN "\033[?1049h"
#define LEAVE_SCREEN "\033[?1049l"

enum {
    FEWEST_TO_MAP = 9,
    SMALLEST_MAP_COLUMNS = 32,
    SMALLEST_MAP_LINES = 3
};

struct watch {
    struct ctr_sink page;  /* draws each frame's text */
    struct ctr_sink after; /* gathers what is shown at the end */
    struct ctr_batch batches[2];
    size_t latest;
    bool is_on_screen;
};

static void keep_row(struct ctr_batch *batch, const struct ctr_run *run, const struct ctr_row *row)
{
    const struct ctr_set *set = ctr_set_of(run, row);
    struct ctr_row *copy = ctr_batch_add(batch, row->type, set, row->set), blank = *copy;

    *copy = *row;
    copy->width = blank.width;
    copy->absent = NULL;
    copy->counts = memcpy(blank.counts, row->counts, row->width * sizeof *row->counts);
    copy->metrics = set->metrics.count ? memcpy(blank.metrics, row->metrics,
                                                set->metrics.count * sizeof *row->metrics)
                                       : NULL;
    copy->name = row->name ? ctr_pool_copy(&batch->pool, row->name) : NULL;
}

/* When sets rotate on all subjects at once, the inactive sets keep their last rows on screen. */
static void keep_tick(struct watch *watch, const struct ctr_run *run, ctr_rows rows)
{
    const ctr_rows *before = &watch->batches[watch->latest].rows;
    struct ctr_batch *batch = &watch->batches[watch->latest ^= 1];
    bool keeps_others =
        run->rotates && !run->layout->come_and_go && !(run->layout->keys & CTR_LABEL(CTR_DEVICE));

    ctr_pool_free(&batch->pool);
    *batch = (struct ctr_batch){0};
    CTR_EACH (row, *before)
        if (keeps_others && (*row)->set < rows.items[0]->set)
            keep_row(batch, run, *row);
    CTR_EACH (row, rows)
        keep_row(batch, run, *row);
    CTR_EACH (row, *before)
        if (keeps_others && (*row)->set > rows.items[0]->set)
            keep_row(batch, run, *row);
}

/* A line that is too wide loses whole words, so that no number is shown in part. */
static void add_clipped(struct ctr_buffer *text, const char *line, size_t length, size_t columns)
{
    size_t width = 0, last_blank = 0;

    for (size_t i = 0; i < length; i++) {
        if (line[i] == '\033') {
            i += strcspn(line + i, "m");
            continue;
        }
        last_blank = line[i] == ' ' && width + 2 < columns ? i : last_blank;
        /* From U+1000 up, a character may take two columns. */
        width += (line[i] & 0xc0) == 0x80 ? 0 : (unsigned char)line[i] > 0xe0 ? 2 : 1;
    }
    ctr_buffer_add_n(text, line, width < columns ? length : last_blank);
    ctr_buffer_add(text, width < columns ? "\033[K" : " >\033[K");
}

static size_t count_lines(struct ctr_buffer *text)
{
    size_t lines = 0;

    for (const char *next = ctr_buffer_text(text); (next = strchr(next, '\n')); next++)
        lines += next[1] != '\n' || next[2];
    return lines;
}

static const char *first_reason(ctr_rows rows)
{
    CTR_EACH (row, rows)
        for (size_t i = 0; i < (*row)->width; i++)
            if ((*row)->counts[i].missing_parts)
                return (*row)->counts[i].reason;
    return NULL;
}

static void compose(struct watch *watch, ctr_rows rows, struct ctr_screen screen,
                    struct ctr_buffer *frame)
{
    struct ctr_text *text = watch->page.state;
    const char *reason = first_reason(rows);
    int64_t time = 0;

    CTR_EACH (row, rows)
        time = (*row)->time > time ? (*row)->time : time;
    frame->length = 0;
    ctr_buffer_printf(frame, "%s, %.1f s", text->run->tool, ctr_seconds(time));
    if (reason) {
        ctr_buffer_add(frame, "; missing: ");
        ctr_buffer_add_printable(frame, reason);
    }
    ctr_buffer_add(frame, "\n");

    size_t title_length = frame->length;
    text->titled = NULL;
    if (rows.count)
        ctr_text_format.rows(&watch->page, rows);
    if (count_lines(frame) <= screen.lines || rows.count < FEWEST_TO_MAP ||
        screen.columns < SMALLEST_MAP_COLUMNS || screen.lines <= SMALLEST_MAP_LINES)
        return;
    frame->length = title_length;
    ctr_heat_draw(text->run, rows,
                  (struct ctr_screen){screen.columns - 1, screen.lines - 1, screen.has_colour},
                  frame);
}

static void draw(struct ctr_sink *sink)
{
    struct watch *watch = sink->state;
    struct ctr_buffer *frame = &watch->page.output.text, *text = &sink->output.text;
    const char *no_colour = getenv("NO_COLOR");
    struct ctr_screen screen = {80, 24, !no_colour || !*no_colour};

    ctr_output_size(&sink->output, &screen.columns, &screen.lines);
    compose(watch, watch->batches[watch->latest].rows, screen, frame);
    ctr_buffer_add(text, watch->is_on_screen ? "\033[H" : ENTER_SCREEN "\033[H");
    watch->is_on_screen = true;

    size_t lines = count_lines(frame), shown = lines <= screen.lines ? lines : screen.lines - 1;
    const char *line = frame->data;
    for (size_t i = 0; i < shown; i++, line += strcspn(line, "\n") + 1) {
        ctr_buffer_add(text, i ? "\r\n" : "");
        add_clipped(text, line, strcspn(line, "\n"), screen.columns);
    }
    if (shown < lines && shown)
        ctr_buffer_printf(text, "\r\n+%zu lines", lines - shown);
    ctr_buffer_add(text, "\033[J");
}

static void step_aside(struct ctr_sink *sink)
{
    struct watch *watch = sink->state;

    ctr_buffer_add(&sink->output.text, watch->is_on_screen ? LEAVE_SCREEN : "");
    watch->is_on_screen = false;
}

static void begin(struct ctr_sink *sink)
{
    struct watch *watch = sink->state = CTR_NEW(&sink->pool, struct watch, 1);

    watch->page = watch->after = (struct ctr_sink){.run = sink->run, .output.fd = sink->output.fd};
    ctr_text_format.begin(&watch->page);
    ctr_text_format.begin(&watch->after);
}

static void add_rows(struct ctr_sink *sink, ctr_rows rows)
{
    struct watch *watch = sink->state;
    const struct ctr_row *first = rows.items[0];

    if (first->type == CTR_TICK) {
        keep_tick(watch, sink->run, rows);
        draw(sink);
    } else if (first->type == CTR_TOTAL) {
        ctr_text_format.rows(&watch->after, rows);
    }
}

static void add_record(struct ctr_sink *sink, json_t *record)
{
    ctr_text_format.record(&((struct watch *)sink->state)->after, record);
}

static void free_inner(struct ctr_sink *inner)
{
    ctr_buffer_free(&inner->output.text);
    ctr_pool_free(&inner->pool);
}

static void end(struct ctr_sink *sink, int status)
{
    struct watch *watch = sink->state;
    ctr_rows latest = watch->batches[watch->latest].rows;

    step_aside(sink);
    /* Where the text has no totals, the last tick stays, or the run would leave nothing. */
    if (!watch->after.output.text.length && latest.count)
        ctr_text_format.rows(&watch->after, latest);
    ctr_text_format.end(&watch->page, status);
    ctr_text_format.end(&watch->after, status);
    ctr_buffer_add(&sink->output.text, ctr_buffer_text(&watch->after.output.text));
    free_inner(&watch->page);
    free_inner(&watch->after);
    ctr_pool_free(&watch->batches[0].pool);
    ctr_pool_free(&watch->batches[1].pool);
}

const struct ctr_format ctr_watch_format = {
    .name = "watch",
    .needs_terminal = true,
    .begin = begin,
    .rows = add_rows,
    .record = add_record,
    .redraw = draw,
    .step_aside = step_aside,
    .end = end,
};
