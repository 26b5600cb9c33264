/* Behind struct counters_regions: for each thread, a tree of the regions that it entered. */
#pragma once

#include "api/setup.h"
#include "api/stretches.h"
#include "base/hash.h"

#include <pthread.h>

struct ctr_region {
    const char *name;
    const char *path;
    struct ctr_region *outer;
    struct ctr_hash inner;     /* by name */
    struct ctr_region *recent; /* the inner one begun last */

    uint64_t calls;
    int64_t elapsed;
    struct ctr_stretches stretches;
    bool was_switched;         /* a call ended after a prctl had switched the counters */
    struct ctr_reading *gains; /* unscaled, since one short call may have had no counter */
    struct ctr_count *sums;    /* all else: rusage, and calls that could not be read */

    /* At its latest begin. A region inside itself is another node, so one is enough. */
    int64_t begun_at;
    struct ctr_reading *readings;
    struct ctr_usage usage;
};

struct ctr_region_thread {
    struct counters_regions *regions;
    pid_t tid;
    char name[CTR_THREAD_NAME_SIZE];
    struct ctr_counters *counters; /* NULL once it has ended */
    ctr_page *pages;
    struct ctr_witness witness;
    struct ctr_region root, *current;
    size_t depth;
    CTR_LIST(struct ctr_region *) entered;
    pthread_mutex_t lock; /* over the sums, which a report reads */
};

struct counters_regions {
    struct ctr_setup setup;
    const struct ctr_plan *plan;
    int64_t start, started; /* on the monotonic clock, and on the wall clock */
    pthread_key_t key;
    bool has_key;
    unsigned forks;
    CTR_LIST(struct ctr_region_thread *) threads;
};

/* The error for a forked child that uses its parent's regions. */
int ctr_regions_refuse_child(struct counters_error *error);
