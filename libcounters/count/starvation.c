#include "count/starvation.h"

#include "base/cancel.h"
#include "count/group.h"

#include <sys/param.h>
#include <unistd.h>

/* The kernel rotates groups once a jiffy, which is this long at most. */
#define LONGEST_TURN (10 * CTR_MILLISECOND)

enum {
    RIVAL_GROUPS = 8 /* other programs' groups, which may each take a turn before ours */
};

static const struct ctr_reading *times_of(const struct ctr_counters *counters,
                                          const struct ctr_open_group *group)
{
    return &counters->latest[group->members.items[group->members.count - 1].part];
}

/* A task's group is enabled on the other kinds of core too, where it cannot run. */
static uint64_t time_on_other_kinds(const struct ctr_counters *counters, const struct ctr_pmu *pmu)
{
    const struct ctr_plan *plan = counters->plan;
    const struct ctr_pmu *kinds[CTR_KIND_LIMIT];
    uint64_t longest[CTR_KIND_LIMIT] = {0}, sum = 0;
    size_t count = 0;

    for (size_t i = 0; counters->target.cpu < 0 && i < plan->parts.count; i++) {
        const struct ctr_pmu *other = plan->parts.items[i].pmu;
        size_t kind = 0;

        if (!other || other == pmu || other->role != CTR_PMU_CORE)
            continue;
        while (kind < count && kinds[kind] != other)
            kind++;
        if (kind == CTR_KIND_LIMIT)
            continue;
        kinds[kind] = other;
        count = MAX(count, kind + 1);
        longest[kind] = MAX(longest[kind], counters->latest[i].running);
    }
    while (count)
        sum += longest[--count];
    return sum;
}

static bool is_starved(const struct ctr_counters *counters, struct ctr_open_group *group)
{
    const struct ctr_reading *times = times_of(counters, group);
    size_t groups = MAX(counters->groups.count, counters->target.shared_groups) + RIVAL_GROUPS;
    uint64_t elsewhere = times->running == times->enabled
                             ? 0
                             : time_on_other_kinds(counters, group->members.items->encoding.pmu);
    uint64_t could_run = times->enabled - MIN(elsewhere, times->enabled);

    if (times->running != group->ran) {
        group->ran = times->running;
        group->waiting_since = could_run;
    }
    return could_run >= group->waiting_since + groups * LONGEST_TURN;
}

/*
 * New counters would miss the descendants that have inherited the old ones. But when a leader is
 * closed, its members become groups in every one of them, and the spare can take its place.
 */
static void drop_leader(struct ctr_open_group *group)
{
    close(group->fds[0]);
    group->fds[0] = group->spare;
    group->spare = -1;
    group->is_split = true;
}

static bool reopen_split(const struct ctr_counters *counters, struct ctr_open_group *group)
{
    int fds[CTR_GROUP_LIMIT];
    struct ctr_open_group split = {.members = group->members, .fds = fds, .is_split = true};
    struct ctr_target target = counters->target;

    target.starts_at_once = target.starts_on_exec = false;
    if (ctr_group_open(&split, &target))
        return false;
    ctr_group_enable(group, false); /* a mapped page keeps an event alive */
    ctr_group_close(group);
    split.fds = memcpy(group->fds, fds, group->members.count * sizeof *fds);
    *group = split;
    return true;
}

/* The new readings go on from the old ones. */
static void rebase(struct ctr_counters *counters, struct ctr_open_group *group)
{
    struct ctr_reading before[CTR_GROUP_LIMIT];
    size_t count = group->members.count;

    for (size_t i = 0; i < count; i++)
        before[i] = counters->latest[group->members.items[i].part];
    ctr_group_read(counters, group);
    for (size_t i = 0; i < count; i++)
        ctr_counters_rewind(counters, group->members.items[i].part, before[i]);
}

static void split(struct ctr_counters *counters, struct ctr_open_group *group)
{
    int cancellation = ctr_forbid_cancellation();

    counters->plan->has_starved[group - counters->groups.items] = true;
    if (counters->target.inherits)
        drop_leader(group);
    if (counters->target.inherits || reopen_split(counters, group)) {
        rebase(counters, group);
        ctr_group_enable(group, counters->is_enabled);
    }
    ctr_restore_cancellation(cancellation);
}

void ctr_split_starved(struct ctr_counters *counters)
{
    CTR_EACH (group, counters->groups)
        if (!group->is_split && ctr_group_can_split(&group->members) && is_starved(counters, group))
            split(counters, group);
}
