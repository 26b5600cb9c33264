/* What is counted and reported at each event in a task's life. */
#include "cputrack/tasks.h"

#include "base/clock.h"
#include "cputrack/untraced.h"
#include "machine/pids.h"
#include "report/json_text.h"

#include <math.h>

static struct ctr_target target_of(const struct ctr_tasks *tasks, const struct ctr_task *task)
{
    return (struct ctr_target){.pid = task->tid, .cpu = -1, .inherits = tasks->inherits};
}

bool ctr_task_open(struct ctr_tasks *tasks, struct ctr_task *task, bool starts_on_exec)
{
    struct ctr_job *job = tasks->job;
    struct ctr_target target = target_of(tasks, task);

    target.starts_on_exec = starts_on_exec;

    bool is_open = ctr_task_counters_open(job, &task->counters, &target, task->born_at);
    if (!is_open && ctr_says_thread_ended(&job->session->error)) {
        ctr_task_counters_close(job, &task->counters);
        return true;
    }
    tasks->lacked_descriptors |= !is_open && job->session->error.code == EMFILE;
    return is_open;
}

bool ctr_task_open_spare(struct ctr_tasks *tasks, struct ctr_task *task, bool may_run)
{
    struct ctr_job *job = tasks->job;
    struct ctr_target target = target_of(tasks, task);

    task->counters.may_run = may_run;
    if (ctr_task_counters_open_spare(job, &task->counters, &target))
        return true;
    tasks->lacked_descriptors |= job->session->error.code == EMFILE;
    return false;
}

void ctr_task_renew(struct ctr_tasks *tasks, struct ctr_task *task, bool may_run)
{
    if (!ctr_task_open_spare(tasks, task, may_run))
        return;
    ctr_task_counters_take_spare(tasks->job, &task->counters);
    ctr_task_counters_close_spare(tasks->job, &task->counters);
}

static void read_name(const struct ctr_tasks *tasks, struct ctr_task *task)
{
    if (tasks->needs_names)
        ctr_read_thread_name(tasks->job->session->machine, task->process->pid, task->tid,
                             task->name);
}

static struct ctr_row model_of(const struct ctr_tasks *tasks, const struct ctr_task *task,
                               enum ctr_row_type type, int64_t now)
{
    struct ctr_row model = {.type = type,
                            .subject = tasks->job->subject,
                            .time = now,
                            .name = tasks->needs_names ? task->name : NULL};

    model.subject.id[CTR_PID] = task->process->pid;
    model.subject.id[CTR_TID] = type == CTR_EXIT ? CTR_NONE : task->tid;
    return model;
}

static void add_zeros(struct ctr_tasks *tasks, const struct ctr_task *task, enum ctr_row_type type,
                      int64_t now)
{
    struct ctr_job *job = tasks->job;
    struct ctr_row model = model_of(tasks, task, type, now);

    CTR_EACH_SET (set, job) {
        const struct ctr_set *columns = job->plans[set]->set;
        struct ctr_row *row =
            ctr_job_counts_now(job, set) ? ctr_job_row(job, &model, (int)set) : NULL;

        for (size_t i = 0; row && i < row->width; i++)
            if (columns->events.items[i].missing)
                row->counts[i] = ctr_missing(columns->events.items[i].missing);
    }
}

static void set_args(const struct ctr_tasks *tasks, struct ctr_process *process, const char *args)
{
    size_t size = tasks->describes_processes && args ? strlen(args) + 1 : 0;

    if (size)
        memcpy(CTR_RESERVE(&process->pool, process->args, size), args, size);
}

void ctr_task_started(struct ctr_tasks *tasks, struct ctr_task *task, bool is_new_thread,
                      int64_t now)
{
    if (!task->counters.sets)
        return;
    if (!*task->name)
        read_name(tasks, task);
    if (tasks->describes_processes && !task->process->args)
        set_args(tasks, task->process, ctr_process_args(tasks->job->session->machine, task->tid));
    if (tasks->job->is_verbose)
        add_zeros(tasks, task, CTR_INIT_LWP, now);
    if (is_new_thread)
        add_zeros(tasks, task, CTR_LWP_CREATE, now);
    ctr_session_emit(tasks->job->session);
}

