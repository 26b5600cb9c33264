/* The run of cpustat, busstat and trapstat, once they have chosen what to count and where. */
#pragma once

#include "cli/cpu_counters.h"
#include "count/pace.h"

struct ctr_cpu_run {
    struct ctr_session *session;
    CTR_LIST(struct ctr_cpu_counters) all;

    /* For columns that perf does not count. Any may be NULL. */
    void *context;
    /* Before each tick's rows, and again if the pace has retakes. It may add counters. */
    bool (*prepare)(void *context);
    void (*complete)(void *context, const struct ctr_cpu_counters *counters, struct ctr_row *row);
    void (*resumed)(void *context); /* after the rows, when the next sets have started */

    ctr_cpus offline; /* at the start; each gets the first CPU's counters when it comes online */
    struct ctr_pace pace;
    int64_t slept; /* how long the machine has been suspended */
};

/* Adds a CPU that counts all of the run's sets. */
struct ctr_cpu_counters *ctr_cpu_run_add_cpu(struct ctr_cpu_run *self, int cpu);
/* Unless CPUs were chosen, those that are offline now will be counted too. */
void ctr_cpu_run_await_offline(struct ctr_cpu_run *self);
/* The online CPUs, or those of --cpus, which must be online. */
bool ctr_chosen_cpus(struct ctr_session *session, ctr_cpus *cpus);
/* Opens the counters, reports until the end and closes them. --dry-run only lists them. */
bool ctr_cpu_run_run(struct ctr_cpu_run *self);
