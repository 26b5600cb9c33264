#include "cputrack/untraced.h"

#include "base/clock.h"
#include "cli/track/tracer.h"
#include "count/inherit_check.h"
#include "machine/access.h"
#include "machine/process.h"

#include <unistd.h>

/* Among more threads than this, a search at each clone would cost too much. */
enum {
    MANY_THREADS = 512
};

struct search {
    struct ctr_tasks *tasks;
    int64_t now;
    struct ctr_pool pool;
    CTR_LIST(struct ctr_task *) found;
};

static void search_process(struct search *search, struct ctr_process *process);

/* With no process, it is a child. Those from before an attach are not counted. */
static void consider(struct search *search, pid_t tid, struct ctr_process *process,
                     const struct ctr_process *parent)
{
    struct ctr_tasks *tasks = search->tasks;

    if (ctr_tasks_find(tasks, tid) || ctr_trace_is_ours(tid))
        return;

    struct ctr_stat stat = ctr_stat_of(tasks->job->session->machine, tid, tid);
    if (!stat.fields[CTR_STAT_MAPPED_BYTES] ||
        (!process && stat.fields[CTR_STAT_START_TIME] <= tasks->attached_at))
        return;

    struct ctr_task *task = ctr_tasks_add(tasks, tid, process, search->now);
    task->is_untraced = true;
    tasks->untraced++;
    CTR_APPEND(&search->pool, search->found) = task;
    if (process)
        return;
    task->process->parent = parent->pid;
    task->process->parent_order = parent->order;
    search_process(search, task->process);
}

static void search_children(struct search *search, const struct ctr_process *process, pid_t tid)
{
    ctr_pids children = {0};

    ctr_add_children(search->tasks->job->session->machine, &search->pool, process->pid, tid,
                     &children);
    CTR_EACH (child, children)
        consider(search, *child, NULL, process);
}

static void search_process(struct search *search, struct ctr_process *process)
{
    ctr_pids tids = ctr_threads_of(&search->pool, process->pid);

    CTR_EACH (tid, tids) {
        consider(search, *tid, process, NULL);
        search_children(search, process, *tid);
    }
}

static bool is_running(const struct ctr_tasks *tasks, const struct ctr_task *task)
{
    return ctr_state_of(tasks->job->session->machine, task->tid) == 'R';
}

/* Their creators are unknown, so every thread of the process gets new counters. */
static void hand_over(struct search *search, const struct ctr_process *process)
{
    struct ctr_tasks *tasks = search->tasks;
    CTR_LIST(struct ctr_task *) holders = {0};
    int64_t running = 0;

    ctr_tasks_list(tasks);
    CTR_EACH (task, tasks->listed)
        if ((*task)->process == process && (*task)->counters.sets &&
            ctr_task_open_spare(tasks, *task, true))
            CTR_APPEND(&search->pool, holders) = *task;
    CTR_EACH (task, search->found) {
        (*task)->counters.may_run = true;
        ctr_task_open(tasks, *task, false);
        running += is_running(tasks, *task);
    }
    CTR_EACH (task, holders)
        running += is_running(tasks, *task);

    int64_t started = ctr_now();
    CTR_EACH (task, holders)
        ctr_task_counters_take_spare(tasks->job, &(*task)->counters);
    CTR_EACH (task, search->found)
        ctr_task_counters_enable(tasks->job, &(*task)->counters);
    tasks->unseen += running * (ctr_now() - started);
    CTR_EACH (task, holders)
        ctr_task_counters_close_spare(tasks->job, &(*task)->counters);
    CTR_EACH (task, search->found)
        ctr_task_started(tasks, *task, (*task)->tid != (*task)->process->pid, search->now);
}

void ctr_untraced_adopt(struct ctr_tasks *tasks, struct ctr_task *task, int64_t now)
{
    struct search search = {.tasks = tasks, .now = now};
    struct ctr_process *process = task->process;

    if (!tasks->inherits || process->threads > MANY_THREADS)
        return;
    search_children(&search, process, task->tid);
    if (search.found.count || tasks->untraced || ctr_thread_count(process->pid) > process->threads)
        search_process(&search, process);
    if (search.found.count)
        hand_over(&search, process);
    ctr_pool_free(&search.pool);
}

