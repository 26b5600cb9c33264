/*
 * A thread that starts during the attach has inherited counters if its creator's were open by
 * then, and otherwise has none. Nothing says which, and guessing would lose it or double it. So
 * we go round again: close the counters of every thread that ran, since only those can have
 * started another, which takes the inherited copies with them. Each round is shorter than the
 * last, and the attach is done when one ends with no new thread alive. Where threads come and go
 * all the time, it is enough that all the new ones are seen to descend from counted ones.
 */
#include "count/attach.h"

#include "base/clock.h"
#include "base/parse.h"
#include "count/group.h"
#include "count/heirs.h"
#include "machine/access.h"
#include "machine/pids.h"

#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PATIENCE (10 * CTR_SECOND)
#define CLONE_CPU_TIME (CTR_MILLISECOND / 4)
#define LONGEST_WAIT (64 * CTR_MILLISECOND)

enum {
    OPEN_TRIES = 16,
    PLAIN_ROUNDS = 8
};

struct thread {
    pid_t tid;
    struct ctr_meter meter; /* zeroed while it is closed */
    bool has_run;
};

struct attach {
    struct ctr_job *job;
    struct ctr_pool pool;
    CTR_LIST(struct thread) threads; /* by ascending id */
    ctr_pids opened;                 /* in this round */
    bool needs_round;
};

int ctr_watch_process(struct ctr_session *session, pid_t pid)
{
    uint64_t leader;

    if (!session->options.command && !ctr_check_seen(pid, &session->error))
        return -1;

    const char *status = ctr_machine_read(session->machine, "/proc/%d/status", pid);

    if (ctr_field_count(status, "Tgid", &leader) && leader != (uint64_t)pid) {
        ctr_error_set(&session->error, EINVAL, true,
                      "%d is a thread of process %d; give that instead", pid, (int)leader);
        return -1;
    }
    int fd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (fd < 0)
        ctr_error_set(&session->error, errno, false,
                      errno == ESRCH ? "there is no process %d" : "cannot watch process %d: %m",
                      pid);
    else
        ctr_machine_hold(session->machine, fd);
    return fd;
}

static size_t counters_per_thread(const struct ctr_job *job)
{
    size_t each = 0;

    CTR_EACH_SET (set, job) {
        each += job->plans[set]->member_count;
        CTR_EACH (group, job->plans[set]->groups)
            each += ctr_group_can_split(group);
    }
    return each;
}

bool ctr_explain_thread_failure(struct ctr_job *job, size_t threads)
{
    struct ctr_error *error = &job->session->error;

    if (error->code == EMFILE)
        return ctr_explain_descriptors(threads * counters_per_thread(job) + 16, error);
    if ((error->code == EACCES || error->code == EPERM) && !job->argv)
        return ctr_fail(error, error->code,
                        "no permission to count process %d, which is another user's or is set-id; "
                        "run as that user or as root",
                        job->pid);
    return false;
}

static bool is_busy(struct ctr_job *job, pid_t tid)
{
    const char *stat =
                   ctr_machine_read(job->session->machine, "/proc/%d/task/%d/stat", job->pid, tid),
               *end = stat ? strrchr(stat, ')') : NULL;

    return end && (strncmp(end, ") R", 3) == 0 || strncmp(end, ") D", 3) == 0);
}

static long time_run(struct ctr_job *job, pid_t tid)
{
    return ctr_machine_number(job->session->machine, 0, "/proc/%d/task/%d/schedstat", job->pid,
                              tid);
}

void ctr_await_clones(struct ctr_job *job, ctr_pids tids)
{
    struct timespec pause = ctr_timespec(CLONE_CPU_TIME / 2);
    int64_t deadline = ctr_now() + 4 * LONGEST_WAIT;

    CTR_EACH (tid, tids) {
        if (ctr_now() >= deadline || !is_busy(job, *tid))
            continue;

        long enough = time_run(job, *tid) + CLONE_CPU_TIME;
        do
            nanosleep(&pause, NULL);
        while (is_busy(job, *tid) && time_run(job, *tid) < enough && ctr_now() < deadline);
    }
}

