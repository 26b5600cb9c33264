/*
 * Intel's top-down metrics, from Ice Lake on. They are no counters: PERF_METRICS holds 8-bit
 * fractions of the `slots` that have passed since it was last cleared, and the kernel turns those
 * into counts. It clears the register only at a read that finds the group on the PMU. At a context
 * switch, a rotation or a disable it saves the fractions and later restores them, so they come to
 * cover the whole run and stop following the workload.
 *
 * So a group is read before it is disabled, and often while it counts: by a timer in the kernel,
 * or by the caller where it is inherited. What was still counted on old fractions is left out, as
 * if the group had been multiplexed away.
 */
#pragma once

#include "count/counters.h"

/* A metric, or `slots`. */
bool ctr_is_topdown(const struct ctr_encoding *encoding);
/* Metrics are shares of their leader's slots, so they always count in the leader's mode. */
bool ctr_topdown_modes_agree(const struct ctr_member *members, size_t count);
/* Puts `slots` first if a metric needs it, and returns the new count. There must be room for it. */
size_t ctr_topdown_arrange(struct ctr_member *members, size_t count);

/* Of a group that has been arranged. */
static inline bool ctr_has_topdown_metrics(const ctr_group *group)
{
    return group->count > 1 && group->items[group->count - 1].encoding.needs_slots;
}

/* Makes the timer the group's helper, if the kernel allows. */
void ctr_topdown_open_timer(struct ctr_open_group *group, const struct ctr_target *target);
void ctr_topdown_unmap_ring(const struct ctr_open_group *group);
bool ctr_topdown_read(struct ctr_counters *counters, struct ctr_open_group *group);
int64_t ctr_topdown_poll_period(const struct ctr_open_group *group);
/* Whether several polls in a row have found a busy program off the PMU. */
bool ctr_topdown_is_overdue(const struct ctr_counters *counters);
/* Corrects the quality and the reason of the group's counts, which are among the set's. */
void ctr_topdown_qualify(const struct ctr_counters *counters, const struct ctr_open_group *group,
                         struct ctr_count *counts);
