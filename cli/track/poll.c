#include "cli/track/poll.h"

#include "base/clock.h"
#include "count/topdown.h"

#include <sys/param.h>

/* A poll interrupts every running thread, so with many of them it comes less often. */
static void plan_next(struct ctr_poll *poll, const struct ctr_job *job,
                      const ctr_task_counter_list *threads, int64_t cost)
{
    int64_t period = INT64_MAX;

    CTR_EACH (thread, *threads)
        CTR_EACH_SET (set, job)
            if (thread->sets[set])
                period = MIN(period, ctr_counters_poll_period(thread->sets[set]));
    poll->due = period == INT64_MAX ? 0 : ctr_now() + MAX(period, 100 * cost);
}

/* A poll from the program's own CPU never finds it running. */
static void move_elsewhere(struct ctr_poll *poll, const struct ctr_job *job)
{
    cpu_set_t others;

    if (!CPU_COUNT(&poll->affinity) && sched_getaffinity(0, sizeof others, &poll->affinity) != 0)
        return;
    others = poll->affinity;
    /* Under taskset, the one CPU is meant for the command. */
    if (job->argv && CPU_COUNT(&others) == 1)
        memset(&others, 0xff, sizeof others);
    CPU_CLR((size_t)sched_getcpu(), &others);
    sched_setaffinity(0, sizeof others, &others);
}

static bool keeps_missing(const struct ctr_job *job, const struct ctr_task_counters *thread)
{
    CTR_EACH_SET (set, job)
        if (thread->sets[set] && ctr_job_counts_now(job, set) &&
            ctr_topdown_is_overdue(thread->sets[set]))
            return true;
    return false;
}

void ctr_poll_start(struct ctr_poll *poll, const struct ctr_job *job,
                    const ctr_task_counter_list *threads)
{
    plan_next(poll, job, threads, 0);
}

void ctr_poll_if_due(struct ctr_poll *poll, const struct ctr_job *job,
                     const ctr_task_counter_list *threads)
{
    if (!poll->due || ctr_now() < poll->due)
        return;

    int64_t before = ctr_clock(CLOCK_THREAD_CPUTIME_ID);
    bool must_move = false;
    CTR_EACH (thread, *threads) {
        ctr_task_counters_read(job, thread);
        must_move |= keeps_missing(job, thread);
    }
    if (must_move)
        move_elsewhere(poll, job);

    /* One slow poll, as when a virtual CPU was preempted, says nothing of the next. */
    int64_t cost = ctr_clock(CLOCK_THREAD_CPUTIME_ID) - before;
    plan_next(poll, job, threads, must_move ? cost / 10 : MIN(cost, poll->cost));
    poll->cost = cost;
}

/* The next run's command inherits our affinity. */
void ctr_poll_stop(struct ctr_poll *poll)
{
    if (CPU_COUNT(&poll->affinity))
        sched_setaffinity(0, sizeof poll->affinity, &poll->affinity);
    poll->due = 0;
}
