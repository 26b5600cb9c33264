/*
 * A listing of /proc/PID/task skips threads while others end, so it proves nothing. The number of
 * threads is exact: if as many known threads still exist after it is read, they were all there was.
 */
#include "count/inherit_check.h"

#include "base/clock.h"
#include "count/ring.h"
#include "machine/access.h"
#include "machine/topology.h"

#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    /* The rings are never released. Once one is full, later threads stay unknown, which is safe. */
    RING_PAGES = 32
};

struct forks {
    struct ctr_pool pool;
    CTR_LIST(int) fds;
    CTR_LIST(struct ctr_ring) rings;
};

bool ctr_thread_exists(pid_t pid, pid_t tid)
{
    return syscall(SYS_tgkill, pid, tid, 0) == 0 || errno == EPERM;
}

bool ctr_has_only_threads(pid_t pid, ctr_pids tids)
{
    size_t count = ctr_thread_count(pid), existing = 0;

    if (count > tids.count)
        return false;
    /* The youngest first, as they are the likeliest to end meanwhile. */
    for (size_t i = tids.count; i-- > 0;)
        existing += ctr_thread_exists(pid, tids.items[i]);
    return existing >= count;
}

/* An inherited event needs a CPU to have a ring. After a failure, new threads stay unknown. */
static void watch_cpu(struct forks *forks, int cpu, ctr_pids creators)
{
    struct ctr_ring ring;
    int ring_fd = -1;

    CTR_EACH (tid, creators) {
        struct perf_event_attr attr = {CTR_DUMMY_EVENT, .inherit = 1, .task = 1};
        int fd = ctr_perf_open(&attr, *tid, cpu, -1, 0);

        if (fd < 0)
            continue;
        CTR_APPEND(&forks->pool, forks->fds) = fd;
        if (ring_fd >= 0) {
            ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring_fd);
            continue;
        }
        if (!ctr_ring_map(&ring, fd, RING_PAGES * (size_t)sysconf(_SC_PAGESIZE), false))
            return;
        ring_fd = fd;
        CTR_APPEND(&forks->pool, forks->rings) = ring;
    }
}

static void add_new_threads(struct forks *forks, pid_t pid, ctr_pids *tids)
{
    CTR_EACH (ring, forks->rings)
        for (const struct task_record *record; (record = (void *)ctr_ring_next(ring, NULL));)
            if (record->header.type == PERF_RECORD_FORK && record->pid == pid)
                CTR_APPEND(&forks->pool, *tids) = record->tid;
}

static void forget_ended(pid_t pid, ctr_pids *tids, size_t first)
{
    size_t kept = first;

    for (size_t i = first; i < tids->count; i++)
        if (ctr_thread_exists(pid, tids->items[i]))
            tids->items[kept++] = tids->items[i];
    tids->count = kept;
}

bool ctr_await_full_inheritance(struct ctr_machine *machine, pid_t pid, ctr_pids tids,
                                ctr_pids creators, int64_t timeout)
{
    struct timespec pause = ctr_timespec(CTR_MILLISECOND / 10);
    ctr_cpus online = ctr_online_cpus(machine);
    struct forks forks = {0};
    ctr_pids known = {0};
    bool is_proven = false;

    CTR_EACH (cpu, online)
        watch_cpu(&forks, *cpu, creators);
    for (size_t i = 0; i < tids.count; i++)
        CTR_APPEND(&forks.pool, known) = tids.items[i];
    for (int64_t deadline = ctr_now() + timeout; !is_proven && ctr_now() < deadline;) {
        nanosleep(&pause, NULL);
        forget_ended(pid, &known, tids.count);
        add_new_threads(&forks, pid, &known);
        is_proven = ctr_has_only_threads(pid, known);
    }
    CTR_EACH (ring, forks.rings)
        ctr_ring_unmap(ring);
    CTR_EACH (fd, forks.fds)
        close(*fd);
    ctr_pool_free(&forks.pool);
    return is_proven;
}
