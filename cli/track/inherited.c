/* One count for a program with all its threads and children, from inherited counters. */
#include "cli/track/poll.h"
#include "cli/track/survivors.h"
#include "cli/track/unwaited.h"
#include "count/attach.h"
#include "count/pace.h"
#include "count/setid.h"
#include "machine/pids.h"

#include <poll.h>
#include <sys/param.h>
#include <unistd.h>

struct inherited {
    struct ctr_job *job;
    struct ctr_pool pool;
    ctr_task_counter_list threads; /* one for each thread that was there at the start */
    struct ctr_tally delta, sum;
    struct ctr_usage taken;
    uint64_t faults_at_start;
    struct ctr_unwaited_watch unwaited;
    struct ctr_survivors survivors;
    bool has_survivors;
    struct ctr_pace pace;
    int end_fd;
    bool has_baseline, has_ended, is_reported;
    struct ctr_setid_watch setid;
    int64_t cpu_time_at_start;
    int64_t switched_at, confirm_at; /* under rotation */
    struct ctr_poll poll;
    int64_t attend_at;
    char name[CTR_THREAD_NAME_SIZE];
};

static const char *name_of(struct inherited *self)
{
    struct ctr_session *session = self->job->session;

    if (session->options.display.with_names || ctr_session_shows_metadata(session))
        ctr_read_thread_name(session->machine, self->job->pid, self->job->pid, self->name);
    return *self->name ? self->name : NULL;
}

static struct ctr_usage read_usage(struct inherited *self)
{
    struct ctr_job *job = self->job;
    struct ctr_usage now = self->taken;

    if (job->argv && !self->has_baseline) {
        if (!job->command.has_execed)
            return now;
        self->taken = ctr_usage_from_rusage(&job->command.before_exec.usage);
        self->faults_at_start = self->taken.figures[CTR_MINOR_FAULTS];
        self->has_baseline = true;
    }

    /* First, so that a running task cannot seem to have outrun its rusage. */
    uint64_t least_faults = self->faults_at_start + ctr_unwaited_least_faults(&self->unwaited);
    if (job->argv && self->has_ended) {
        struct rusage final = ctr_usage_of_zombie(job->pid);

        now = ctr_usage_from_rusage(&final);
        /* A tick may have seen a child in /proc that rusage never got. */
        least_faults = MAX(least_faults, self->taken.figures[CTR_MINOR_FAULTS]);
        for (size_t i = 0; self->has_survivors && i < CTR_USAGE_FIGURES; i++)
            now.shortfalls[i] = ctr_unwaited_reason;
    } else if (!ctr_usage_of_tree(job->session->machine, job->pid, &now)) {
        for (size_t i = 0; i < CTR_USAGE_FIGURES; i++)
            now.shortfalls[i] = ctr_why_unseen(job->pid)
                                    ?: "the process was gone from /proc before its last reading";
    }
    ctr_unwaited_mark(&now, least_faults);
    return now;
}

/* Leaves the interval's counts in sum, and returns when they were read. */
static int64_t take_all(struct inherited *self, int64_t now)
{
    struct ctr_job *job = self->job;
    bool still_counts = !self->has_ended && !job->session->run.rotates;
    struct ctr_usage usage = {0};

    do {
        if (job->needs_usage)
            usage = read_usage(self);
        CTR_EACH (thread, self->threads)
            ctr_task_counters_read(job, thread);
    } while (still_counts && ctr_was_held_up(&self->pace, job->session->options.interval, &now));
    if (job->needs_usage)
        usage = ctr_usage_take(&self->taken, &usage);
    ctr_tally_clear(job, &self->sum);
    CTR_EACH (thread, self->threads) {
        ctr_tally_clear(job, &self->delta);
        ctr_task_counters_take(job, thread,
                               job->needs_usage && thread == self->threads.items ? &usage : NULL,
                               now, &self->delta);
        ctr_tally_add(job, &self->sum, &self->delta);
    }
    return now;
}

/* Read before the counters, so that a running task cannot seem to have outrun them. */
static struct ctr_setid_times scheduler_times(const struct inherited *self)
{
    const struct ctr_job *job = self->job;

