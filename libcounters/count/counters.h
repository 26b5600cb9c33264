/* A plan, opened on one target. */
#pragma once

#include "count/count.h"
#include "count/plan.h"
#include "count/ring.h"

#include <pthread.h>

/* One of the plan's groups, as it is open. */
struct ctr_open_group {
    ctr_group members;
    int *fds;
    bool is_split; /* each member is a group by itself */
    int helper;    /* one more event after the last member, or -1 */
    int spare;     /* a disabled copy of an inherited leader, or -1 */

    uint64_t ran, waiting_since; /* its running time, and how long it could have run by then */

    struct ctr_ring ring; /* for the helper's samples */
    uint64_t timer_period;
    pid_t ring_owner;
    uint64_t fraction_age; /* running time since PERF_METRICS was last known to be cleared */
    bool has_foreign_fractions;
    const char *last_flaw; /* why the last gain was left out, or NULL */
};

struct ctr_counters {
    const struct ctr_plan *plan;
    struct ctr_target target;
    pthread_t thread; /* that opened them on itself, or 0 */
    bool is_enabled;
    bool has_waited;  /* some group has been enabled and off the PMU */
    bool was_enabled; /* at some time since the last read */
    CTR_LIST(struct ctr_open_group) groups;
    struct ctr_reading *latest, *taken, *origin; /* for each part */
    struct ctr_reading *offset;                  /* taken off what the kernel reads */
};

/* They start disabled, unless the target says otherwise. On failure the error's code is the
 * kernel's, and nothing stays open. */
struct ctr_counters *ctr_counters_open(struct ctr_machine *machine, const struct ctr_plan *plan,
                                       const struct ctr_target *target, struct ctr_error *error);
void ctr_counters_close(struct ctr_counters *counters);
void ctr_counters_enable(struct ctr_counters *counters, bool enable);

/*
 * One system call for each group. One that no longer fits on the PMU is split. False if the
 * counters are gone, as when their CPU went offline.
 */
bool ctr_counters_read(struct ctr_counters *counters);
bool ctr_counters_read_group(struct ctr_counters *counters, struct ctr_open_group *group);
/* Sets a part's latest reading back to this one. Later readings go on from there. */
void ctr_counters_rewind(struct ctr_counters *counters, int part, struct ctr_reading reading);
/* New counters of the same plan go on from the old ones' readings. */
void ctr_counters_continue(struct ctr_counters *counters, const struct ctr_counters *old);
/* How often inherited counters need reading, whatever the ticks; or INT64_MAX. */
int64_t ctr_counters_poll_period(const struct ctr_counters *counters);

/*
 * These fill a count for each of the set's events, from the last read; events that perf does not
 * count come back unused. They return the nanoseconds for which the counters were enabled.
 */
int64_t ctr_counters_take_delta(struct ctr_counters *counters, struct ctr_count *counts);
int64_t ctr_counters_total(const struct ctr_counters *counters, struct ctr_count *counts);
/* In the next delta, a group that was enabled for less time than another is scaled up to it. */
void ctr_counters_level_times(struct ctr_counters *counters, int64_t tolerance);
/* Deltas and totals start again from the last read. */
void ctr_counters_restart(struct ctr_counters *counters);
/* Whether their thread has been on a CPU while the first group was enabled. */
bool ctr_counters_have_run(const struct ctr_counters *counters);

/* Fills the counts from what each of the plan's parts has gained. */
void ctr_counts_of(const struct ctr_plan *plan, const struct ctr_reading *gains,
                   struct ctr_count *counts);
/* Fills the counts as missing, where there are no counters to ask. */
void ctr_counts_missing(const struct ctr_set *set, const char *reason, struct ctr_count *counts);
