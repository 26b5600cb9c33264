#include "count/topdown.h"

#include "base/clock.h"
#include "count/group.h"

#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    SLOTS_CONFIG = 0x400,
    MOST_SLOTS_PER_NS = 64, /* eight wide at 8 GHz */
    /* How many times older than a reading's span its fractions may be. Each costs it 0.4%. */
    OLDEST_FOR_EXACT = 4,
    OLDEST_FOR_ESTIMATE = 32
};

/* Out of step with the kernel's rotation, and with workloads that wake at round intervals. */
#define RESET_PERIOD (9700 * CTR_MICROSECOND)
/* For a group that is never switched out. The timer would wake an idle CPU. */
#define SLOW_PERIOD CTR_SECOND

static const char stale_reason[] =
    "the program was never on a CPU when its top-down fractions had to be reset; "
    "--preset topdown-events has no such need";

static const char foreign_reason[] =
    "the driver mixed in another program's top-down slots; --preset topdown-events is not affected";

static bool is_slots(const struct ctr_encoding *encoding)
{
    return ctr_is_on(encoding, CTR_PMU_CORE) && encoding->type == encoding->pmu->type &&
           encoding->config[0] == SLOTS_CONFIG;
}

bool ctr_is_topdown(const struct ctr_encoding *encoding)
{
    return encoding->needs_slots || is_slots(encoding);
}

bool ctr_topdown_modes_agree(const struct ctr_member *members, size_t count)
{
    for (size_t i = 1; i < count && ctr_is_topdown(&members->encoding); i++)
        if (members[i].event->mode != members->event->mode)
            return false;
    return true;
}

size_t ctr_topdown_arrange(struct ctr_member *members, size_t count)
{
    const struct ctr_member *metric = NULL;
    size_t slots = count;

    for (size_t i = 0; i < count; i++) {
        metric = members[i].encoding.needs_slots ? &members[i] : metric;
        slots = is_slots(&members[i].encoding) ? i : slots;
    }
    if (!metric)
        return count;
    if (slots == count)
        members[count++] = (struct ctr_member){
            {.pmu = metric->encoding.pmu, .type = metric->encoding.type, .config = {SLOTS_CONFIG}},
            metric->event,
            CTR_HELPER};

    struct ctr_member leader = members[slots];
    memmove(members + 1, members, slots * sizeof *members);
    members[0] = leader;
    return count;
}

static bool is_whole_cpu(const struct ctr_target *target)
{
    return target->cpu >= 0 && !target->is_cgroup;
}

/*
 * A sample that holds the group's values reads them, while the group is on the PMU. Nobody wants
 * the samples, but the kernel takes none without a ring, and gives none to an inherited event.
 */
void ctr_topdown_open_timer(struct ctr_open_group *group, const struct ctr_target *target)
{
    struct perf_event_attr attr = ctr_member_attr(&ctr_dummy_member);

    attr.config = PERF_COUNT_SW_CPU_CLOCK;
    attr.sample_period = is_whole_cpu(target) ? SLOW_PERIOD : RESET_PERIOD;
    attr.sample_type = PERF_SAMPLE_READ;
    attr.exclude_kernel = !(group->members.items->event->mode & CTR_KERNEL);

    int timer = ctr_open_on(target, &attr, group->fds[0]);
    if (timer < 0)
        return;

    if (!ctr_ring_map(&group->ring, timer, (size_t)sysconf(_SC_PAGESIZE), true)) {
        close(timer);
        return;
    }
    group->helper = timer;
    group->timer_period = attr.sample_period;
    group->ring_owner = getpid();
}

void ctr_topdown_unmap_ring(const struct ctr_open_group *group)
{
    /* A forked child has no such mapping. */
    if (group->ring.page && group->ring_owner == getpid())
        ctr_ring_unmap(&group->ring);
}

/* Whether only multiplexing can keep the group off the PMU while we read it. */
static bool runs_during_reads(const struct ctr_counters *counters)
{
    return is_whole_cpu(&counters->target) || pthread_equal(counters->thread, pthread_self());
}

static long own_switches(void)
{
    struct rusage usage = {0};

    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw + usage.ru_nivcsw;
}

/* It is on the PMU if it runs between two reads, unless that was on our CPU while we were off. */
static bool read_for_activity(struct ctr_counters *counters, struct ctr_open_group *group,
                              bool *is_active)
{
    const struct ctr_reading *now =
        &counters->latest[group->members.items[group->members.count - 1].part];
    long switches = own_switches();

    if (!ctr_group_read(counters, group))
        return false;

    uint64_t running = now->running;
    if (!ctr_group_read(counters, group))
        return false;
    *is_active = now->running != running && own_switches() == switches;
    return true;
}

