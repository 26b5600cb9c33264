/*
 * Reads between ticks, for the few sets of inherited counters that go wrong without them: see
 * count/topdown.h and count/starvation.h.
 */
#pragma once

#include "cli/track/task_counters.h"

#include <sched.h>

struct ctr_poll {
    int64_t due;        /* or 0 */
    int64_t cost;       /* our CPU time in the last one */
    cpu_set_t affinity; /* ours, if we have left it; else empty */
};

void ctr_poll_start(struct ctr_poll *poll, const struct ctr_job *job,
                    const ctr_task_counter_list *threads);
void ctr_poll_if_due(struct ctr_poll *poll, const struct ctr_job *job,
                     const ctr_task_counter_list *threads);
void ctr_poll_stop(struct ctr_poll *poll);
