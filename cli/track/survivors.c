/*
 * An inherited event hangs up when the last task that has a copy ends. Only one with a ring tells
 * that, and only one that is bound to a CPU can have a ring. Where perf is refused, orphans are
 * known by their age and their parent.
 */
#include "cli/track/survivors.h"

#include "base/parse.h"
#include "machine/access.h"
#include "machine/process.h"

#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

void ctr_survivors_watch(struct ctr_survivors *watch, pid_t command)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_DUMMY,
                                   .disabled = 1,
                                   .inherit = 1,
                                   .exclude_kernel = 1};
    int fd = ctr_perf_open(&attr, command, sched_getcpu(), -1, 0);
    void *page =
        fd < 0 ? MAP_FAILED : mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, fd, 0);

    if (page != MAP_FAILED)
        *watch = (struct ctr_survivors){fd, page};
    else if (fd >= 0)
        close(fd);
}

/* The command's orphans go to init, or to an ancestor of ours that has asked for them. */
static bool may_adopt(struct ctr_machine *machine, pid_t pid)
{
    pid_t ancestor = getppid();

    /* Within our session, an ancestor's new child is more likely another job of its own. */
    if (pid != 1 && getsid(pid) == getsid(0))
        return false;
    while (ancestor > 1 && ancestor != pid)
        ancestor = (pid_t)ctr_stat_of(machine, ancestor, 0).fields[CTR_STAT_PARENT];
    return ancestor == pid || pid == 1;
}

static bool is_orphan(struct ctr_machine *machine, pid_t pid, const struct ctr_stat *command)
{
    struct ctr_stat stat = ctr_stat_of(machine, pid, 0);

    if (!stat.fields[CTR_STAT_MAPPED_BYTES] ||
        stat.fields[CTR_STAT_START_TIME] < command->fields[CTR_STAT_START_TIME] ||
        !may_adopt(machine, (pid_t)stat.fields[CTR_STAT_PARENT]))
        return false;

    const char *uid = ctr_field(ctr_status_of(machine, pid, 0), "Uid");
    return uid && (getuid() == 0 || strtoul(uid, NULL, 10) == getuid());
}

/* A service that init started meanwhile has a cgroup of its own. */
static bool shares_cgroup(struct ctr_machine *machine, struct ctr_pool *pool, pid_t pid)
{
    const char *text = ctr_machine_read(machine, "/proc/self/cgroup"),
               *ours = text ? ctr_pool_copy(pool, text) : NULL;

    text = ctr_machine_read(machine, "/proc/%d/cgroup", pid);
    return !ours || !text || strcmp(ours, text) == 0;
}

bool ctr_survivors_exist(const struct ctr_survivors *watch, struct ctr_machine *machine,
                         pid_t command)
{
    if (watch->page)
        return poll(&(struct pollfd){watch->fd, 0, 0}, 1, 0) == 0;

    const char *load = ctr_machine_read(machine, "/proc/loadavg"),
               *field = load ? strrchr(load, ' ') : NULL;
    pid_t last = field ? (pid_t)strtol(field, NULL, 10) : command;
    if (last == command)
        return false;

    struct ctr_pool scratch = {0};
    struct ctr_stat stat = ctr_stat_of(machine, command, 0);
    ctr_pids pids = ctr_processes(&scratch);
    bool exist = false;
    CTR_EACH (pid, pids)
        exist = exist || ((*pid > command || last < command) && is_orphan(machine, *pid, &stat) &&
                          shares_cgroup(machine, &scratch, *pid));
    ctr_pool_free(&scratch);
    return exist;
}

void ctr_survivors_close(struct ctr_survivors *watch)
{
    if (!watch->page)
        return;
    munmap(watch->page, (size_t)getpagesize());
    close(watch->fd);
}