static int compare_threads(const void *a, const void *b)
{
    return ((const struct thread *)a)->tid - ((const struct thread *)b)->tid;
}

static struct thread *find(const struct attach *attach, size_t among, pid_t tid)
{
    return among ? bsearch(&(struct thread){.tid = tid}, attach->threads.items, among,
                           sizeof(struct thread), compare_threads)
                 : NULL;
}

static int open_witness(pid_t tid, int leader)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_DUMMY,
                                   .read_format = PERF_FORMAT_GROUP,
                                   .disabled = 1,
                                   .inherit = 1,
                                   .exclude_kernel = 1};

    return ctr_perf_open(&attr, tid, -1, leader, 0);
}

/* Whether a task that was born since the leader was opened outlasts our patience. */
static bool has_heir(pid_t tid, int leader, int64_t patience)
{
    struct timespec pause = ctr_timespec(CLONE_CPU_TIME / 2);
    int64_t deadline = ctr_now() + patience;
    int member = open_witness(tid, leader);
    uint64_t values[3];
    bool is_torn;

    /* A thread that has ended meanwhile may have left one, and cannot be asked. */
    if (member < 0)
        return errno == EINVAL || ctr_says_thread_ended(&(struct ctr_error){.code = errno});
    while ((is_torn = read(leader, values, sizeof values) < 0 && errno == ECHILD) &&
           ctr_now() < deadline)
        nanosleep(&pause, NULL);
    close(member);
    return is_torn;
}

/* A member that joins a running group may not count until the group is next scheduled. */
static void reschedule(const struct ctr_job *job, const struct ctr_meter *meter)
{
    CTR_EACH_SET (set, job) {
        ctr_counters_enable(meter->counters[set], false);
        ctr_counters_enable(meter->counters[set], true);
    }
}

/*
 * A child forked meanwhile gets only some of the counters, and part of a group makes that group
 * unreadable. The kernel tells of that alone, so a witness group is opened round all the others.
 */
static bool open_thread(struct ctr_job *job, struct thread *thread)
{
    const struct ctr_target target = {
        .pid = thread->tid, .cpu = -1, .inherits = true, .starts_at_once = true};

    for (int tries = 0; tries < OPEN_TRIES; tries++) {
        int witness = counters_per_thread(job) > 1 ? open_witness(thread->tid, -1) : -1;
        bool is_open = ctr_meter_open(job, &thread->meter, &target, 0);

        if (is_open && witness >= 0)
            reschedule(job, &thread->meter);

        bool is_torn =
            is_open && witness >= 0 && has_heir(thread->tid, witness, tries * CLONE_CPU_TIME);

        if (witness >= 0)
            close(witness);
        if (is_open && !is_torn)
            return true;
        ctr_meter_close(job, &thread->meter);
        if (!is_open)
            return false;
    }
    return ctr_fail(&job->session->error, EINVAL, "thread %d keeps forking", thread->tid);
}

/* Opens those that are closed and have run, or those that have not. */
static bool open_threads(struct attach *attach, bool has_run)
{
    CTR_EACH (thread, attach->threads) {
        struct ctr_job *job = attach->job;

        if (thread->meter.counters || thread->has_run != has_run)
            continue;
        CTR_APPEND(&attach->pool, attach->opened) = thread->tid;
        if (open_thread(job, thread))
            continue;
        /* EINVAL: it started a task between two members of a group. */
        if (!ctr_says_thread_ended(&job->session->error) && job->session->error.code != EINVAL)
            return ctr_explain_thread_failure(job, attach->threads.count);
        attach->needs_round |= job->session->error.code == EINVAL;
    }
    return true;
}

