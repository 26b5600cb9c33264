/*
 * Counting and counter allocation. Time comes from the very clock that perf core uses for
 * time_running, and fractions of a count carry over, so multiplexing loses nothing.
 */
#include <linux/module.h>

#include "rigpmu.h"

/* TYPE,AMOUNT: a faulty PMU, whose counters jump by that much whenever they are read. */
static long slip[2];
module_param_array(slip, long, NULL, 0644);

static void count_until(struct perf_event *event, u64 now)
{
    s64 elapsed = max_t(s64, now - COUNTED_UNTIL(event), 0);
    /* In parts, because elapsed * rate can overflow within a second. */
    u64 seconds = elapsed / NSEC_PER_SEC, ns = elapsed % NSEC_PER_SEC;
    u64 billionths = BILLIONTHS(event) + ns * (RATE(event) % NSEC_PER_SEC);

    COUNTED_UNTIL(event) += elapsed;
    BILLIONTHS(event) = billionths % NSEC_PER_SEC;
    local64_add(seconds * RATE(event) + ns * (RATE(event) / NSEC_PER_SEC) +
                    billionths / NSEC_PER_SEC,
                &event->count);
}

static void counter_read(struct perf_event *event)
{
    if (event->hw.state & PERF_HES_STOPPED)
        return;
    count_until(event, event->ctx->time);
    if (event->pmu->type == slip[0])
        local64_add(slip[1], &event->count);
}

static void counter_start(struct perf_event *event, int flags)
{
    COUNTED_UNTIL(event) = event->ctx->time;
    event->hw.state = 0;
}

static void counter_stop(struct perf_event *event, int flags)
{
    counter_read(event);
    event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
}

/* A free-running PMU has no counters to run out of. */
static bool needs_counter(struct perf_event *event)
{
    return to_rig_pmu(event->pmu)->counters > 0;
}

static struct perf_event **counter_of(struct perf_event *event)
{
    return &this_cpu_ptr(to_rig_pmu(event->pmu)->banks)->at[event->hw.idx];
}

static bool take_counter(struct perf_event *event)
{
    for (event->hw.idx = 0; event->hw.idx < to_rig_pmu(event->pmu)->counters; event->hw.idx++) {
        if (!*counter_of(event)) {
            *counter_of(event) = event;
            return true;
        }
    }
    return false;
}

static int counter_add(struct perf_event *event, int flags)
{
    if (needs_counter(event) && !take_counter(event))
        return -EAGAIN;
    event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
    if (flags & PERF_EF_START)
        counter_start(event, flags);
    return 0;
}

static void counter_del(struct perf_event *event, int flags)
{
    counter_stop(event, PERF_EF_UPDATE);
    if (needs_counter(event))
        *counter_of(event) = NULL;
}

static bool can_join(struct perf_event *event, struct perf_event *member, int *needed)
{
    if (member->pmu != event->pmu)
        return is_software_event(member);
    /* The x86 drivers overlook a disabled sibling too. */
    if (member == member->group_leader || member->state > PERF_EVENT_STATE_OFF)
        *needed += needs_counter(member);
    return true;
}

/* As on real hardware, a group is checked against an empty PMU, so it may open and never run. */
static bool group_fits(struct perf_event *event)
{
    struct perf_event *leader = event->group_leader, *sibling;
    int needed = needs_counter(event);

    if (leader == event)
        return true;
    if (!can_join(event, leader, &needed))
        return false;
    list_for_each_entry (sibling, &leader->sibling_list, sibling_list) {
        if (!can_join(event, sibling, &needed))
            return false;
    }
    return needed <= to_rig_pmu(event->pmu)->counters;
}

int rig_event_init(struct perf_event *event, u64 rate)
{
    RATE(event) = rate;
    BILLIONTHS(event) = 0;
    return group_fits(event) ? 0 : -EINVAL;
}

int rig_pmu_register(struct rig_pmu *rig, const char *name)
{
    rig->banks = alloc_percpu(struct rig_counters);
    if (!rig->banks || !rig->pmu.attr_groups)
        return -ENOMEM;
    rig->pmu.module = THIS_MODULE;
    rig->pmu.add = counter_add;
    rig->pmu.del = counter_del;
    rig->pmu.start = counter_start;
    rig->pmu.stop = counter_stop;
    rig->pmu.read = counter_read;
    return perf_pmu_register(&rig->pmu, name, -1);
}
