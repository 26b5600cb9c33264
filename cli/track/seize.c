/* Tracing every thread of a running process that keeps starting more. */
#include "cli/track/tasks.h"
#include "cli/track/tracer.h"
#include "count/attach.h"
#include "count/heirs.h"

#include "base/parse.h"

static bool is_ours_or_gone(struct ctr_machine *machine, pid_t tid)
{
    const char *state = ctr_field(ctr_machine_read(machine, "/proc/%d/status", tid), "State");

    return !state || *state == 'Z' || *state == 'X' || ctr_trace_is_ours(tid);
}

/* Seizes the threads that are not ours yet. Those that ours start are ours from birth. */
static bool seize_threads(struct ctr_tasks *tasks, ctr_pids tids, struct ctr_process **process,
                          ctr_pids *seized)
{
    struct ctr_job *job = tasks->job;

    CTR_EACH (tid, tids) {
        if (ctr_tasks_find(tasks, *tid))
            continue;
        if (!ctr_trace_seize(*tid)) {
            int code = errno;

            if (is_ours_or_gone(job->session->machine, *tid))
                continue;
            return ctr_explain_trace_refusal(job->pid, code, &job->session->error);
        }
        struct ctr_task *task = ctr_tasks_add(tasks, *tid, *process, 0);
        *process = task->process;
        task->is_announced = task->meter.may_run = true;
        task->process->pid = job->pid;
        CTR_APPEND(&job->session->pool, *seized) = *tid;
        if (!ctr_task_open(tasks, task, false))
            return ctr_explain_thread_failure(job, tids.count);
    }
    return true;
}

bool ctr_tasks_seize(struct ctr_tasks *tasks)
{
    struct ctr_job *job = tasks->job;
    ctr_pids seized = {0};
    struct ctr_process *process = NULL;

    if (ctr_watch_process(job->session, job->pid) < 0)
        return false;
    for (bool has_all = false; !has_all;) {
        struct ctr_pool scratch = {0};
        ctr_pids tids = ctr_threads_of(&scratch, job->pid);

        seized.count = 0;

        bool is_well = seize_threads(tasks, tids, &process, &seized);
        ctr_await_clones(job, seized);
        has_all = ctr_has_only_threads(job->pid, tids);
        ctr_pool_free(&scratch);
        if (!is_well)
            return false;
    }
    return process || ctr_fail(&job->session->error, ESRCH, "process %d has ended", job->pid);
}
