#include "view/timeline.h"

enum {
    MOST_STEPS = 400,
    FEWEST_STEPS = 8,
    MOST_COUNTS = 1500000,
    COUNTS_PER_ROW = 8
};

static void add_to_step(struct ctr_row_sums *sums, const struct ctr_run *run,
                        const struct ctr_row *row, uint64_t step)
{
    struct ctr_row placed = *row;

    placed.subject.id[CTR_RUN] = (int)step;

    ctr_row_sums_add_later(sums, run, &placed);
}

static void halve(struct ctr_row_sums *sums, const struct ctr_run *run)
{
    ctr_rows rows = ctr_row_sums_rows(sums);
    struct ctr_row_sums halved = {.spreads_gaps = true};

    CTR_EACH (row, rows)
        add_to_step(&halved, run, *row, (uint64_t)(*row)->subject.id[CTR_RUN] / 2);
    ctr_row_sums_free(sums);
    *sums = halved;
}

static void extend(struct ctr_timeline *timeline, size_t step, struct ctr_extent part)
{
    while (timeline->extents.count <= step)
        CTR_APPEND(&timeline->pool, timeline->extents) = part;

    struct ctr_extent *extent = &timeline->extents.items[step];
    extent->start = part.start < extent->start ? part.start : extent->start;
    extent->end = part.end > extent->end ? part.end : extent->end;
}

static void keep_within_bounds(struct ctr_timeline *timeline, const struct ctr_run *run,
                               size_t width)
{
    uint64_t steps = timeline->ticks >> timeline->halvings;

    if (steps < MOST_STEPS &&
        (steps < FEWEST_STEPS || timeline->cells.size * (width + COUNTS_PER_ROW) < MOST_COUNTS))
        return;
    halve(&timeline->cells, run);
    halve(&timeline->overall, run);

    size_t count = timeline->extents.count;
    timeline->extents.count = 0;
    for (size_t step = 0; step < count; step++)
        extend(timeline, step / 2, timeline->extents.items[step]);
    timeline->halvings++;
}

/* Threads come and go within a tick, so their sum covers the time that the caller gives. */
static void add_deltas(struct ctr_timeline *timeline, const struct ctr_run *run, ctr_rows rows,
                       int64_t task_span)
{
    uint64_t step = timeline->ticks >> timeline->halvings;

    ctr_row_sums_clear(&timeline->scratch);
    CTR_EACH (row, rows) {
        add_to_step(&timeline->cells, run, *row, step);
        ctr_row_sums_add_member(&timeline->scratch, run, *row, &ctr_no_subject);
        ctr_row_sums_name(&timeline->subjects,
                          ctr_row_sums_add_later(&timeline->subjects, run, *row), (*row)->name);
    }
    ctr_rows sums = ctr_row_sums_rows(&timeline->scratch);
    CTR_EACH (sum, sums) {
        (*sum)->span = run->layout->come_and_go ? task_span : (*sum)->span;
        add_to_step(&timeline->overall, run, *sum, step);
        extend(timeline, step,
               (struct ctr_extent){run->layout->come_and_go ? timeline->last_tick
                                                            : (*sum)->time - (*sum)->span,
                                   (*sum)->time});
    }
}

static void add_rest(struct ctr_timeline *timeline, const struct ctr_run *run,
                     const struct ctr_row *total)
{
    const struct ctr_row *seen = ctr_row_sums_find(&timeline->subjects, total);
    struct ctr_row *rest;

    timeline->rest.rows.count = 0;
    rest = ctr_batch_add(&timeline->rest, CTR_TICK, ctr_set_of(run, total), total->set);
    rest->subject = total->subject;
    rest->name = total->name;
    rest->time = total->time;
    rest->span = total->span - (seen ? seen->span : 0);
    for (size_t i = 0; i < total->width; i++) {
        uint64_t before = seen ? ctr_row_count(seen, i)->value : 0;

        rest->counts[i] = total->counts[i];
        rest->counts[i].raw = rest->counts[i].value =
            total->counts[i].value > before ? total->counts[i].value - before : 0;
    }
    if (rest->span > 0)
        add_deltas(timeline, run, timeline->rest.rows, 0);
}

/* The time since the last tick belongs to whichever set had its turn. */
static void close_last_step(struct ctr_timeline *timeline, const struct ctr_run *run,
                            const struct ctr_row *total)
{
    struct ctr_row wanted = {.subject = ctr_no_subject, .set = total->set};
    ctr_rows steps = ctr_row_sums_rows(&timeline->overall);
    int64_t covered = 0;

    CTR_EACH (step, steps)
        covered += (*step)->set == total->set ? (*step)->span : 0;
    wanted.subject.id[CTR_RUN] = (int)(timeline->ticks >> timeline->halvings);

    struct ctr_row *last = ctr_row_sums_find(&timeline->overall, &wanted);
    if (last && total->span > covered && !run->layout->totals)
        last->span += total->span - covered;
}

void ctr_timeline_add(struct ctr_timeline *timeline, const struct ctr_run *run, ctr_rows rows)
{
    timeline->cells.spreads_gaps = timeline->overall.spreads_gaps = true;
    if (rows.items[0]->type == CTR_TICK) {
        add_deltas(timeline, run, rows, rows.items[0]->time - timeline->last_tick);
        timeline->last_tick = rows.items[0]->time;
        timeline->ticks++;
        keep_within_bounds(timeline, run, rows.items[0]->width);
        return;
    }
    CTR_EACH (next, rows) {
        const struct ctr_row *row = *next;
        bool ends_subject = run->display.with_threads
                                ? row->type == CTR_LWP_EXIT || row->type == CTR_FINI_LWP
                                : row->type == CTR_TOTAL;

        if (ends_subject && !run->layout->totals && !run->layout->has_no_ticks)
            add_rest(timeline, run, row);
        if (row->type == CTR_TOTAL)
            close_last_step(timeline, run, row);
    }
}

void ctr_timeline_free(struct ctr_timeline *timeline)
{
    ctr_row_sums_free(&timeline->cells);
    ctr_row_sums_free(&timeline->overall);
    ctr_row_sums_free(&timeline->subjects);
    ctr_row_sums_free(&timeline->scratch);
    ctr_pool_free(&timeline->rest.pool);
    ctr_pool_free(&timeline->pool);
}
