#include "cputrack/follower.h"

#include "base/clock.h"
#include "base/parse.h"
#include "cputrack/untraced.h"
#include "machine/process.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

/* After this many events in a row, the loop gets its turn to tick. */
enum {
    EVENTS_AT_ONCE = 16
};
enum {
    MANY_TASKS = 256,
    SWEEP_BACKOFF = 10,
    DRAIN_MILLISECONDS = 50
};

#define LINGER (30 * CTR_MICROSECOND)
/* A creator that is killed in its clone never announces the child. */
#define LONGEST_HOLD CTR_SECOND

static bool serve(struct ctr_follower *follower, pid_t tid);

static bool is_thread_of(pid_t pid, pid_t tid)
{
    return syscall(SYS_tgkill, pid, tid, 0) == 0 || errno == EPERM;
}

static struct ctr_process *process_of(struct ctr_follower *follower, pid_t tid)
{
    uint64_t pid = (uint64_t)follower->last_parent;

    if (!is_thread_of(follower->last_parent, tid) &&
        (is_thread_of(tid, tid) ||
         !ctr_field_count(ctr_status_of(follower->job->session->machine, tid, 0), "Tgid", &pid)))
        return NULL;

    const struct ctr_task *leader = ctr_tasks_find(&follower->tasks, (pid_t)pid);
    if (leader)
        return leader->process;
    /* A process that we attached to may have lost its first thread already. */
    ctr_tasks_list(&follower->tasks);
    CTR_EACH (task, follower->tasks.listed)
        if ((*task)->process->pid == (pid_t)pid)
            return (*task)->process;
    return NULL;
}

/* A new task's first stop and its parent's clone event come in either order. */
static struct ctr_task *find_or_add(struct ctr_follower *follower, pid_t tid, int64_t now)
{
    struct ctr_task *task = ctr_tasks_find(&follower->tasks, tid);

    if (task && task->is_untraced)
        ctr_task_finished(&follower->tasks, task, 0, now); /* its id is in use again */
    else if (task)
        return task;
    return ctr_tasks_add(&follower->tasks, tid, process_of(follower, tid), now);
}

static void start_task(struct ctr_follower *follower, struct ctr_task *task, int64_t now)
{
    task->taken.figures[CTR_SWITCHES] = 1; /* its first stop */
    /* No counter saw its run time up to this stop, unless it inherited its creator's. */
    if (follower->tasks.clock_fd >= 0 && !task->first_stop.tid)
        follower->tasks.counted +=
            ctr_run_time_of(follower->job->session->machine, task->process->pid, task->tid, 0);
    ctr_task_open(&follower->tasks, task, false);
    ctr_task_counters_enable(follower->job, &task->counters);
    ctr_task_started(&follower->tasks, task, task->tid != task->process->pid, now);
}

void ctr_follower_release_held(struct ctr_follower *follower, int64_t before)
{
    size_t kept = 0;

    CTR_EACH (tid, follower->held) {
        struct ctr_task *task = ctr_tasks_find(&follower->tasks, *tid);

        if (!task || !task->first_stop.tid)
            continue;
        if (!task->is_announced && task->born_at >= before) {
            follower->held.items[kept++] = *tid;
            continue;
        }
        start_task(follower, task, ctr_now());
        ctr_trace_resume(&task->first_stop, false);
        task->first_stop.tid = 0;
    }
    follower->held.count = kept;
}

/* Waits a moment, so that it is known whether the creator's counters have seen that stop. */
static struct ctr_task *await_first_stop(struct ctr_follower *follower, pid_t tid, int64_t now)
{
    struct ctr_task *child;

    while ((child = ctr_tasks_find(&follower->tasks, tid)) && !child->first_stop.tid &&
           !child->counters.sets && ctr_now() < now + CTR_MILLISECOND)
        if (!serve(follower, tid))
            sched_yield();
    return child;
}

static void on_clone(struct ctr_follower *follower, struct ctr_task *parent, pid_t tid, int64_t now)
{
    struct ctr_tasks *tasks = &follower->tasks;

    follower->last_parent = parent->process->pid;
    follower->last_creator = parent->tid;
    follower->last_born = tid;

    struct ctr_task *child = ctr_trace_is_ours(tid) ? find_or_add(follower, tid, now) : NULL;
    if (child && child->process != parent->process && !child->process->parent)
        ctr_task_forked(tasks, parent, child->process, now);
    if (!tasks->inherits)
        return;
    ctr_untraced_cloned(tasks, parent, tid, now);
    child = await_first_stop(follower, tid, now);
    ctr_task_renew(tasks, parent, false);
    if (!child)
        return;
    parent->counters.untaken_switches += child->first_stop.tid && !follower->job->needs_usage;
    child->is_announced = true;
    ctr_follower_release_held(follower, 0);
}

