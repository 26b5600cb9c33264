/*
 * The raw readings of many threads, to be scaled as one. By itself, a thread that ended before its
 * turn at a counter has no count, and would make every sum partial.
 */
#pragma once

#include "cli/track/task_counters.h"

/* Ready when zeroed. */
struct ctr_pooled {
    struct ctr_reading *readings; /* for each part, set after set */
    bool has_gap;                 /* some counts were lost, or are not in the readings */
};

void ctr_pooled_add(const struct ctr_job *job, struct ctr_pool *pool, struct ctr_pooled *pooled,
                    const struct ctr_task_counters *thread);
/* Replaces the multiplexed counts in the sum of the same threads. */
void ctr_pooled_scale(const struct ctr_job *job, const struct ctr_pooled *pooled,
                      struct ctr_tally *sum);
