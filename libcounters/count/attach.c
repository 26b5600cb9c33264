/*
 * A thread that starts during the attach inherits from its creator if that was attached by then.
 * Nothing says whether it was, and a guess would lose the thread or double it. So we go round
 * again: close every thread that ran, since only those can have started another, which takes the
 * inherited copies with them. Each round is shorter than the last, and the attach is done when one
 * ends with no new thread alive. Where threads come and go all the time, it is enough that all the
 * new ones are seen to descend from attached ones.
 */
#include "count/attach.h"

#include "base/clock.h"
#include "base/parse.h"
#include "count/inherit_check.h"
#include "machine/process.h"

#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CLONE_CPU_TIME (CTR_MILLISECOND / 4)
#define CLONE_TIMEOUT (256 * CTR_MILLISECOND)

int ctr_pidfd_open(struct ctr_machine *machine, pid_t pid, struct ctr_error *error)
{
    int fd = (int)syscall(SYS_pidfd_open, pid, 0);

    if (fd < 0)
        ctr_error_set(error, errno, false,
                      errno == ESRCH ? "there is no process %d" : "cannot watch process %d: %m",
                      pid);
    else
        ctr_machine_hold(machine, fd);
    return fd;
}

int ctr_watch_process(struct ctr_machine *machine, pid_t pid, struct ctr_error *error)
{
    uint64_t leader;

    if (!ctr_check_seen(pid, error))
        return -1;
    if (ctr_field_count(ctr_status_of(machine, pid, 0), "Tgid", &leader) &&
        leader != (uint64_t)pid) {
        ctr_error_set(error, EINVAL, true, "%d is a thread of process %d; give that instead", pid,
                      (int)leader);
        return -1;
    }
    return ctr_pidfd_open(machine, pid, error);
}

static bool is_busy(const struct ctr_attach *attach, pid_t tid)
{
    char state = ctr_stat_of(attach->machine, attach->pid, tid).state;

    return state == 'R' || state == 'D';
}

/*
 * A clone that was under way when its thread was attached gives a thread that inherits nothing and
 * is not listed yet. So wait until each of these threads has slept or has run past a clone.
 */
static void await_clones(const struct ctr_attach *attach, ctr_pids tids)
{
    struct timespec pause = ctr_timespec(CLONE_CPU_TIME / 2);
    int64_t deadline = ctr_now() + CLONE_TIMEOUT;

    CTR_EACH (tid, tids) {
        if (ctr_now() >= deadline || !is_busy(attach, *tid))
            continue;

        int64_t enough = ctr_run_time_of(attach->machine, attach->pid, *tid, 0) + CLONE_CPU_TIME;
        do
            nanosleep(&pause, NULL);
        while (is_busy(attach, *tid) &&
               ctr_run_time_of(attach->machine, attach->pid, *tid, 0) < enough &&
               ctr_now() < deadline);
    }
}

static int compare_threads(const void *a, const void *b)
{
    const struct ctr_attached_thread *first = a, *second = b;

    return first->tid - second->tid;
}

/* Adds the threads that are new, and forgets those that ended before they could be opened. */
static void list_threads(struct ctr_attach *attach)
{
    struct ctr_pool scratch = {0};
    ctr_pids tids = ctr_threads_of(&scratch, attach->pid);
    size_t known = 0, size = sizeof *attach->threads.items;

    CTR_EACH (thread, attach->threads)
        if (thread->handle || ctr_thread_exists(attach->pid, thread->tid))
            attach->threads.items[known++] = *thread;
    attach->threads.count = known;
    CTR_EACH (tid, tids) {
        const struct ctr_attached_thread thread = {.tid = *tid};

        if (!known || !bsearch(&thread, attach->threads.items, known, size, compare_threads))
            CTR_APPEND(&attach->pool, attach->threads) = thread;
    }
    if (attach->threads.count > known)
        qsort(attach->threads.items, attach->threads.count, size, compare_threads);
    ctr_pool_free(&scratch);
}

/* Opens the closed threads that have run, or those that have not. */
static bool open_threads(struct ctr_attach *attach, bool has_run, ctr_pids *opened)
{
    for (size_t i = 0, count = attach->threads.count; i < count; i++) {
        struct ctr_attached_thread *thread =
            &attach->threads.items[attach->opens_newest_first ? count - 1 - i : i];

        if (thread->handle || thread->has_run != has_run)
            continue;
        if (!attach->open(attach, thread))
            return false;
        if (thread->handle)
            CTR_APPEND(&attach->pool, *opened) = thread->tid;
    }
    return true;
}

static void close_those_that_ran(struct ctr_attach *attach)
{
    CTR_EACH (thread, attach->threads) {
        if (!thread->handle || !attach->has_run(attach, thread->handle))
            continue;
        attach->close(attach, thread->handle);
        thread->handle = NULL;
        thread->has_run = true;
    }
}

static bool has_every_thread(struct ctr_attach *attach, int64_t timeout)
{
    struct ctr_pool scratch = {0};
    ctr_pids tids = {0}, creators = {0};

    CTR_EACH (thread, attach->threads) {
        CTR_APPEND(&scratch, tids) = thread->tid;
        if (timeout && thread->handle &&
            (thread->has_run || attach->has_run(attach, thread->handle)))
            CTR_APPEND(&scratch, creators) = thread->tid;
    }

    bool has_all = ctr_has_only_threads(attach->pid, tids) ||
                   (timeout && ctr_await_full_inheritance(attach->machine, attach->pid, tids,
                                                          creators, timeout));
    ctr_pool_free(&scratch);
    return has_all;
}

bool ctr_attach(struct ctr_attach *attach)
{
    ctr_pids opened = {0};

    for (unsigned round = 0; !attach->is_complete; round++) {
        int64_t timeout = attach->timeout ? attach->timeout(attach, round) : 0;

        if (timeout < 0)
            break;
        /* Only a thread listed before the last closing is sure to have no inherited copy. */
        list_threads(attach);
        if (attach->close)
            close_those_that_ran(attach);
        attach->needs_round = false;
        opened.count = 0;
        if (!open_threads(attach, false, &opened) || !open_threads(attach, true, &opened))
            return false;
        await_clones(attach, opened);
        attach->is_complete = !attach->needs_round && has_every_thread(attach, timeout);
    }
    CTR_EACH (thread, attach->threads)
        if (thread->handle)
            return true;
    /* When it gave up, the last open may only have been put off. */
    return attach->needs_round ||
           ctr_fail(attach->error, ESRCH, "process %d has ended", attach->pid);
}