void ctr_untraced_cloned(struct ctr_tasks *tasks, struct ctr_task *task, pid_t child, int64_t now)
{
    tasks->id_gaps += child != tasks->last_id + 1;
    tasks->last_id = child;
    if (task->searched_gaps != tasks->id_gaps)
        ctr_untraced_adopt(tasks, task, now);
    task->searched_gaps = tasks->id_gaps;
}

/* Its children have gone to another parent, so only threads can be found. */
void ctr_untraced_ended(struct ctr_tasks *tasks, struct ctr_task *task, int64_t now)
{
    const struct ctr_process *process = task->process;

    if (tasks->inherits && task->tid != process->pid &&
        (tasks->untraced || ctr_thread_count(process->pid) > process->threads))
        ctr_untraced_adopt(tasks, task, now);
}

static struct ctr_task *first_ended(struct ctr_tasks *tasks)
{
    ctr_tasks_list(tasks);
    CTR_EACH (task, tasks->listed)
        if ((*task)->is_untraced && !ctr_thread_exists((*task)->process->pid, (*task)->tid))
            return *task;
    return NULL;
}

void ctr_untraced_retire(struct ctr_tasks *tasks, int64_t now)
{
    for (struct ctr_task *task; tasks->untraced && (task = first_ended(tasks));) {
        ctr_untraced_adopt(tasks, task, now);
        ctr_task_finished(tasks, task, 0, now);
    }
}

static struct ctr_usage beyond(struct ctr_usage seen, const struct ctr_usage *all)
{
    return ctr_usage_take(&seen, all);
}

void ctr_untraced_start_usage(struct ctr_tasks *tasks, struct ctr_process *process)
{
    struct ctr_usage threads = {0},
                     all = ctr_usage_of_process(tasks->job->session->machine, process->pid);

    CTR_EACH (task, tasks->listed)
        ctr_usage_add(&threads, &(*task)->taken);
    process->seen = beyond(threads, &all);
    process->earlier = all;
}

/* Threads are read a moment before their process, and a zombie has some microseconds to go. */
static bool is_more_than_skew(const struct ctr_usage *rest, const struct ctr_usage *window,
                              bool is_exact)
{
    return rest->figures[CTR_CPU_TIME] > CTR_MILLISECOND + window->figures[CTR_CPU_TIME] / 20 ||
           rest->figures[CTR_MINOR_FAULTS] >
               (is_exact ? 0 : 16 + window->figures[CTR_MINOR_FAULTS] / 20);
}

static void add_rest(struct ctr_tasks *tasks, struct ctr_process *process, struct ctr_usage rest)
{
    struct ctr_job *job = tasks->job;

    ctr_usage_add(&tasks->seen, &rest);
    CTR_EACH_SET (set, job) {
        const struct ctr_set *columns = job->plans[set]->set;

        for (size_t i = 0; i < columns->events.count; i++) {
            if (columns->events.items[i].source != CTR_FROM_RUSAGE)
                continue;

            struct ctr_count count =
                job->session->run.rotates
                    ? ctr_missing("untraced tasks, such as io_uring's, ran in unknown turns; use "
                                  "--multiplex")
                    : ctr_usage_count(&rest, &columns->events.items[i]);
            ctr_count_add(&process->ended.counts[job->first_count[set] + i], &count);
            ctr_count_add(&job->total.counts[job->first_count[set] + i], &count);
        }
    }
}

/*
 * Only a zombie's rusage has the switches of all its threads. It also has those of the children
 * that it waited for, and their faults show whether those are the children that we saw end.
 * True if the rest has more switches than tasks make between their last reading and their end.
 */
