/* Inherited counters on every thread of a running process, each exactly once. */
#pragma once

#include "count/counters.h"
#include "event/build.h"

struct ctr_process_target {
    pid_t pid;
    struct ctr_plan *const *plans;
    size_t plan_count;
    size_t shared_groups; /* as in ctr_target */
};

typedef CTR_LIST(struct ctr_counters *) ctr_counters_list;

/* Appends each plan's counters, enabled, thread by thread. Close them after a failure too. */
bool ctr_process_attach(const struct ctr_builder *builder, const struct ctr_process_target *target,
                        ctr_counters_list *opened);
/* Names the cause of a failure to open so many threads. The pid is 0 for our own child. False. */
bool ctr_explain_thread_failure(const struct ctr_process_target *target, size_t threads,
                                struct ctr_error *error);

/* Whether an open failed as the thread had ended. If that was within a group, it is ENODEV. */
static inline bool ctr_says_thread_ended(const struct ctr_error *error)
{
    return error->code == ESRCH || error->code == ENODEV;
}