    if (!ctr_job_has_counters(job))
        return (struct ctr_setid_times){0};
    if (!job->argv || !self->has_ended)
        return (struct ctr_setid_times){.cpu_time =
                                            ctr_cpu_time_of(job->pid) - self->cpu_time_at_start};

    struct rusage final = ctr_usage_of_zombie(job->pid);
    return (struct ctr_setid_times){
        .cpu_time =
            (int64_t)(ctr_usage_from_rusage(&final).figures[CTR_CPU_TIME] -
                      ctr_usage_from_rusage(&job->command.before_exec.usage).figures[CTR_CPU_TIME]),
        .user_time = ctr_timeval_ns(final.ru_utime),
    };
}

static int64_t add_totals(struct inherited *self, struct ctr_tally *total)
{
    int64_t counted = 0;

    CTR_EACH (thread, self->threads)
        counted += ctr_task_counters_add_total(self->job, thread, total);
    return counted;
}

static void schedule_wakeup(struct inherited *self)
{
    int64_t poll_at = self->poll.due;

    self->attend_at = self->confirm_at && poll_at ? MIN(self->confirm_at, poll_at)
                                                  : MAX(self->confirm_at, poll_at);
}

/*
 * A task that is being born while a set is switched can keep the old state, and pass it on. So the
 * switch is repeated at growing distances, which costs nothing where it had worked.
 */
static void note_switch(struct inherited *self, int64_t now)
{
    self->switched_at = now;
    self->confirm_at = now + CTR_MILLISECOND / 2;
    schedule_wakeup(self);
}

static void confirm_switch(struct inherited *self)
{
    int64_t now = ctr_now();

    if (!self->confirm_at || now < self->confirm_at)
        return;
    CTR_EACH (thread, self->threads)
        ctr_task_counters_enable(self->job, thread);
    self->confirm_at =
        now - self->switched_at < CTR_SECOND / 10 ? now + 7 * (now - self->switched_at) : 0;
}

static void start(struct inherited *self, int64_t now)
{
    struct ctr_job *job = self->job;

    job->started_at = now;
    ctr_poll_start(&self->poll, job, &self->threads);
    schedule_wakeup(self);
    CTR_EACH (thread, self->threads) {
        if (job->argv)
            thread->taken_at = now;
        else
            ctr_task_counters_restart(job, thread, now);
    }
    if (!job->argv && job->needs_usage) {
        ctr_usage_of_tree(job->session->machine, job->pid, &self->taken);
        self->faults_at_start = self->taken.figures[CTR_MINOR_FAULTS];
        ctr_unwaited_watch(&self->unwaited, job->pid, false);
    }
    if (job->argv)
        self->setid = (struct ctr_setid_watch){job->session->machine, job->pid, job->argv[0]};
    else
        self->cpu_time_at_start = ctr_setid_watch_running(&self->setid, job->session->machine,
                                                          job->pid, self->threads.count);
    if (!job->argv && job->session->run.rotates)
        note_switch(self, now);
}

static void mark_lost_counters(struct inherited *self, struct ctr_setid_times times,
                               struct ctr_tally *tally)
{
    const struct ctr_job *job = self->job;

    ctr_setid_check(&self->setid, times);
    CTR_EACH_SET (set, job)
        ctr_setid_mark(&self->setid, job->plans[set]->set, tally->counts + job->first_count[set]);
}

static void report_tick(struct inherited *self, struct ctr_setid_times check, int64_t now)
{
    struct ctr_job *job = self->job;
    const char *name = name_of(self);

    CTR_EACH_SET (set, job)
        self->sum.spans[set] = self->delta.spans[set];
    if (!job->argv || job->command.has_execed) {
        check.counted = add_totals(self, &self->delta);
        mark_lost_counters(self, check, &self->sum);
    }
    ctr_job_tick_rows(job, &(struct ctr_row){.subject = job->subject, .time = now, .name = name},
                      &self->sum);
    ctr_session_emit(job->session);
}

