#include "count/counters.h"

#include "count/group.h"
#include "count/starvation.h"
#include "count/topdown.h"
#include "machine/access.h"

#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

static void explain_open(struct ctr_machine *machine, const struct ctr_member *member,
                         const struct ctr_target *target, struct ctr_error *error)
{
    int code = errno;

    if (code == ENODEV && target->cpu >= 0) {
        ctr_error_set(error, code, false, "CPU %d is offline", target->cpu);
        return;
    }
    if (code == ESRCH) {
        ctr_error_set(error, code, false, "process %d has ended", target->pid);
        return;
    }
    ctr_explain_refusal(machine,
                        target->cpu >= 0                   ? CTR_CPU_WIDE
                        : member->event->mode & CTR_KERNEL ? CTR_OWN_KERNEL
                                                           : CTR_OWN_USER,
                        code, error);
    if (code != EMFILE)
        ctr_error_prepend(error, "cannot count '%s': ", member->event->key);
}

static struct ctr_counters *allocate(const struct ctr_plan *plan)
{
    size_t parts = plan->parts.count, groups = plan->groups.count;
    struct ctr_counters *counters =
        calloc(1, sizeof *counters + 4 * parts * sizeof(struct ctr_reading) +
                      groups * sizeof(struct ctr_open_group) + plan->member_count * sizeof(int));

    if (!counters)
        ctr_out_of_memory();
    counters->plan = plan;
    counters->latest = (struct ctr_reading *)(counters + 1);
    counters->taken = counters->latest + parts;
    counters->origin = counters->taken + parts;
    counters->offset = counters->origin + parts;
    counters->groups.items = (struct ctr_open_group *)(counters->offset + parts);
    return counters;
}

/* The RAPL driver crashes the kernel when it is opened for a socket that is offline. */
static const struct ctr_member *open_group(struct ctr_machine *machine,
                                           struct ctr_open_group *group,
                                           const struct ctr_target *target)
{
    const struct ctr_encoding *leader = &group->members.items->encoding;

    if (!ctr_is_on(leader, CTR_PMU_UNCORE) || ctr_pmu_serves(machine, leader->pmu, target->cpu))
        return ctr_group_open(group, target);
    errno = ENODEV;
    return group->members.items;
}

struct ctr_counters *ctr_counters_open(struct ctr_machine *machine, const struct ctr_plan *plan,
                                       const struct ctr_target *target, struct ctr_error *error)
{
    struct ctr_counters *counters = allocate(plan);
    int *fds = (int *)(counters->groups.items + plan->groups.count);

    counters->target = *target;
    counters->is_enabled = target->starts_at_once || target->starts_on_exec;
    /* Another thread may have to open them again. */
    if (!target->pid) {
        counters->target.pid = gettid();
        counters->thread = pthread_self();
    }
    for (size_t i = 0; i < plan->groups.count; i++) {
        struct ctr_open_group *group = &counters->groups.items[i];

        *group = (struct ctr_open_group){
            .members = plan->groups.items[i], .fds = fds, .is_split = plan->has_starved[i]};

        const struct ctr_member *refused = open_group(machine, group, &counters->target);
        if (refused) {
            explain_open(machine, refused, target, error);
            ctr_counters_close(counters);
            return NULL;
        }
        counters->groups.count++;
        fds += group->members.count;
    }
    return counters;
}

void ctr_counters_close(struct ctr_counters *counters)
{
    for (size_t i = counters ? counters->groups.count : 0; i > 0; i--)
        ctr_group_close(&counters->groups.items[i - 1]);
    free(counters);
}

/* With a socket's last CPU, its devices' counters stop for good, and still read without error. */
static bool read_device(struct ctr_counters *counters, struct ctr_open_group *group)
{
    const struct ctr_reading *reading = &counters->latest[group->members.items->part];
    uint64_t before = reading->enabled;

    return ctr_group_read(counters, group) &&
           (reading->enabled != before || !counters->was_enabled);
}

bool ctr_counters_read_group(struct ctr_counters *counters, struct ctr_open_group *group)
{
    if (ctr_has_topdown_metrics(&group->members))
        return ctr_topdown_read(counters, group);
    if (ctr_is_on(&group->members.items->encoding, CTR_PMU_UNCORE))
        return read_device(counters, group);
    return ctr_group_read(counters, group);
}

void ctr_counters_enable(struct ctr_counters *counters, bool enable)
{
    CTR_EACH (group, counters->groups) {
        if (counters->is_enabled && !enable && ctr_has_topdown_metrics(&group->members))
            ctr_topdown_read(counters, group);
        ctr_group_enable(group, enable);
    }
    counters->is_enabled = enable;
    counters->was_enabled |= enable;
}

bool ctr_counters_read(struct ctr_counters *counters)
{
    CTR_EACH (group, counters->groups)
        if (!ctr_counters_read_group(counters, group))
            return false;
    if (counters->has_waited)
        ctr_split_starved(counters);
    counters->was_enabled = counters->is_enabled;
    return true;
}

void ctr_counters_rewind(struct ctr_counters *counters, int part, struct ctr_reading reading)
{
    counters->offset[part] = ctr_reading_minus(counters->offset[part],
                                               ctr_reading_minus(reading, counters->latest[part]));
    counters->latest[part] = reading;
}

void ctr_counters_continue(struct ctr_counters *counters, const struct ctr_counters *old)
{
    for (size_t i = 0; i < counters->plan->parts.count; i++) {
        ctr_counters_rewind(counters, (int)i, old->latest[i]);
        counters->taken[i] = old->taken[i];
        counters->origin[i] = old->origin[i];
    }
}

