/* Asks the kernel whether events fit on a PMU together, since no table knows who else is there. */
#pragma once

#include "count/plan.h"

/* As a disabled group, on a CPU or else on this thread. Returns how many opened, with errno. */
size_t ctr_members_open(const struct ctr_member *members, size_t count, int cpu, int *fds);
/*
 * Whether the members, which are of one PMU, get counters as a group just now. On a CPU they are
 * tried there; otherwise on this thread.
 */
bool ctr_members_run(const struct ctr_member *members, size_t count, int cpu);
/* Whether they should be one group. */
bool ctr_members_fit(const struct ctr_member *members, size_t count, int cpu);