void ctr_task_forked(struct ctr_tasks *tasks, struct ctr_task *parent, struct ctr_process *child,
                     int64_t now)
{
    struct ctr_row model = model_of(tasks, parent, CTR_FORK, now);

    child->parent = parent->process->pid;
    child->parent_order = parent->process->order;
    ctr_job_row(tasks->job, &model, CTR_NONE)->child = child->pid;
    ctr_session_emit(tasks->job->session);
}

/* Reads its counters, and returns its usage. */
static struct ctr_usage read_task(struct ctr_job *job, struct ctr_task *task)
{
    struct ctr_usage usage = task->taken;

    if (job->needs_usage && !task->is_untraced &&
        (task->has_lost_id ||
         !ctr_usage_of_thread(job->session->machine, task->process->pid, task->tid, &usage)))
        for (size_t i = 0; i < CTR_USAGE_FIGURES; i++)
            usage.shortfalls[i] = ctr_why_unseen(task->tid)
                                      ?: "the thread was gone from /proc before its last reading";
    ctr_task_counters_read(job, &task->counters);
    return usage;
}

/* Leaves the delta in the scratch tally. */
static void take(struct ctr_tasks *tasks, struct ctr_task *task, struct ctr_usage usage,
                 int64_t now)
{
    struct ctr_job *job = tasks->job;

    usage = ctr_usage_take(&task->taken, &usage);
    ctr_tally_clear(job, &tasks->scratch);
    ctr_task_counters_take(job, &task->counters,
                           job->needs_usage && !task->is_untraced ? &usage : NULL, now,
                           &tasks->scratch);
}

void ctr_task_tick(struct ctr_tasks *tasks, struct ctr_task *task, int64_t now)
{
    struct ctr_job *job = tasks->job;
    int64_t moment = ctr_now(); /* the last of thousands is read well after the tick */
    struct ctr_usage usage;
    bool has_run = false;

    do
        usage = read_task(job, task);
    while (!job->session->run.rotates &&
           ctr_was_held_up(&tasks->pace, job->session->options.interval, &moment));
    take(tasks, task, usage, moment);
    for (size_t i = 0; i < job->first_count[job->end_set]; i++)
        has_run |= tasks->scratch.counts[i].value > 0;
    if (has_run) /* an idle thread is rarely renamed */
        read_name(tasks, task);

    struct ctr_row model = model_of(tasks, task, CTR_TICK, now);
    ctr_job_tick_rows(job, &model, &tasks->scratch);
}

void ctr_task_execed(struct ctr_tasks *tasks, struct ctr_task *task, bool is_first, int64_t now)
{
    struct ctr_job *job = tasks->job;
    struct ctr_session *session = job->session;

    /* The kernel may have dropped the counters, and does not say. */
    ctr_task_open_spare(tasks, task, false);
    ctr_task_counters_take_spare(job, &task->counters);
    ctr_task_counters_close_spare(job, &task->counters);
    read_name(tasks, task);
    if (is_first) {
        ctr_task_started(tasks, task, false, now);
        return;
    }
    struct ctr_row model = model_of(tasks, task, CTR_EXEC, now);
    const char *args = ctr_process_args(session->machine, task->tid);

    set_args(tasks, task->process, args);
    ctr_job_row(job, &model, CTR_NONE)->args = args ? args : "";
    ctr_session_emit(session);
}

