/*
 * A whole run in bounded memory: each subject's sums over steps of time, and all subjects'
 * together. When there are too many steps, each two become one. A row's CTR_RUN id is its step.
 */
#pragma once

#include "view/row_sums.h"

/* From the first to the last moment that any set was counted in a step. */
struct ctr_extent {
    int64_t start, end;
};

/* Ready when zeroed. */
struct ctr_timeline {
    struct ctr_row_sums cells, overall;
    struct ctr_row_sums subjects; /* each one's sum over the run */
    struct ctr_row_sums scratch;
    struct ctr_batch rest;
    struct ctr_pool pool;
    CTR_LIST(struct ctr_extent) extents; /* by step */
    uint64_t ticks;
    unsigned halvings; /* a step is 2 to this power of ticks */
    int64_t last_tick;
};

/* Takes any rows. Counts made after a task's last tick are put at the time of its total. */
void ctr_timeline_add(struct ctr_timeline *timeline, const struct ctr_run *run, ctr_rows rows);
void ctr_timeline_free(struct ctr_timeline *timeline);
