#include "count/process.h"

#include "base/clock.h"
#include "count/attach.h"
#include "count/group.h"
#include "machine/access.h"

#include <stdlib.h>
#include <unistd.h>

#define ATTACH_TIMEOUT (10 * CTR_SECOND)
#define WAIT_STEP (CTR_MILLISECOND / 4)

enum {
    OPEN_TRIES = 16,
    PLAIN_ROUNDS = 8
};

/* A thread's handle is an array of counters, one for each plan. */
struct attaching {
    const struct ctr_process_target *target;
    size_t descriptors; /* of each thread */
    int64_t deadline;
};

static size_t descriptors_per_thread(const struct ctr_process_target *target)
{
    size_t each = 0;

    for (size_t i = 0; i < target->plan_count; i++) {
        each += target->plans[i]->member_count;
        CTR_EACH (group, target->plans[i]->groups)
            each += ctr_group_can_split(group);
    }
    return each;
}

bool ctr_explain_thread_failure(const struct ctr_process_target *target, size_t threads,
                                struct ctr_error *error)
{
    if (error->code == EMFILE)
        return ctr_explain_descriptors(threads * descriptors_per_thread(target) + 16, error);
    if ((error->code == EACCES || error->code == EPERM) && target->pid)
        return ctr_fail(error, error->code,
                        "no permission to count process %d, which is another user's or is set-id; "
                        "run as that user or as root",
                        target->pid);
    return false;
}

static int open_witness(pid_t tid, int leader)
{
    struct perf_event_attr attr = {CTR_DUMMY_EVENT, .read_format = PERF_FORMAT_GROUP, .disabled = 1,
                                   .inherit = 1};

    return ctr_perf_open(&attr, tid, -1, leader, 0);
}

/* Whether a child that was forked since the leader was opened is still alive after the wait. */
static bool has_partial_copy(pid_t tid, int leader, int64_t timeout)
{
    struct timespec pause = ctr_timespec(WAIT_STEP / 2);
    int64_t deadline = ctr_now() + timeout;
    int member = open_witness(tid, leader);
    uint64_t values[3];
    bool is_torn;

    /* A thread that has exited meanwhile may have left such a child, so assume that it has. */
    if (member < 0)
        return errno == EINVAL || ctr_says_thread_ended(&(struct ctr_error){.code = errno});
    while ((is_torn = read(leader, values, sizeof values) < 0 && errno == ECHILD) &&
           ctr_now() < deadline)
        nanosleep(&pause, NULL);
    close(member);
    return is_torn;
}

static void close_thread(struct ctr_attach *attach, void *handle)
{
    const struct attaching *self = attach->context;
    struct ctr_counters **counters = handle;

    for (size_t i = 0; i < self->target->plan_count; i++)
        ctr_counters_close(counters[i]);
    free(handle);
}

static struct ctr_counters **open_plans(struct ctr_attach *attach, pid_t tid)
{
    const struct ctr_process_target *process = ((struct attaching *)attach->context)->target;
    const struct ctr_target target = {.pid = tid,
                                      .cpu = -1,
                                      .inherits = true,
                                      .starts_at_once = true,
                                      .shared_groups = process->shared_groups};
    struct ctr_counters **counters = calloc(process->plan_count, sizeof(void *));

    if (!counters)
        ctr_out_of_memory();
    for (size_t i = 0; i < process->plan_count; i++) {
        counters[i] = ctr_counters_open(attach->machine, process->plans[i], &target, attach->error);
        if (!counters[i]) {
            close_thread(attach, counters);
            return NULL;
        }
    }
    return counters;
}

/* A member that joins a running group may not count until the group is next scheduled. */
static void reschedule(struct ctr_counters **counters, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        ctr_counters_enable(counters[i], false);
        ctr_counters_enable(counters[i], true);
    }
}

/*
 * A child forked meanwhile gets only some of the counters, and part of a group makes that group
 * unreadable. The kernel reports only the latter, so a witness group's leader is opened before all
 * the counters and its member after them.
 */
static struct ctr_counters **open_between_forks(struct ctr_attach *attach, pid_t tid)
{
    const struct attaching *self = attach->context;

    for (int tries = 0; tries < OPEN_TRIES; tries++) {
        int witness = self->descriptors > 1 ? open_witness(tid, -1) : -1;
        struct ctr_counters **counters = open_plans(attach, tid);
        bool is_torn = false;

        if (counters && witness >= 0) {
            reschedule(counters, self->target->plan_count);
            is_torn = has_partial_copy(tid, witness, tries * WAIT_STEP);
        }
        if (witness >= 0)
            close(witness);
        if (!is_torn)
            return counters;
        close_thread(attach, counters);
    }
    ctr_error_set(attach->error, EINVAL, false, "thread %d keeps forking", tid);
    return NULL;
}

static bool open_thread(struct ctr_attach *attach, struct ctr_attached_thread *thread)
{
    const struct attaching *self = attach->context;

    thread->handle = open_between_forks(attach, thread->tid);
    if (thread->handle || ctr_says_thread_ended(attach->error))
        return true;
    if (attach->error->code != EINVAL)
        return ctr_explain_thread_failure(self->target, attach->threads.count, attach->error);
    /* It started a task between two members of a group. */
    attach->needs_round = true;
    return true;
}

static bool has_run(struct ctr_attach *attach, void *handle)
{
    const struct attaching *self = attach->context;
    struct ctr_counters **counters = handle;

    for (size_t i = 0; i < self->target->plan_count; i++)
        if (counters[i]->plan->member_count)
            return ctr_counters_have_run(counters[i]);
    return false;
}

static int64_t round_timeout(struct ctr_attach *attach, unsigned round)
{
    const struct attaching *self = attach->context;

    if (round && (!self->descriptors || ctr_now() >= self->deadline))
        return -1;
    if (round < PLAIN_ROUNDS)
        return 0;
    /* 1, 2, 1, 4, 1, 2, 1, 8 ms and so on: each length gets an equal share of the time. */
    return CTR_MILLISECOND << __builtin_ctz((round - PLAIN_ROUNDS + 1) | 256);
}

bool ctr_process_attach(const struct ctr_builder *builder, const struct ctr_process_target *target,
                        ctr_counters_list *opened)
{
    struct attaching self = {target, descriptors_per_thread(target), ctr_now() + ATTACH_TIMEOUT};
    struct ctr_attach attach = {.machine = builder->catalog->machine,
                                .error = builder->error,
                                .pid = target->pid,
                                .context = &self,
                                .open = open_thread,
                                .close = close_thread,
                                .has_run = has_run,
                                .timeout = round_timeout};
    bool is_open = ctr_attach(&attach);

    CTR_EACH (thread, attach.threads) {
        struct ctr_counters **counters = thread->handle;

        for (size_t i = 0; counters && i < target->plan_count; i++)
            CTR_APPEND(builder->pool, *opened) = counters[i];
        free(thread->handle);
    }
    ctr_pool_free(&attach.pool);
    return is_open &&
           (attach.is_complete || !self.descriptors ||
            ctr_fail(builder->error, EAGAIN,
                     "process %d starts tasks too fast to attach to all of them exactly once; add "
                     "-v, which holds each at its birth",
                     target->pid));
}
