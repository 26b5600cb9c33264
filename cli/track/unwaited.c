#include "cli/track/unwaited.h"

#include "machine/access.h"

#include <unistd.h>

const char ctr_unwaited_reason[] =
    "rusage leaves out a child that nobody waited for; cputrack -f counts it";

void ctr_unwaited_watch(struct ctr_unwaited_watch *watch, pid_t pid, bool starts_on_exec)
{
    ctr_pids threads = ctr_threads_of(&watch->pool, pid);

    CTR_EACH (tid, threads) {
        /* The kernel adds to this event and to rusage in one place. */
        struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                       .config = PERF_COUNT_SW_PAGE_FAULTS_MIN,
                                       .inherit = 1,
                                       .exclude_kernel = 1,
                                       .disabled = starts_on_exec,
                                       .enable_on_exec = starts_on_exec};
        int fd = ctr_perf_open(&attr, *tid, -1, -1, 0);

        /* The descriptors that are left belong to the report and to /proc. */
        if (fd >= 0 && fd + 16 > getdtablesize()) {
            close(fd);
            return;
        }
        if (fd >= 0)
            CTR_APPEND(&watch->pool, watch->fds) = fd;
    }
}

uint64_t ctr_unwaited_least_faults(const struct ctr_unwaited_watch *watch)
{
    uint64_t sum = 0, faults;

    CTR_EACH (fd, watch->fds)
        if (read(*fd, &faults, sizeof faults) == sizeof faults)
            sum += faults;
    return sum;
}

void ctr_unwaited_mark(struct ctr_usage *usage, uint64_t least_faults)
{
    if (usage->figures[CTR_MINOR_FAULTS] >= least_faults)
        return;
    usage->figures[CTR_MINOR_FAULTS] = least_faults;
    for (size_t i = 0; i < CTR_USAGE_FIGURES; i++)
        if (!usage->shortfalls[i])
            usage->shortfalls[i] = ctr_unwaited_reason;
}

void ctr_unwaited_close(struct ctr_unwaited_watch *watch)
{
    CTR_EACH (fd, watch->fds)
        close(*fd);
    ctr_pool_free(&watch->pool);
}