/* False if it is held. */
static bool on_first_stop(struct ctr_follower *follower, struct ctr_task *task,
                          const struct ctr_trace_event *event, int64_t now)
{
    if (task->is_announced || !follower->tasks.inherits) {
        start_task(follower, task, now);
        return true;
    }
    ctr_trace_hold(task->tid);
    task->first_stop = *event;
    CTR_APPEND(&follower->job->session->pool, follower->held) = task->tid;
    return false;
}

/* A thread that execs takes over the leader's id, and the leader vanishes without an event. */
static struct ctr_task *on_exec(struct ctr_follower *follower, struct ctr_task *leader,
                                pid_t former, int64_t now)
{
    struct ctr_task *task = ctr_tasks_find(&follower->tasks, former);

    if (task && task != leader) {
        pid_t pid = leader->tid;

        leader->has_lost_id = true;
        ctr_task_finished(&follower->tasks, leader, 0, now);
        ctr_tasks_renumber(&follower->tasks, task, pid);
    }
    task = task ? task : leader;
    if (follower->awaits_exec) {
        ctr_command_listen(&follower->job->command);
        task->taken = ctr_usage_from_rusage(&follower->job->command.before_exec.usage);
        task->counters.untaken_switches = 0;
        task->earlier_wait = follower->job->command.before_exec.wait;
        task->process->earlier = task->taken;
    } else {
        ctr_untraced_adopt(&follower->tasks, task, now);
    }
    ctr_task_execed(&follower->tasks, task, follower->awaits_exec, now);
    ctr_harms_check_program(follower->job, &follower->programs, task->tid, true);
    follower->awaits_exec = false;
    return task;
}

/* False if the task is to stay in its stop. */
static bool on_stop(struct ctr_follower *follower, const struct ctr_trace_event *event)
{
    int64_t now = ctr_now();
    struct ctr_task *task = find_or_add(follower, event->tid, now);

    follower->job->own_switches += event->kind != CTR_TRACE_STOPPED;
    if (!task->counters.sets && event->kind != CTR_TRACE_EXECED)
        return on_first_stop(follower, task, event, now);
    if (event->kind == CTR_TRACE_CLONED)
        on_clone(follower, task, event->other, now);
    if (event->kind == CTR_TRACE_EXECED)
        task = on_exec(follower, task, event->other, now);
    if (event->kind == CTR_TRACE_STOPPED)
        follower->has_stopped |= event->tid == follower->job->pid;
    else
        task->counters.untaken_switches++;
    return true;
}

static void on_end(struct ctr_follower *follower, const struct ctr_trace_event *event)
{
    struct ctr_job *job = follower->job;
    int64_t now = ctr_now();

    ctr_untraced_retire(&follower->tasks, now);

    struct ctr_task *task = ctr_tasks_find(&follower->tasks, event->tid);
    if (task)
        ctr_untraced_ended(&follower->tasks, task, now);
    if (task && follower->awaits_exec)
        ctr_tasks_drop(&follower->tasks, task); /* it never became the command */
    else if (task)
        ctr_task_finished(&follower->tasks, task, event->status, now);
    follower->has_ended |= event->tid == job->pid || (!job->argv && !follower->tasks.count);
}

/* False if there is no ptrace event from the task, or with 0 from any. */
static bool serve(struct ctr_follower *follower, pid_t tid)
{
    struct ctr_job *job = follower->job;
    struct ctr_trace_event event;

    if (!ctr_trace_next(tid, &event))
        return false;
    if (event.kind == CTR_TRACE_ENDED)
        on_end(follower, &event);
    else if (!follower->is_finished && !on_stop(follower, &event))
        return true;
    if (event.kind == CTR_TRACE_PAUSED && event.signal)
        ctr_harms_check_signal(job, event.tid, event.signal);
    if (event.kind == CTR_TRACE_ENDED && event.tid == job->pid && job->argv)
        ctr_job_reap(job);
    else
        ctr_trace_resume(&event, follower->is_finished);
    if (event.kind == CTR_TRACE_PAUSED || event.kind == CTR_TRACE_CLONED || follower->is_finished)
        ctr_tasks_tidy(&follower->tasks);
    return true;
}

void ctr_follower_serve_for(struct ctr_follower *follower, int64_t duration)
{
    struct timespec pause = ctr_timespec(CTR_MILLISECOND);

    for (int64_t until = ctr_now() + duration; ctr_trace_is_ours(0) && ctr_now() < until;)
        if (!serve(follower, 0))
            nanosleep(&pause, NULL);
}

static sigset_t job_control_signals(void)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGTSTP);
    sigaddset(&signals, SIGTTIN);
    sigaddset(&signals, SIGTTOU);
    return signals;
}

