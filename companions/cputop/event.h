/* Which event is sampled, in which modes and how often. */
#pragma once

#include "cli/session.h"
#include "count/plan.h"

struct sampled_event {
    const struct ctr_event *event;
    uint64_t frequency, period; /* one is 0 */
    bool is_on_cpus;     /* CPUs have the events, even if only some tasks' samples are wanted */
    bool can_fail_forks; /* while a task has the event of a core that is offline */
};

static inline bool is_system_wide(const struct ctr_session *session)
{
    return !session->options.command && !session->options.pid;
}

/* Makes it the run's one set. */
bool event_choose(struct ctr_session *session, struct sampled_event *sampled);
/* What to open on a CPU. False if that kind of core has no such event. */
bool event_attr(struct ctr_machine *machine, const struct sampled_event *sampled, int cpu,
                struct perf_event_attr *attr);
