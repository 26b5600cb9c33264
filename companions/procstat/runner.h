/*
 * A running thread may be in a system call, or about to make one, and /proc does not say. So it is
 * sampled, which it cannot notice. Where perf is refused, it is watched to see if it only computes.
 */
#pragma once

#include "count/ring.h"
#include "pause.h"

struct activity {
    uint64_t user_ticks;
    uint64_t kernel_signs; /* system time, sleeps, reads and writes: it grows with any of them */
};

struct runner {
    struct ctr_ring ring; /* unmapped where perf is refused */
    struct activity before;
};

void runner_open(struct runner *runner, struct target *target, pid_t tid);
void runner_close(struct runner *runner);
/* False until there is a sample. The snapshot lasts until the runner is closed. */
bool runner_take_sample(const struct runner *runner, struct snapshot *snapshot);
/* Of one that cannot be sampled: whether it has run for a while now with no sign of the kernel. */
bool runner_only_computes(struct runner *runner, struct target *target, pid_t tid);