static bool find_switches(struct ctr_tasks *tasks, const struct ctr_process *process,
                          const struct ctr_usage *final, struct ctr_usage *rest)
{
    struct ctr_stat stat = ctr_stat_of(tasks->job->session->machine, process->pid, 0);
    struct ctr_task *parent = ctr_tasks_find(tasks, (pid_t)stat.fields[CTR_STAT_PARENT]);
    uint64_t waited_faults = stat.fields[CTR_STAT_CHILD_MINOR],
             child_faults = process->children.figures[CTR_MINOR_FAULTS];
    struct ctr_usage known = process->seen;

    if (parent) {
        ctr_usage_add(&parent->process->children, final);
        parent->process->ends++;
    }
    if (!stat.state || waited_faults > child_faults)
        return false;
    if (waited_faults || !child_faults)
        ctr_usage_add(&known, &process->children);
    if (!waited_faults || waited_faults == child_faults)
        rest->shortfalls[CTR_SWITCHES] = NULL;
    rest->figures[CTR_SWITCHES] = beyond(known, final).figures[CTR_SWITCHES];
    return rest->figures[CTR_SWITCHES] > 2 * process->ends + 2;
}

void ctr_untraced_add_usage(struct ctr_tasks *tasks, struct ctr_process *process, bool has_ended)
{
    struct ctr_job *job = tasks->job;
    struct ctr_usage final = {0}, all, rest, window;

    /* The rusage of a process that we attached to has switches from before that. */
    if (has_ended && (job->argv || process->pid != job->pid)) {
        struct rusage usage = ctr_usage_of_zombie(process->pid);

        final = ctr_usage_from_rusage(&usage);
    }
    /* The command's rusage also has the untraced children that it waited for. */
    if (process->pid == job->pid && tasks->count == 1) {
        rest = beyond(tasks->seen, &final);
        if (is_more_than_skew(&rest, &final, true)) {
            add_rest(tasks, process, rest);
            return;
        }
    }
    all = ctr_usage_of_process(job->session->machine, process->pid);
    rest = beyond(process->seen, &all);
    window = beyond(process->earlier, &all);
    rest.shortfalls[CTR_SWITCHES] = "/proc keeps no switches of untraced tasks, such as io_uring's";
    if ((final.figures[CTR_SWITCHES] && find_switches(tasks, process, &final, &rest)) ||
        is_more_than_skew(&rest, &window, has_ended && job->argv))
        add_rest(tasks, process, rest);
}

void ctr_untraced_watch(struct ctr_tasks *tasks)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_TASK_CLOCK,
                                   .disabled = 1,
                                   .inherit = 1,
                                   .enable_on_exec = 1,
                                   .exclude_kernel = 1};

    if (ctr_job_has_counters(tasks->job))
        tasks->clock_fd = ctr_perf_open(&attr, tasks->job->pid, -1, -1, 0);
}

int64_t ctr_untraced_time(const struct ctr_tasks *tasks)
{
    int64_t time;

    return tasks->clock_fd >= 0 && read(tasks->clock_fd, &time, sizeof time) == sizeof time ? time
                                                                                            : 0;
}

void ctr_untraced_check(struct ctr_tasks *tasks, int64_t time)
{
    struct ctr_job *job = tasks->job;
    const struct ctr_count lost =
        ctr_missing("a task that tracing cannot see ran uncounted; leave out -f and -v");
    /* The two clocks start and stop a moment apart in each task. */
    int64_t allowance =
        tasks->counted / 20 + CTR_MILLISECOND + tasks->starts * CTR_MILLISECOND / 20;

    CTR_EACH_SET (set, job) {
        for (size_t i = 0; i < job->plans[set]->set->events.count; i++) {
            struct ctr_count *count = &job->total.counts[job->first_count[set] + i];

            if (job->plans[set]->first_part[i] == job->plans[set]->first_part[i + 1])
                continue;
            if (time > tasks->counted + tasks->unseen + allowance)
                ctr_count_add(count, &lost);
            if (tasks->unseen && count->quality == CTR_EXACT) {
                count->quality = CTR_ESTIMATED;
                count->coverage =
                    ctr_share((double)tasks->counted, (double)(tasks->counted + tasks->unseen));
            }
        }
    }
}