int64_t ctr_counters_poll_period(const struct ctr_counters *counters)
{
    int64_t period = INT64_MAX;

    CTR_EACH (group, counters->groups) {
        if (ctr_has_topdown_metrics(&group->members))
            period = MIN(period, ctr_topdown_poll_period(group));
        else if (group->spare >= 0)
            period = MIN(period, CTR_STARVATION_POLL_PERIOD);
    }
    return period;
}

static struct ctr_reading gain_of(const struct ctr_reading *since, const struct ctr_reading *until,
                                  size_t part)
{
    return since ? ctr_reading_minus(until[part], since[part]) : until[part];
}

/* The longest that any of the plan's counters ran on that PMU. */
static uint64_t time_on_kind(const struct ctr_plan *plan, const void *pmu,
                             const struct ctr_reading *since, const struct ctr_reading *until)
{
    uint64_t longest = 0;

    for (size_t i = 0; i < plan->parts.count; i++)
        if (plan->parts.items[i].pmu == pmu)
            longest = MAX(longest, gain_of(since, until, i).running);
    return longest;
}

/* The event's count between two readings of each part. */
static struct ctr_count count_event(const struct ctr_plan *plan, size_t index,
                                    const struct ctr_reading *since,
                                    const struct ctr_reading *until)
{
    const struct ctr_event *event = &plan->set->events.items[index];
    size_t first = plan->first_part[index], count = plan->first_part[index + 1] - first;
    struct ctr_part parts[CTR_ENCODING_LIMIT];

    if (event->missing)
        return ctr_missing(event->missing);
    if (!count && plan->is_on_unknown_kind && ctr_event_is_hardware(event))
        return ctr_missing("this CPU was offline at the start, so its kind of core is not known");
    if (!count && event->skips_a_kind && !event->lacks_a_kind)
        return ctr_exact(0);
    if (!count)
        return event->lacks_a_kind ? ctr_missing(ctr_lacking_kind_reason) : ctr_unused();
    for (size_t i = 0; i < count; i++)
        parts[i] = (struct ctr_part){.reading = gain_of(since, until, first + i),
                                     .weight = plan->parts.items[first + i].weight,
                                     .pmu = plan->parts.items[first + i].pmu};

    struct ctr_count sum = ctr_count_from_parts(parts, count, event->lacks_a_kind);
    if (sum.quality != CTR_ESTIMATED || parts->pmu == parts[count - 1].pmu)
        return sum;
    /* Kinds of core differ, so each is scaled to its own time, which all events must agree on. */
    for (size_t i = 0; i < count; i++)
        parts[i].on_kind = time_on_kind(plan, parts[i].pmu, since, until);
    return ctr_count_from_parts(parts, count, event->lacks_a_kind);
}

void ctr_counts_of(const struct ctr_plan *plan, const struct ctr_reading *gains,
                   struct ctr_count *counts)
{
    for (size_t i = 0; i < plan->set->events.count; i++)
        counts[i] = count_event(plan, i, NULL, gains);
}

static int64_t counts_since(const struct ctr_counters *counters, const struct ctr_reading *since,
                            struct ctr_count *counts)
{
    for (size_t i = 0; i < counters->plan->set->events.count; i++)
        counts[i] = count_event(counters->plan, i, since, counters->latest);
    CTR_EACH (group, counters->groups)
        if (ctr_has_topdown_metrics(&group->members))
            ctr_topdown_qualify(counters, group, counts);
    return counters->plan->parts.count ? (int64_t)gain_of(since, counters->latest, 0).enabled : 0;
}

void ctr_counters_level_times(struct ctr_counters *counters, int64_t tolerance)
{
    size_t parts = counters->plan->parts.count;
    uint64_t longest = 0;

    for (size_t i = 0; i < parts; i++)
        longest = MAX(longest, gain_of(counters->taken, counters->latest, i).enabled);
    for (size_t i = 0; i < parts; i++)
        if (gain_of(counters->taken, counters->latest, i).enabled + (uint64_t)tolerance < longest)
            counters->taken[i].enabled = counters->latest[i].enabled - longest;
}

int64_t ctr_counters_take_delta(struct ctr_counters *counters, struct ctr_count *counts)
{
    int64_t enabled = counts_since(counters, counters->taken, counts);

    memcpy(counters->taken, counters->latest,
           counters->plan->parts.count * sizeof *counters->taken);
    return enabled;
}

int64_t ctr_counters_total(const struct ctr_counters *counters, struct ctr_count *counts)
{
    return counts_since(counters, counters->origin, counts);
}

void ctr_counters_restart(struct ctr_counters *counters)
{
    for (size_t i = 0; i < counters->plan->parts.count; i++)
        counters->origin[i] = counters->taken[i] = counters->latest[i];
}

bool ctr_counters_have_run(const struct ctr_counters *counters)
{
    struct ctr_group_reading reading;

    /* A read fails while a fork is copying the group, which also shows that the thread has run. */
    return read(counters->groups.items->fds[0], &reading, sizeof reading) <= 0 ||
           reading.enabled > 0;
}

void ctr_counts_missing(const struct ctr_set *set, const char *reason, struct ctr_count *counts)
{
    CTR_EACH (event, set->events)
        *counts++ = event->source == CTR_FROM_PERF
                        ? ctr_missing(event->missing ? event->missing : reason)
                        : ctr_unused();
}
