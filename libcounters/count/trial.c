/*
 * A trial is never pinned. A pinned group can evict another program's pinned counter for good, and
 * it outranks the unpinned groups that the real one will have to wait behind.
 */
#include "count/trial.h"

#include "count/topdown.h"
#include "machine/access.h"

#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>

static bool runs_when_enabled(int leader)
{
    struct ctr_group_reading reading;

    return ioctl(leader, PERF_EVENT_IOC_ENABLE, 0) == 0 &&
           read(leader, &reading, sizeof reading) > 0 && (reading.running || !reading.enabled);
}

size_t ctr_members_open(const struct ctr_member *members, size_t count, int cpu, int *fds)
{
    for (size_t i = 0; i < count; i++) {
        struct perf_event_attr attr = ctr_member_attr(&members[i]);

        attr.disabled = i == 0;
        fds[i] = ctr_perf_open(&attr, cpu < 0 ? 0 : -1, cpu, i ? fds[0] : -1, 0);
        if (fds[i] < 0)
            return i;
    }
    return count;
}

static bool try_group(const struct ctr_member *members, size_t count, int cpu, bool must_run)
{
    int fds[CTR_GROUP_LIMIT + 1];
    size_t opened = ctr_members_open(members, count, cpu, fds);
    bool fits = opened && opened == count && (!must_run || runs_when_enabled(fds[0]));

    while (opened)
        close(fds[--opened]);
    return fits;
}

/* A thread's counters are only placed while it runs on their kind of core. */
static bool visit_kind(const struct ctr_pmu *pmu, cpu_set_t *home)
{
    cpu_set_t there;

    if (ctr_pmu_has_cpu(pmu, sched_getcpu()) || sched_getaffinity(0, sizeof *home, home) != 0)
        return false;
    CPU_ZERO(&there);
    CTR_EACH (cpu, pmu->cpus)
        CPU_SET((size_t)*cpu, &there);
    return sched_setaffinity(0, sizeof there, &there) == 0;
}

bool ctr_members_run(const struct ctr_member *members, size_t count, int cpu)
{
    cpu_set_t home;
    bool moved = cpu < 0 && visit_kind(members->encoding.pmu, &home);
    bool runs = try_group(members, count, cpu, true);

    if (moved)
        sched_setaffinity(0, sizeof home, &home);
    return runs;
}

bool ctr_members_fit(const struct ctr_member *members, size_t count, int cpu)
{
    struct ctr_member arranged[CTR_GROUP_LIMIT + 1];

    if (count < 2 || count > CTR_GROUP_LIMIT)
        return count < 2;
    if (!ctr_is_topdown(&members->encoding))
        return ctr_members_run(members, count, cpu);
    /* They share one counter, so a smaller group would get it no sooner. */
    memcpy(arranged, members, count * sizeof *members);
    return try_group(arranged, ctr_topdown_arrange(arranged, count), cpu, false);
}