/* Adds the threads that are new, and forgets those that ended before they could be opened. */
static void list_threads(struct attach *attach)
{
    struct ctr_pool scratch = {0};
    ctr_pids tids = ctr_threads_of(&scratch, attach->job->pid);
    size_t known = 0;

    CTR_EACH (thread, attach->threads)
        if (thread->meter.counters || ctr_thread_exists(attach->job->pid, thread->tid))
            attach->threads.items[known++] = *thread;
    attach->threads.count = known;
    CTR_EACH (tid, tids)
        if (!find(attach, known, *tid))
            CTR_APPEND(&attach->pool, attach->threads) = (struct thread){.tid = *tid};
    if (attach->threads.count > known)
        qsort(attach->threads.items, attach->threads.count, sizeof(struct thread), compare_threads);
    ctr_pool_free(&scratch);
}

/* Whether it has been on a CPU since its first counter was opened. */
static bool has_run(const struct ctr_job *job, const struct thread *thread)
{
    CTR_EACH_SET (set, job)
        if (thread->meter.counters[set]->plan->member_count)
            return ctr_counters_have_run(thread->meter.counters[set]);
    return false;
}

static void close_those_that_ran(struct attach *attach)
{
    CTR_EACH (thread, attach->threads) {
        if (!thread->meter.counters || !has_run(attach->job, thread))
            continue;
        thread->has_run = true;
        ctr_meter_close(attach->job, &thread->meter);
    }
}

/* With patience, it also waits for threads that started meanwhile to end. */
static bool is_every_thread_counted(const struct attach *attach, int64_t patience)
{
    const struct ctr_job *job = attach->job;
    struct ctr_pool scratch = {0};
    ctr_pids tids = {0}, creators = {0};

    CTR_EACH (thread, attach->threads) {
        CTR_APPEND(&scratch, tids) = thread->tid;
        if (patience && thread->meter.counters && (thread->has_run || has_run(job, thread)))
            CTR_APPEND(&scratch, creators) = thread->tid;
    }

    bool is_counted = ctr_has_only_threads(job->pid, tids) ||
                      (patience && ctr_comes_to_have_only_heirs(job->session->machine, job->pid,
                                                                tids, creators, patience));
    ctr_pool_free(&scratch);
    return is_counted;
}

/* 1, 2, 1, 4, 1, 2, 1, 8 milliseconds and so on: each length gets an equal share of the time. */
static int64_t patience_in(unsigned round)
{
    return CTR_MILLISECOND << __builtin_ctz((round + 1) | 256);
}

static bool settle(struct attach *attach)
{
    int64_t deadline = ctr_now() + PATIENCE;

    list_threads(attach);
    for (unsigned round = 0; ctr_now() < deadline; round++) {
        int64_t patience = round < PLAIN_ROUNDS ? 0 : patience_in(round - PLAIN_ROUNDS);

        attach->needs_round = false;
        attach->opened.count = 0;
        if (!open_threads(attach, false) || !open_threads(attach, true))
            return false;
        ctr_await_clones(attach->job, attach->opened);
        if (!counters_per_thread(attach->job) ||
            (!attach->needs_round && is_every_thread_counted(attach, patience)))
            return true;
        /* Only a thread listed before the last closing is sure to have no inherited counters. */
        list_threads(attach);
        close_those_that_ran(attach);
    }
    return ctr_fail(&attach->job->session->error, EAGAIN,
                    "process %d starts tasks too fast to attach to all of them exactly once; add "
                    "-v, which holds each at its birth",
                    attach->job->pid);
}

bool ctr_attach(struct ctr_job *job, ctr_meters *meters)
{
    struct attach attach = {.job = job};
    bool is_settled = settle(&attach);

    CTR_EACH (thread, attach.threads)
        if (thread->meter.counters)
            CTR_APPEND(&job->session->pool, *meters) = thread->meter;
    ctr_pool_free(&attach.pool);
    return is_settled && (meters->count ||
                          ctr_fail(&job->session->error, ESRCH, "process %d has ended", job->pid));
}
