#include "cputrack/tasks.h"

#include "count/topdown.h"

#include <search.h>
#include <stdlib.h>
#include <unistd.h>

static int compare_tasks(const void *a, const void *b)
{
    return ((const struct ctr_task *)a)->tid - ((const struct ctr_task *)b)->tid;
}

static void *allocated(void *memory)
{
    if (!memory)
        ctr_out_of_memory();
    return memory;
}

/* Top-down metrics are kept sound by a timer, which inherited counters cannot have. */
static bool can_inherit(const struct ctr_job *job)
{
    bool has_counters = false;

    CTR_EACH_SET (set, job) {
        CTR_EACH (group, job->plans[set]->groups) {
            if (ctr_has_topdown_metrics(group))
                return false;
            has_counters = true;
        }
    }
    return has_counters;
}

void ctr_tasks_init(struct ctr_tasks *tasks, struct ctr_job *job)
{
    const struct ctr_display *display = &job->session->options.display;

    *tasks = (struct ctr_tasks){
        .job = job, .clock_fd = -1, .inherits = can_inherit(job), .scratch = ctr_tally_new(job)};
    tasks->describes_processes = display->with_summary || ctr_session_shows_metadata(job->session);
    tasks->needs_names = display->with_names || tasks->describes_processes;
}

struct ctr_task *ctr_tasks_find(const struct ctr_tasks *tasks, pid_t tid)
{
    struct ctr_task *const *found = tfind(&tid, &tasks->tree, compare_tasks);

    return found ? *found : NULL;
}

static void list_task(const void *node, VISIT visit, void *context)
{
    struct ctr_tasks *tasks = context;

    if (visit == postorder || visit == leaf)
        CTR_APPEND(&tasks->job->session->pool, tasks->listed) = *(struct ctr_task *const *)node;
}

void ctr_tasks_list(struct ctr_tasks *tasks)
{
    tasks->listed.count = 0;
    twalk_r(tasks->tree, list_task, tasks);
}

struct ctr_task *ctr_tasks_add(struct ctr_tasks *tasks, pid_t tid, struct ctr_process *process,
                               int64_t now)
{
    struct ctr_task *task = allocated(calloc(1, sizeof *task));

    if (!process) {
        process = allocated(malloc(sizeof *process));
        *process = (struct ctr_process){.pid = tid,
                                        .order = tasks->births++,
                                        .parent_order = CTR_NONE,
                                        .born_at = now,
                                        .ended = ctr_tally_new(tasks->job)};
        CTR_EACH_SET (set, tasks->job)
            process->ended.spans[set] = -ctr_job_turn_time(tasks->job, set, now);
    }
    process->threads++;
    tasks->starts++;
    task->searched_gaps = tasks->id_gaps;
    task->tid = tid;
    task->process = process;
    task->born_at = now;
    allocated(tsearch(task, &tasks->tree, compare_tasks));
    if (++tasks->count > tasks->most)
        tasks->most = tasks->count;
    return task;
}

void ctr_tasks_renumber(struct ctr_tasks *tasks, struct ctr_task *task, pid_t tid)
{
    tdelete(task, &tasks->tree, compare_tasks);
    task->tid = tid;
    allocated(tsearch(task, &tasks->tree, compare_tasks));
}

void ctr_tasks_tidy(struct ctr_tasks *tasks)
{
    ctr_task_counters_close(tasks->job, &tasks->retired);
}

void ctr_tasks_drop(struct ctr_tasks *tasks, struct ctr_task *task)
{
    struct ctr_process *process = task->process;

    tdelete(task, &tasks->tree, compare_tasks);
    tasks->count--;
    tasks->untraced -= task->is_untraced;
    ctr_tasks_tidy(tasks);
    tasks->retired = task->task_counters;
    free(task);
    if (--process->threads)
        return;
    free(process->ended.counts);
    free(process->pooled.readings);
    free(process->args);
    free(process);
}

void ctr_tasks_free(struct ctr_tasks *tasks)
{
    ctr_tasks_list(tasks);
    CTR_EACH (task, tasks->listed)
        ctr_tasks_drop(tasks, *task);
    ctr_tasks_tidy(tasks);
    free(tasks->scratch.counts);
    free(tasks->pooled.readings);
    if (tasks->clock_fd >= 0)
        close(tasks->clock_fd);
}
