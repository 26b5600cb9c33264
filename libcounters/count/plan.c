#include "count/plan.h"

#include "count/topdown.h"
#include "count/trial.h"

struct planner {
    struct ctr_pool *pool;
    struct ctr_plan *plan;
    int cpu;
    bool with_trials;
};

const struct ctr_member ctr_dummy_member = {
    {.type = PERF_TYPE_SOFTWARE, .config = {PERF_COUNT_SW_DUMMY}},
    &(const struct ctr_event){.key = "dummy", .mode = CTR_USER},
    CTR_HELPER};

struct perf_event_attr ctr_member_attr(const struct ctr_member *member)
{
    const struct ctr_event *event = member->event;

    return (struct perf_event_attr){
        .type = member->encoding.type,
        .config = member->encoding.config[0],
        .config1 = member->encoding.config[1],
        .config2 = member->encoding.config[2],
        .read_format =
            PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .exclude_user = !(event->mode & CTR_USER),
        /* A clock counts the same either way, and this way needs no privilege. */
        .exclude_kernel = !(event->mode & CTR_KERNEL) || ctr_event_is_clock(event),
        /* Or an Arm core counts the hypervisor as user mode. Other PMUs refuse the flag. */
        .exclude_hv = !(event->mode & CTR_KERNEL) && ctr_event_is_hardware(event),
    };
}

/* NULL stands for all that the kernel counts without hardware. */
static const struct ctr_pmu *hardware_of(const struct ctr_member *member)
{
    const struct ctr_pmu *pmu = member->encoding.pmu;

    return pmu && pmu->role != CTR_PMU_KERNEL ? pmu : NULL;
}

static bool counts_there(const struct ctr_encoding *encoding, int cpu)
{
    if (cpu < 0)
        return true;
    return encoding->weight && (!encoding->pmu || ctr_pmu_has_cpu(encoding->pmu, cpu));
}

static bool knows_kind_of(const struct ctr_set *set, int cpu)
{
    CTR_EACH (event, set->events)
        CTR_EACH (encoding, event->encodings)
            if (ctr_is_on(encoding, CTR_PMU_CORE) && ctr_pmu_has_cpu(encoding->pmu, cpu))
                return true;
    return false;
}

static bool fits(const struct planner *planner, const ctr_group *group)
{
    if (group->count > CTR_GROUP_LIMIT || !ctr_topdown_modes_agree(group->items, group->count))
        return false;

    const struct ctr_pmu *pmu = group->count ? hardware_of(group->items) : NULL;
    if (pmu && pmu->quirks & CTR_OPEN_RESETS)
        return group->count == 1;
    return !pmu || !planner->with_trials ||
           ctr_members_fit(group->items, group->count, planner->cpu);
}

/* Adds the members to the group if they all fit there. */
static bool join(const struct planner *planner, ctr_group *group, const struct ctr_member *members,
                 size_t count)
{
    for (size_t i = 0; i < count; i++)
        CTR_APPEND(planner->pool, *group) = members[i];
    if (fits(planner, group))
        return true;
    group->count -= count;
    return false;
}

static void finish_group(const struct planner *planner, ctr_group *group)
{
    if (!group->count)
        return;
    CTR_RESERVE(planner->pool, group->items, group->count + 1);
    group->count = ctr_topdown_arrange(group->items, group->count);
    planner->plan->member_count += group->count;
    CTR_APPEND(planner->pool, planner->plan->groups) = *group;
    *group = (ctr_group){0};
}

/* Keeps the members together if any group can hold them. */
static void pack(const struct planner *planner, ctr_group *group, const struct ctr_member *members,
                 size_t count)
{
    if (group->count && join(planner, group, members, count))
        return;
    finish_group(planner, group);
    if (join(planner, group, members, count))
        return;
    for (size_t i = 0; i < count; i++)
        pack(planner, group, &members[i], 1);
}

static bool is_same_metric_group(const struct ctr_member *a, const struct ctr_member *b)
{
    return a->event == b->event ||
           (a->event->metric_group && a->event->metric_group == b->event->metric_group);
}

static bool is_same_hardware(const struct ctr_member *a, const struct ctr_member *b)
{
    return hardware_of(a) == hardware_of(b) &&
           ctr_is_topdown(&a->encoding) == ctr_is_topdown(&b->encoding);
}

/* Moves the first member and all that are like it out of the list. */
static ctr_group take_alike(struct ctr_pool *pool, ctr_group *members,
                            bool (*is_alike)(const struct ctr_member *, const struct ctr_member *))
{
    struct ctr_member first = members->items[0];
    ctr_group taken = {0};
    size_t kept = 0;

    CTR_EACH (member, *members) {
        if (is_alike(&first, member))
            CTR_APPEND(pool, taken) = *member;
        else
            members->items[kept++] = *member;
    }
    members->count = kept;
    return taken;
}

static void group_one_pmu(const struct planner *planner, ctr_group members)
{
    ctr_group group = {0};

    if (!join(planner, &group, members.items, members.count)) {
        while (members.count) {
            ctr_group together = take_alike(planner->pool, &members, is_same_metric_group);

            pack(planner, &group, together.items, together.count);
        }
    }
    finish_group(planner, &group);
}

/* Taking a CPU offline breaks its groups up for good, and only a group of two or more shows it. */
static void add_hotplug_dummy(const struct planner *planner)
{
    ctr_group *bound = NULL;

    CTR_EACH (group, planner->plan->groups) {
        if (ctr_is_on(&group->items->encoding, CTR_PMU_UNCORE))
            continue; /* the kernel moves these to another CPU */
        if (group->count > 1)
            return;
        bound = group;
    }
    if (bound) {
        CTR_APPEND(planner->pool, *bound) = ctr_dummy_member;
        planner->plan->member_count++;
    }
}

struct ctr_plan *ctr_plan_make(struct ctr_pool *pool, const struct ctr_set *set, int cpu,
                               bool with_trials)
{
    struct ctr_plan *plan = CTR_NEW(pool, struct ctr_plan, 1);
    const struct planner planner = {pool, plan, cpu, with_trials};
    ctr_group members = {0};

    plan->set = set;
    plan->is_on_unknown_kind = cpu >= 0 && !knows_kind_of(set, cpu);
    plan->first_part = CTR_NEW(pool, size_t, set->events.count + 1);
    CTR_EACH (event, set->events) {
        CTR_EACH (encoding, event->encodings) {
            if (event->missing || event->source != CTR_FROM_PERF || !counts_there(encoding, cpu))
                continue;
            CTR_APPEND(pool, members) =
                (struct ctr_member){*encoding, event, (int)plan->parts.count};
            CTR_APPEND(pool, plan->parts) = *encoding;
        }
        plan->first_part[event - set->events.items + 1] = plan->parts.count;
    }
    while (members.count)
        group_one_pmu(&planner, take_alike(pool, &members, is_same_hardware));
    if (cpu >= 0 && with_trials)
        add_hotplug_dummy(&planner);
    plan->has_starved = CTR_NEW(pool, _Atomic bool, plan->groups.count);
    return plan;
}