static void follow_timer(struct ctr_open_group *group, uint64_t running, uint64_t enabled)
{
    if (ctr_ring_head(&group->ring) != group->ring.tail) {
        group->ring.tail = ctr_ring_head(&group->ring);
        group->fraction_age = MIN(group->fraction_age, MIN(running, group->timer_period));
    }
    if (running < enabled && group->timer_period != RESET_PERIOD) {
        group->timer_period = RESET_PERIOD;
        ioctl(group->helper, PERF_EVENT_IOC_PERIOD, &group->timer_period);
    }
}

/* A group that is switched out with no slots comes back to the last user's, which then count. */
static bool took_foreign_slots(const struct ctr_counters *counters,
                               const struct ctr_member *members, size_t last,
                               const struct ctr_reading *before, uint64_t span)
{
    for (size_t i = 0; i <= last; i++)
        if (members[i].part != CTR_HELPER &&
            counters->latest[members[i].part].value - before[i].value >
                MOST_SLOTS_PER_NS * (span + CTR_MILLISECOND / 10))
            return true;
    return false;
}

bool ctr_topdown_read(struct ctr_counters *counters, struct ctr_open_group *group)
{
    const struct ctr_member *members = group->members.items;
    size_t last = group->members.count - 1;
    const struct ctr_reading *now = &counters->latest[members[last].part];
    struct ctr_reading before[CTR_GROUP_LIMIT + 1];

    for (size_t i = 0; i <= last; i++)
        before[i] = members[i].part == CTR_HELPER ? *now : counters->latest[members[i].part];

    uint64_t enabled_before = now->enabled;
    bool is_cleared = false;
    if (!counters->is_enabled || runs_during_reads(counters)) {
        if (!ctr_group_read(counters, group))
            return false;
        is_cleared = counters->is_enabled &&
                     now->running - before[last].running == now->enabled - enabled_before;
    }
    if (counters->is_enabled && !is_cleared && !read_for_activity(counters, group, &is_cleared))
        return false;

    uint64_t span = now->running - before[last].running;
    uint64_t oldest = counters->target.inherits ? OLDEST_FOR_ESTIMATE : OLDEST_FOR_EXACT;
    /* The few microseconds from a read to a disable are too few to be called stale. */
    bool is_stale =
        span && group->fraction_age > oldest * span && group->fraction_age > CTR_MILLISECOND / 10;
    bool is_foreign = took_foreign_slots(counters, members, last, before, span);
    const char *flaw = is_foreign || group->has_foreign_fractions ? foreign_reason
                       : is_stale                                 ? stale_reason
                                                                  : NULL;
    for (size_t i = 0; flaw && i <= last; i++) {
        if (members[i].part == CTR_HELPER)
            continue;
        before[i].enabled = counters->latest[members[i].part].enabled;
        ctr_counters_rewind(counters, members[i].part, before[i]);
    }
    if (span) {
        group->last_flaw = flaw;
        group->has_foreign_fractions = is_foreign && !is_cleared;
    }
    group->fraction_age = is_cleared ? 0 : group->fraction_age + span;
    if (group->ring.page)
        follow_timer(group, span, now->enabled - enabled_before);
    return true;
}

int64_t ctr_topdown_poll_period(const struct ctr_open_group *group)
{
    /* Polls that always miss are taking the program's CPU, and each switch rounds the fractions. */
    return MAX(RESET_PERIOD, (int64_t)group->fraction_age / 4);
}

bool ctr_topdown_is_overdue(const struct ctr_counters *counters)
{
    CTR_EACH (group, counters->groups)
        if (group->fraction_age > 2 * RESET_PERIOD)
            return true;
    return false;
}

void ctr_topdown_qualify(const struct ctr_counters *counters, const struct ctr_open_group *group,
                         struct ctr_count *counts)
{
    CTR_EACH (member, group->members) {
        struct ctr_count *count = &counts[member->event - counters->plan->set->events.items];

        if (member->part == CTR_HELPER)
            continue;
        /* An estimate from only the start of a run would mislead. */
        if (group->last_flaw &&
            (count->reason == ctr_never_ran_reason ||
             (count->quality == CTR_ESTIMATED && count->coverage < CTR_WHOLE / 2 &&
              group->fraction_age > CTR_SECOND)))
            *count = ctr_missing(group->last_flaw);
        /* A read of inherited counters does not tell which of the tasks it found on a CPU. */
        if (count->quality == CTR_EXACT && count->value && counters->target.inherits &&
            member->encoding.needs_slots && counters->latest[member->part].running) {
            count->quality = CTR_ESTIMATED;
            count->coverage = CTR_WHOLE;
        }
    }
}
