/* Tracing every thread of a running process that keeps starting more. */
#include "cli/track/tracer.h"
#include "count/attach.h"
#include "cputrack/tasks.h"

static bool is_ours_or_gone(struct ctr_machine *machine, pid_t tid)
{
    char state = ctr_state_of(machine, tid);

    return !state || state == 'Z' || state == 'X' || ctr_trace_is_ours(tid);
}

struct seizure {
    struct ctr_tasks *tasks;
    struct ctr_process *process;
};

/* Threads that a seized thread starts are traced from their start. */
static bool seize_thread(struct ctr_attach *attach, struct ctr_attached_thread *thread)
{
    struct seizure *seizure = attach->context;
    struct ctr_tasks *tasks = seizure->tasks;

    if (ctr_tasks_find(tasks, thread->tid))
        return true;
    if (!ctr_trace_seize(thread->tid)) {
        int code = errno;

        return is_ours_or_gone(attach->machine, thread->tid) ||
               ctr_explain_trace_refusal(attach->pid, code, attach->error);
    }

    struct ctr_task *task = thread->handle = ctr_tasks_add(tasks, thread->tid, seizure->process, 0);
    seizure->process = task->process;
    task->is_announced = task->counters.may_run = true;
    task->process->pid = attach->pid;
    return ctr_task_open(tasks, task, false) ||
           ctr_task_counters_explain_failure(tasks->job, attach->threads.count);
}

bool ctr_tasks_seize(struct ctr_tasks *tasks)
{
    struct ctr_attach attach = {.machine = tasks->job->session->machine,
                                .error = &tasks->job->session->error,
                                .pid = tasks->job->pid,
                                .context = &(struct seizure){tasks},
                                .open = seize_thread};
    bool is_seized =
        ctr_watch_process(attach.machine, attach.pid, attach.error) >= 0 && ctr_attach(&attach);

    ctr_pool_free(&attach.pool);
    return is_seized;
}
