/*
 * PR_TASK_PERF_EVENTS_DISABLE and _ENABLE switch every event that the calling thread opened, and
 * leave no trace in a count or its times. Two dummy events, opened with ours, show that they came.
 */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct ctr_witness {
    /* The seqlock in the page of an event that we never enable. It changes if the event is ever
     * scheduled. */
    const volatile uint32_t *seqlock;
    uint32_t at_rest;
    _Atomic bool has_seen;

    pid_t tid;   /* 0 if it is not open */
    int on, off; /* descriptors; off is -1 if its page is mapped */
    void *page;
    /* The clock minus the enabled time at the last check: of `on`, and of a counter. */
    int64_t lag, counter_lag;
};

extern const char ctr_switched_reason[];

/* For the calling thread. False, with errno. One that is not needed sees nothing. */
bool ctr_witness_open(struct ctr_witness *witness, bool is_needed);
/* A child has none of the mappings. */
void ctr_witness_close(struct ctr_witness *witness, bool is_child);
/* Finds out whether the events are disabled now, which only the thread that opened them can. */
void ctr_witness_look(struct ctr_witness *witness);
/* The same, but with no system call if the enabled time of one of its counters has kept up. */
void ctr_witness_follow(struct ctr_witness *witness, uint64_t enabled);
bool ctr_witness_has_seen(struct ctr_witness *witness);

/* For a reader that has just found its counters on the PMU. */
static inline bool ctr_witness_is_at_rest(const struct ctr_witness *witness)
{
    return *witness->seqlock == witness->at_rest && !witness->has_seen;
}
