/* All of a job's sets on one thread, and with inheritance on all that it starts. */
#pragma once

#include "cli/track/job.h"
#include "count/process.h"
#include "count/usage.h"

struct ctr_task_counters {
    struct ctr_pool pool;
    struct ctr_counters **sets;  /* NULL for a set that has no counters */
    const char *lost;            /* why it has none */
    struct ctr_counters **spare; /* opened to replace them */
    const char *spare_lost;
    struct ctr_tally kept;     /* what the counters do not hold: earlier counters', and rusage */
    struct ctr_tally untaken;  /* of earlier counters, what no tick has had yet; or zeroed */
    uint64_t *own_switches;    /* for each set: context switches that we caused */
    uint64_t untaken_switches; /* those since the last tick */
    int64_t taken_at;
    bool may_run; /* its thread is not held while counters are opened; set before the open */
};

typedef CTR_LIST(struct ctr_task_counters) ctr_task_counter_list;

/* False, with the session's error, if the counters could not be opened. It must still be closed. */
bool ctr_task_counters_open(struct ctr_job *job, struct ctr_task_counters *self,
                            const struct ctr_target *target, int64_t now);
/* Opens every set, enabled, on each thread of the job's process. Close them on failure too. */
bool ctr_task_counters_attach(struct ctr_job *job, ctr_task_counter_list *threads);
/* Names the cause of a failure to open so many threads, in the session's error. False. */
bool ctr_task_counters_explain_failure(struct ctr_job *job, size_t threads);
/*
 * New counters go on from the old in three steps, of which only the second loses what a running
 * task does meanwhile. If the first fails and the second is taken, later counts are missing.
 */
bool ctr_task_counters_open_spare(struct ctr_job *job, struct ctr_task_counters *self,
                                  const struct ctr_target *target);
void ctr_task_counters_take_spare(struct ctr_job *job, struct ctr_task_counters *self);
void ctr_task_counters_close_spare(const struct ctr_job *job, struct ctr_task_counters *self);
void ctr_task_counters_close(const struct ctr_job *job, struct ctr_task_counters *self);

/* Enables the sets whose turn it is, and disables the others. */
void ctr_task_counters_enable(const struct ctr_job *job, const struct ctr_task_counters *self);
/* Under rotation: ends the active set's turn on it, and starts the next one's. */
void ctr_task_counters_switch(const struct ctr_job *job, const struct ctr_task_counters *self,
                              size_t next);
/* Forgets all that it has counted, and leaves only the sets whose turn it is enabled. */
void ctr_task_counters_restart(const struct ctr_job *job, struct ctr_task_counters *self,
                               int64_t now);

/* Reads the sets whose turn it is. */
void ctr_task_counters_read(const struct ctr_job *job, struct ctr_task_counters *self);
/* Fills delta from the last take to the last read. usage, unless NULL, covers the same time. */
void ctr_task_counters_take(struct ctr_job *job, struct ctr_task_counters *self,
                            const struct ctr_usage *usage, int64_t now, struct ctr_tally *delta);
/* Adds its totals as of the last take. Returns how long its tasks ran while counted. */
int64_t ctr_task_counters_add_total(struct ctr_job *job, const struct ctr_task_counters *self,
                                    struct ctr_tally *sum);