static void describe_process(const struct ctr_tasks *tasks, const struct ctr_task *last, int status,
                             int64_t now)
{
    const struct ctr_job *job = tasks->job;
    const struct ctr_process *process = last->process;
    int64_t cpu_time = ctr_cpu_time_of(process->pid),
            earlier = (int64_t)process->earlier.figures[CTR_CPU_TIME];
    json_t *counts = json_object();
    json_t *record = json_pack(
        "{ss si sI sI so so sf sf so so}", "type", "process", "pid", process->pid, "order",
        (json_int_t)process->order, "parent_order", (json_int_t)process->parent_order, "name",
        ctr_json_string(last->name), "args",
        ctr_json_string(process->args ? process->args : last->name), "time",
        ctr_seconds(now - job->session->start), "real_seconds", ctr_seconds(now - process->born_at),
        "cpu_seconds",
        ctr_json_real(cpu_time < 0 ? NAN
                                   : ctr_seconds(cpu_time > earlier ? cpu_time - earlier : 0)),
        "counts", counts);

    if (process->parent)
        json_object_set_new(record, "ppid", json_integer(process->parent));
    if (status != CTR_NONE && !last->is_untraced)
        json_object_set_new(record, "status", json_integer(status));
    /* A partial count is null here, since only a row can mark it. */
    CTR_EACH_SET (set, job) {
        const struct ctr_set *columns = job->plans[set]->set;

        for (size_t i = 0; !job->session->run.rotates && i < columns->events.count; i++) {
            const struct ctr_count *count = &process->ended.counts[job->first_count[set] + i];

            if (!columns->events.items[i].is_hidden)
                json_object_set_new(counts, columns->events.items[i].key,
                                    ctr_has_value(count) && !count->missing_parts
                                        ? json_integer((json_int_t)count->value)
                                        : json_null());
        }
    }
    ctr_report_record(job->session->report, record);
}

static void add_wait(struct ctr_tasks *tasks, const struct ctr_task *task)
{
    struct ctr_job *job = tasks->job;
    int64_t wait = job->session->options.display.with_summary && !task->has_lost_id
                       ? ctr_wait_of(job->session->machine, task->process->pid, task->tid)
                       : -1;

    if (wait >= task->earlier_wait)
        job->waited = (job->waited > 0 ? job->waited : 0) + wait - task->earlier_wait;
}

static void finish_thread(struct ctr_tasks *tasks, struct ctr_task *task, bool has_ended,
                          int64_t now)
{
    struct ctr_job *job = tasks->job;

    take(tasks, task, read_task(job, task), now);
    if (!task->has_lost_id)
        read_name(tasks, task);
    add_wait(tasks, task);
    ctr_tally_clear(job, &tasks->scratch);
    tasks->counted += ctr_task_counters_add_total(job, &task->counters, &tasks->scratch);
    ctr_pooled_add(job, &task->process->pool, &task->process->pooled, &task->counters);
    ctr_pooled_add(job, &tasks->pool, &tasks->pooled, &task->counters);
    ctr_usage_add(&task->process->seen, &task->taken);
    task->process->ends++;
    ctr_usage_add(&tasks->seen, &task->taken);
    for (int exits = !job->is_verbose && has_ended; exits <= has_ended; exits++) {
        struct ctr_row model = model_of(tasks, task, exits ? CTR_LWP_EXIT : CTR_FINI_LWP, now);

        ctr_job_tally_rows(job, &model, &tasks->scratch, now - task->born_at);
    }
    ctr_tally_add(job, &task->process->ended, &tasks->scratch);
    ctr_tally_add(job, &job->total, &tasks->scratch);
}

void ctr_task_finished(struct ctr_tasks *tasks, struct ctr_task *task, int status, int64_t now)
{
    struct ctr_job *job = tasks->job;
    struct ctr_process *process = task->process;
    bool is_last = process->threads == 1, has_ended = status != CTR_NONE;

    if (task->counters.sets)
        finish_thread(tasks, task, has_ended, now);
    else
        read_name(tasks, task);
    if (is_last)
        ctr_pooled_scale(job, &process->pooled, &process->ended);
    if (is_last && job->needs_usage)
        ctr_untraced_add_usage(tasks, process, has_ended);
    if (is_last && has_ended && !tasks->lacked_descriptors) {
        struct ctr_row model = model_of(tasks, task, CTR_EXIT, now);

        CTR_EACH_SET (set, job)
            process->ended.spans[set] += ctr_job_turn_time(job, set, now);
        ctr_job_tally_rows(job, &model, &process->ended, now - process->born_at);
    }
    ctr_session_emit(job->session);
    if (is_last && tasks->describes_processes && !tasks->lacked_descriptors)
        describe_process(tasks, task, status, now);
    ctr_tasks_drop(tasks, task);
}
