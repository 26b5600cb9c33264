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

    *tasks = (struct ctr_tasks){.job = job, .clock_fd = -1, .inherits = can_inherit(job)};
    tasks->scratch = ctr_tally_new(job, &tasks->pool);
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
        CTR_APPEND(&tasks->pool, tasks->listed) = *(struct ctr_task *const *)node;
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
        struct ctr_pool pool = {0};

        process = CTR_NEW(&pool, struct ctr_process, 1);
        *process = (struct ctr_process){.pid = tid,
                                        .order = tasks->births++,
                                        .parent_order = CTR_NONE,
                                        .born_at = now,
                                        .pool = pool};
        process->ended = ctr_tally_new(tasks->job, &process->pool);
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
    tasks->retired = task->counters;
    free(task);
    if (!--process->threads)
        ctr_pool_free(&process->pool);
}

void ctr_tasks_free(struct ctr_tasks *tasks)
{
    ctr_tasks_list(tasks);
    CTR_EACH (task, tasks->listed)
        ctr_tasks_drop(tasks, *task);
    ctr_tasks_tidy(tasks);
    ctr_pool_free(&tasks->pool);
    if (tasks->clock_fd >= 0)
        close(tasks->clock_fd);
}
