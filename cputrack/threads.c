/* A program counted thread by thread: its start, its ticks and its end. */

#include "cputrack/follower.h"
#include "cputrack/untraced.h"

#include <sched.h>
#include <unistd.h>

static void start(struct ctr_follower *follower, int64_t now)
{
    struct ctr_job *job = follower->job;

    /* Tasks wait for us at each stop, so we must not wait for a reader. */
    ctr_report_never_wait(job->session->report);
    job->started_at = job->turn_started_at = now;
    CTR_EACH_SET (set, job)
        job->total.spans[set] = 0; /* of the set's last pass */
    ctr_tasks_list(&follower->tasks);
    CTR_EACH (listed, follower->tasks.listed) {
        struct ctr_task *task = *listed;

        task->born_at = task->process->born_at = task->counters.taken_at = now;
        CTR_EACH_SET (set, job)
            task->process->ended.spans[set] = 0;
        if (job->argv)
            continue;
        /* A thread that was born during the attach may have inherited these as well. */
        if (follower->tasks.inherits && follower->tasks.count > 1 && task->counters.sets)
            ctr_task_renew(&follower->tasks, task, true);
        ctr_task_counters_enable(job, &task->counters);
        if (job->needs_usage)
            ctr_usage_of_thread(job->session->machine, job->pid, task->tid, &task->taken);
        ctr_task_started(&follower->tasks, task, false, now);
    }
    if (job->argv || !follower->tasks.count)
        return;
    ctr_harms_check_program(job, &follower->programs, job->pid, false);
    follower->tasks.attached_at =
        (uint64_t)(ctr_clock(CLOCK_BOOTTIME) / (CTR_SECOND / sysconf(_SC_CLK_TCK)));
    ctr_untraced_start_usage(&follower->tasks, follower->tasks.listed.items[0]->process);
}

static void end_turn(struct ctr_job *job, int64_t now)
{
    CTR_EACH_SET (set, job)
        job->total.spans[set] = ctr_job_turn_time(job, set, now);
    job->turn_started_at = now;
}

static bool tick(void *self, enum ctr_tick tick, int64_t now)
{
    struct ctr_follower *follower = self;
    struct ctr_job *job = follower->job;
    size_t next = job->session->run.rotates ? (job->active + 1) % job->end_set : job->active;

    if (tick == CTR_TICK_DISCARD)
        start(follower, now);
    if (tick == CTR_TICK_DISCARD || follower->awaits_exec)
        return true;
    ctr_untraced_retire(&follower->tasks, now);
    ctr_tasks_list(&follower->tasks);
    CTR_EACH (task, follower->tasks.listed) {
        if (!(*task)->counters.sets)
            continue;
        if (next != job->active)
            ctr_task_counters_switch(job, &(*task)->counters, next);
        ctr_task_tick(&follower->tasks, *task, now);
    }
    ctr_session_emit(job->session);
    end_turn(job, now);
    job->active = next;
    return true;
}

static bool finish(void *self, bool is_well, int64_t now)
{
    struct ctr_follower *follower = self;
    struct ctr_job *job = follower->job;

    int64_t time = ctr_untraced_time(&follower->tasks);

    ctr_follower_release_held(follower, INT64_MAX);
    if (is_well)
        ctr_untraced_retire(&follower->tasks, now);

    bool has_survivors = is_well && job->argv && follower->has_ended && follower->tasks.count;
    ctr_tasks_list(&follower->tasks);
    /* Last to first, so that a process is described by its first thread. */
    for (size_t i = follower->tasks.listed.count; i-- > 0;) {
        /* Children that outlive this pass would be counted in the next, if still traced. */
        if (job->has_next_pass)
            ctr_trace_interrupt(follower->tasks.listed.items[i]->tid);
        if (is_well && !follower->awaits_exec)
            ctr_task_finished(&follower->tasks, follower->tasks.listed.items[i], CTR_NONE, now);
        else
            ctr_tasks_drop(&follower->tasks, follower->tasks.listed.items[i]);
    }
    ctr_pooled_scale(job, &follower->tasks.pooled, &job->total);
    ctr_untraced_check(&follower->tasks, time);
    if (has_survivors)
        ctr_job_note_survivors(job, true);
    /* The summary is of the command's whole life, and the threads' waits end here. */
    if (!follower->has_ended)
        job->waited = -1;
    end_turn(job, now);
    job->ended_at = now;
    follower->is_finished = true;
    if (!is_well || !follower->tasks.lacked_descriptors)
        return true;
    job->session->error.code = EMFILE;
    return ctr_task_counters_explain_failure(job, follower->tasks.most);
}

bool ctr_count_threads(struct ctr_job *job)
{
    struct ctr_follower follower = {
        .job = job, .last_parent = job->pid, .last_creator = job->pid, .last_born = job->pid};
    const struct ctr_sampler sampler = {.self = &follower,
                                        .end_fd = -1,
                                        .command = job->argv ? &job->command : NULL,
                                        .attend_at = &follower.attend_at,
                                        .tick = tick,
                                        .attend = ctr_follower_attend,
                                        .finish = finish};
    /* As a batch task, we wake without pushing the target off its CPU. */
    bool is_batch = sched_getscheduler(0) == SCHED_OTHER &&
                    sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0}) == 0;

    ctr_tasks_init(&follower.tasks, job);

    bool is_well =
        (job->argv ? ctr_follower_seize_command(&follower) : ctr_tasks_seize(&follower.tasks)) &&
        ctr_job_open_report(job) && ctr_loop_run(job->session, &sampler);
    /* finish has interrupted the survivors, and each is detached at that stop. */
    if (is_well && job->has_next_pass)
        ctr_follower_serve_for(&follower, CTR_SECOND);
    ctr_tasks_free(&follower.tasks);
    if (is_batch)
        sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){0});
    return is_well;
}
