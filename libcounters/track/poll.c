#include "track/poll.h"

#include "base/clock.h"

#include <sys/param.h>

/* A poll interrupts every running thread, so with many of them it comes less often. */
static void plan_next(struct ctr_poll *poll, const struct ctr_job *job, const ctr_meters *meters,
                      int64_t cost)
{
    int64_t period = INT64_MAX;

    CTR_EACH (meter, *meters)
        CTR_EACH_SET (set, job)
            if (meter->counters[set])
                period = MIN(period, ctr_counters_poll_period(meter->counters[set]));
    poll->due = period == INT64_MAX ? 0 : ctr_now() + MAX(period, 100 * cost);
}

/* Under taskset the command has our one CPU, and no poll from there would find it running. */
static void leave_commands_cpu(struct ctr_poll *poll)
{
    cpu_set_t any;

    memset(&any, 0xff, sizeof any);
    if (sched_getaffinity(0, sizeof poll->affinity, &poll->affinity) != 0 ||
        CPU_COUNT(&poll->affinity) > 1 || sched_setaffinity(0, sizeof any, &any) != 0)
        CPU_ZERO(&poll->affinity);
}

void ctr_poll_start(struct ctr_poll *poll, const struct ctr_job *job, const ctr_meters *meters)
{
    plan_next(poll, job, meters, 0);
    if (poll->due && job->argv)
        leave_commands_cpu(poll);
}

void ctr_poll_if_due(struct ctr_poll *poll, const struct ctr_job *job, const ctr_meters *meters)
{
    if (!poll->due || ctr_now() < poll->due)
        return;

    int64_t before = ctr_clock(CLOCK_THREAD_CPUTIME_ID);
    CTR_EACH (meter, *meters)
        ctr_meter_read(job, meter);
    plan_next(poll, job, meters, ctr_clock(CLOCK_THREAD_CPUTIME_ID) - before);
}

/* The next run's command inherits our affinity. */
void ctr_poll_stop(struct ctr_poll *poll)
{
    if (CPU_COUNT(&poll->affinity))
        sched_setaffinity(0, sizeof poll->affinity, &poll->affinity);
    poll->due = 0;
}
