/* What stands behind struct counters. */
#pragma once

#include "api/setup.h"
#include "count/process.h"
#include "count/setid.h"

#include <pthread.h>

/* An event that is one hardware counter of the thread. */
struct ctr_shortcut {
    ctr_page page;
    _Atomic uint64_t origin;
};

struct counters {
    /* A read by the counted thread takes no lock, and looks at these alone. */
    pthread_t owner;
    unsigned forks;
    bool is_one_group; /* with a counter for each event */
    size_t event_count;
    struct ctr_shortcut *shortcuts; /* NULL unless every event has one */
    struct ctr_witness witness;

    pthread_mutex_t lock;
    int cancellation; /* the state of the thread that holds it */
    struct ctr_setup setup;
    enum counters_target target;
    pid_t pid, tid;
    ctr_counters_list opened; /* one for each thread or CPU */
    ctr_page *pages;          /* of a thread; or NULL */
    struct counters_event *events;
    ctr_cpus online; /* when a cgroup's were opened */
    bool lacks_a_cpu;

    struct ctr_setid_watch setid; /* of another process; or zeroed */
    struct ctr_setid_times times_at_open;

    bool is_started;
    int64_t started_at, elapsed;
    struct ctr_usage usage_at_start;
    struct ctr_count *used; /* from rusage, and a process's counters, up to the last stop */
};

/*
 * Fills opened, at zero. They are disabled, but a process's always run: a task that is born as its
 * counters are switched can keep the old state for good.
 */
bool ctr_handle_open_target(struct counters *counters, const struct counters_options *options);
/* How long a process's threads have been counted for, as of the last read. */
int64_t ctr_handle_counted_time(const struct counters *counters);