/*
 * Ctrl-Z is sent to us as well, but a stopped tracer would keep it from the command. So it is
 * held back until the command has stopped and its children have had time to.
 */
static void stop_with_command(struct ctr_follower *follower)
{
    sigset_t signals = job_control_signals(), pending;

    if (follower->has_stopped && !follower->is_finished)
        ctr_signals_suspend_with(follower->job->pid);
    follower->has_stopped = false;
    sigpending(&pending);
    if (!sigismember(&pending, SIGTSTP) && !sigismember(&pending, SIGTTIN) &&
        !sigismember(&pending, SIGTTOU))
        return;
    ctr_follower_serve_for(follower, DRAIN_MILLISECONDS * CTR_MILLISECOND);
    sigprocmask(SIG_UNBLOCK, &signals, NULL);
    sigprocmask(SIG_BLOCK, &signals, NULL);
}

/* Polls each task once, in linear time. A sweep that finds no burst of events puts off the next. */
static void serve_each(struct ctr_follower *follower)
{
    struct ctr_pool scratch = {0};
    ctr_pids tids = {0};
    int64_t started = ctr_now();
    size_t served = 0;

    if (started < follower->serve_each_at)
        return;
    ctr_tasks_list(&follower->tasks);
    CTR_EACH (task, follower->tasks.listed)
        CTR_APPEND(&scratch, tids) = (*task)->tid;
    CTR_EACH (tid, tids)
        served += serve(follower, *tid);
    if (served < EVENTS_AT_ONCE)
        follower->serve_each_at = started + SWEEP_BACKOFF * (ctr_now() - started);
    ctr_pool_free(&scratch);
}

static bool serve_last_birth(struct ctr_follower *follower)
{
    return serve(follower, follower->last_born) || serve(follower, follower->last_creator);
}

/*
 * Signals merge, so only asking for any task finds every event. That walks all tasks in the
 * kernel, each time, so with thousands it is rate-limited, and a burst is served task by task.
 */
static void sweep(struct ctr_follower *follower)
{
    bool has_many = follower->tasks.count > MANY_TASKS;

    follower->attend_at = follower->sweep_at;
    if (has_many && ctr_now() < follower->sweep_at)
        return;
    for (int served = 0; served < EVENTS_AT_ONCE; served++) {
        if (has_many && serve_last_birth(follower))
            continue;

        int64_t started = ctr_now();
        if (!serve(follower, 0)) {
            follower->attend_at = 0;
            follower->sweep_at = started + SWEEP_BACKOFF * (ctr_now() - started);
            return;
        }
    }
    if (has_many)
        serve_each(follower);
    follower->attend_at = follower->sweep_at = ctr_now();
}

/* Events come in bursts, and a short spin costs a stopped task less than our wake-up would. */
static void linger(struct ctr_follower *follower)
{
    int64_t now = ctr_now(), last_event = now, latest = now + CTR_MILLISECOND;

    for (; now < last_event + LINGER && now < latest; now = ctr_now()) {
        if (follower->has_ended || follower->has_stopped || follower->tasks.count > MANY_TASKS)
            return;
        if (serve(follower, 0))
            last_event = ctr_now();
        else
            sched_yield();
    }
}

bool ctr_follower_attend(void *self, pid_t child, bool *has_ended)
{
    struct ctr_follower *follower = self;

    if (child && follower->tasks.count > MANY_TASKS) {
        serve(follower, child);
        serve(follower, follower->last_creator);
        serve(follower, follower->last_born);
    }
    sweep(follower);
    linger(follower);
    if (follower->held.count)
        ctr_follower_release_held(follower, ctr_now() - LONGEST_HOLD);
    if (follower->held.count && !follower->attend_at)
        follower->attend_at = ctr_now() + LONGEST_HOLD;
    /* Once counting is over, each task is detached at its next stop. */
    if ((follower->has_stopped || follower->is_finished) && follower->job->argv)
        stop_with_command(follower);
    *has_ended = follower->has_ended;
    return true;
}

bool ctr_follower_seize_command(struct ctr_follower *follower)
{
    struct ctr_job *job = follower->job;
    sigset_t signals = job_control_signals();

    if (!ctr_harms_check(job, &follower->programs))
        return false;
    follower->awaits_exec = true;
    sigprocmask(SIG_BLOCK, &signals, NULL);
    if (!ctr_trace_seize(job->pid))
        return ctr_explain_trace_refusal(job->pid, errno, &job->session->error);
    ctr_untraced_watch(&follower->tasks);
    return ctr_task_open(&follower->tasks, ctr_tasks_add(&follower->tasks, job->pid, NULL, 0),
                         true) ||
           ctr_task_counters_explain_failure(job, 1);
}
