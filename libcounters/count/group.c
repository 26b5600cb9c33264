#include "count/group.h"

#include "base/cancel.h"
#include "base/clock.h"
#include "count/topdown.h"
#include "machine/access.h"

#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>

int ctr_open_on(const struct ctr_target *target, struct perf_event_attr *attr, int leader)
{
    attr->inherit = target->inherits;
    return ctr_perf_open(attr, target->is_cgroup ? target->cgroup_fd : target->pid, target->cpu,
                         leader, target->is_cgroup ? PERF_FLAG_PID_CGROUP : 0);
}

static int open_member(const struct ctr_member *member, const struct ctr_target *target, int leader)
{
    struct perf_event_attr attr = ctr_member_attr(member);

    attr.disabled = leader < 0 && !target->starts_at_once;
    attr.enable_on_exec = leader < 0 && target->starts_on_exec;
    return ctr_open_on(target, &attr, leader);
}

bool ctr_group_can_split(const ctr_group *group)
{
    const struct ctr_pmu *pmu = group->items->encoding.pmu;

    return group->count > 1 && group->items[1].part != CTR_HELPER && pmu &&
           pmu->role != CTR_PMU_KERNEL && !ctr_is_topdown(&group->items->encoding);
}

static void close_first(const struct ctr_open_group *group, size_t count)
{
    int saved = errno;

    if (group->spare >= 0)
        close(group->spare);
    if (group->helper >= 0)
        close(group->helper);
    /* The leader goes last: members that lose theirs become groups, and get scheduled. */
    while (count)
        close(group->fds[--count]);
    errno = saved;
}

/* False if the kernel refuses one that the group needs. */
static bool open_extras(struct ctr_open_group *group, const struct ctr_target *target)
{
    const struct ctr_member *leader = group->members.items;

    if (group->is_split && target->cpu >= 0 && leader->encoding.pmu->role == CTR_PMU_CORE) {
        group->helper =
            open_member(&ctr_dummy_member, target, group->fds[group->members.count - 1]);
        return group->helper >= 0;
    }
    if (!group->is_split && target->inherits && ctr_group_can_split(&group->members)) {
        struct ctr_target stopped = *target;

        stopped.starts_at_once = stopped.starts_on_exec = false;
        group->spare = open_member(leader, &stopped, -1);
        return group->spare >= 0;
    }
    if (!target->inherits && ctr_has_topdown_metrics(&group->members))
        ctr_topdown_open_timer(group, target);
    return true;
}

const struct ctr_member *ctr_group_open(struct ctr_open_group *group,
                                        const struct ctr_target *target)
{
    const struct ctr_member *members = group->members.items;
    /* If `slots` runs before a metric joins it, the driver restores nonsense into the register. */
    bool starts_late = target->starts_at_once && ctr_has_topdown_metrics(&group->members);
    struct ctr_target opening = *target;

    opening.starts_at_once &= !starts_late;
    group->helper = group->spare = -1;
    for (size_t i = 0; i < group->members.count; i++) {
        group->fds[i] =
            open_member(&members[i], &opening, i && !group->is_split ? group->fds[0] : -1);
        if (group->fds[i] < 0) {
            close_first(group, i);
            return &members[i];
        }
    }
    if (!open_extras(group, target)) {
        close_first(group, group->members.count);
        return members;
    }
    if (starts_late)
        ctr_group_enable(group, true);
    return NULL;
}

void ctr_group_close(const struct ctr_open_group *group)
{
    ctr_topdown_unmap_ring(group);
    close_first(group, group->members.count);
}

void ctr_group_enable(const struct ctr_open_group *group, bool enable)
{
    for (size_t i = 0; i < (group->is_split ? group->members.count : 1); i++)
        ioctl(group->fds[i], enable ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

/* An inherited group cannot be read at the moment when a task's copy is half made or half gone. */
__attribute__((cold)) static bool read_again(int fd, struct ctr_group_reading *reading)
{
    for (int64_t deadline = ctr_now() + 5 * CTR_SECOND; errno == ECHILD && ctr_now() < deadline;) {
        sched_yield();

        ssize_t got = ctr_read_uncancelled(fd, reading, sizeof *reading);
        if (got >= 0)
            return got > 0;
    }
    return false;
}

/* The members from first up to end are one group in the kernel. */
static inline __attribute__((always_inline)) bool
read_members(struct ctr_counters *counters, struct ctr_open_group *group, size_t first, size_t end)
{
    bool has_helper = group->helper >= 0 && end == group->members.count;
    size_t expected = end - first + has_helper;
    struct ctr_group_reading reading;
    /*
     * Any member reads the whole group. When a CPU goes offline, a leader that had been moved
     * there goes on listing its members, as zeros, but they know that they are alone.
     */
    int fd = counters->target.cpu < 0 ? group->fds[first]
             : has_helper             ? group->helper
                                      : group->fds[end - 1];
    ssize_t got = ctr_read_uncancelled(fd, &reading, sizeof reading);

    if ((got <= 0 && (got == 0 || !read_again(fd, &reading))) || reading.count < expected)
        return false;

    /* The starvation check is skipped until a group waits, and then needs to know since when. */
    if (reading.running == reading.enabled)
        group->ran = group->waiting_since = reading.running;
    else
        counters->has_waited = true;

    /* Closing the leader does not split the group while a forked child holds its descriptor. */
    const uint64_t *value = reading.values + (reading.count > expected ? first : 0);
    for (size_t i = first; i < end; i++, value++) {
        int part = group->members.items[i].part;

        if (part != CTR_HELPER)
            counters->latest[part] =
                ctr_reading_minus((struct ctr_reading){*value, reading.enabled, reading.running},
                                  counters->offset[part]);
    }
    return true;
}

bool ctr_group_read(struct ctr_counters *counters, struct ctr_open_group *group)
{
    if (!group->is_split)
        return read_members(counters, group, 0, group->members.count);
    for (size_t i = 0; i < group->members.count; i++)
        if (!read_members(counters, group, i, i + 1))
            return false;
    return true;
}