static bool tick(void *context, enum ctr_tick tick, int64_t now)
{
    struct inherited *self = context;
    struct ctr_job *job = self->job;

    if (tick == CTR_TICK_DISCARD) {
        start(self, now);
        return true;
    }
    if (job->argv)
        ctr_command_listen(&job->command);
    /* The first set starts at the exec, whenever that comes, so it keeps its turn until then. */
    bool rotates = job->session->run.rotates && (!job->argv || job->command.has_execed);
    struct ctr_setid_times check = scheduler_times(self);
    size_t next = (job->active + 1) % job->end_set;

    CTR_EACH (thread, self->threads)
        if (rotates)
            ctr_task_counters_switch(job, thread, next);
    now = take_all(self, now);
    report_tick(self, check, now);
    if (rotates) {
        job->active = next;
        note_switch(self, now);
    }
    return true;
}

static bool attend(void *context, pid_t child, bool *has_ended)
{
    struct inherited *self = context;
    struct ctr_job *job = self->job;

    (void)child;
    confirm_switch(self);
    ctr_poll_if_due(&self->poll, job, &self->threads);
    schedule_wakeup(self);
    /* The zombie is kept for finish, which reads its /proc files. */
    *has_ended = self->has_ended = job->argv
                                       ? ctr_command_is_zombie(&job->command)
                                       : poll(&(struct pollfd){self->end_fd, POLLIN, 0}, 1, 0) > 0;
    if (self->has_ended && job->argv && self->is_reported)
        ctr_job_reap(job);
    return true;
}

static void report_end(struct inherited *self, int64_t now)
{
    struct ctr_job *job = self->job;

    if (job->argv)
        ctr_command_listen(&job->command);
    self->has_survivors = job->argv && self->has_ended &&
                          ctr_survivors_exist(&self->survivors, job->session->machine, job->pid);

    struct ctr_setid_times check = scheduler_times(self);
    now = take_all(self, now);
    check.counted = add_totals(self, &job->total);
    mark_lost_counters(self, check, &job->total);
    job->ended_at = now;
    if (self->has_ended && !job->command.exec_error && !job->is_set_unfinished)
        ctr_job_tally_rows(
            job,
            &(struct ctr_row){
                .type = CTR_EXIT, .subject = job->subject, .time = now, .name = name_of(self)},
            &job->total, now - job->started_at);
    ctr_session_emit(job->session);
    if (self->has_survivors)
        ctr_job_note_survivors(job, self->survivors.page);
}

static bool finish(void *context, bool is_well, int64_t now)
{
    struct inherited *self = context;

    if (is_well)
        report_end(self, now);
    if (self->has_ended && self->job->argv)
        ctr_job_reap(self->job);
    ctr_poll_stop(&self->poll);
    schedule_wakeup(self);
    self->is_reported = true;
    return true;
}

static bool open_threads(struct inherited *self, struct ctr_sampler *sampler)
{
    struct ctr_job *job = self->job;

    if (!job->argv) {
        sampler->end_fd = self->end_fd =
            ctr_watch_process(job->session->machine, job->pid, &job->session->error);
        return sampler->end_fd >= 0 && ctr_task_counters_attach(job, &self->threads);
    }
    sampler->command = &job->command;
    ctr_survivors_watch(&self->survivors, job->pid);
    if (job->needs_usage)
        ctr_unwaited_watch(&self->unwaited, job->pid, true);
    CTR_APPEND(&job->session->pool, self->threads) = (struct ctr_task_counters){0};
    return ctr_task_counters_open(
               job, self->threads.items,
               &(struct ctr_target){
                   .pid = job->pid, .cpu = -1, .inherits = true, .starts_on_exec = true},
               0) ||
           ctr_task_counters_explain_failure(job, 1);
}

bool ctr_count_inherited(struct ctr_job *job)
{
    struct inherited self = {.job = job};
    struct ctr_sampler sampler = {.self = &self,
                                  .end_fd = -1,
                                  .attend_at = &self.attend_at,
                                  .tick = tick,
                                  .attend = attend,
                                  .finish = finish};

    self.delta = ctr_tally_new(job, &self.pool);
    self.sum = ctr_tally_new(job, &self.pool);

    bool is_well = open_threads(&self, &sampler) && ctr_job_open_report(job) &&
                   ctr_loop_run(job->session, &sampler);

    CTR_EACH (thread, self.threads)
        ctr_task_counters_close(job, thread);
    ctr_survivors_close(&self.survivors);
    ctr_unwaited_close(&self.unwaited);
    ctr_pool_free(&self.pool);
    return is_well;
}
