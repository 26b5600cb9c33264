/* A program counted as one, with its threads and children, by inheritance alone. */
#include "cli/track/poll.h"
#include "cli/track/survivors.h"
#include "cli/track/unwaited.h"
#include "count/attach.h"
#include "count/setid.h"

#include "count/pace.h"
#include "machine/pids.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

struct inherited {
    struct ctr_job *job;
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

static const char *name_of(struct inherited *inherited)
{
    struct ctr_session *session = inherited->job->session;

    if (session->options.display.with_names || ctr_session_shows_metadata(session))
        ctr_read_thread_name(session->machine, inherited->job->pid, inherited->job->pid,
                             inherited->name);
    return *inherited->name ? inherited->name : NULL;
}

static struct ctr_usage read_usage(struct inherited *inherited)
{
    struct ctr_job *job = inherited->job;
    struct ctr_usage now = inherited->taken;

    if (job->argv && !inherited->has_baseline) {
        if (!job->command.has_execed)
            return now;
        inherited->taken = ctr_usage_from_rusage(&job->command.before_exec.usage);
        inherited->faults_at_start = inherited->taken.figures[CTR_MINOR_FAULTS];
        inherited->has_baseline = true;
    }

    /* First, so that a running task cannot seem to have outrun its rusage. */
    uint64_t least_faults =
        inherited->faults_at_start + ctr_unwaited_least_faults(&inherited->unwaited);
    if (job->argv && inherited->has_ended) {
        struct rusage final = ctr_usage_of_zombie(job->pid);

        now = ctr_usage_from_rusage(&final);
        /* A tick may have seen a child in /proc that rusage never got. */
        least_faults = MAX(least_faults, inherited->taken.figures[CTR_MINOR_FAULTS]);
        for (size_t i = 0; inherited->has_survivors && i < CTR_USAGE_FIGURES; i++)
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
static int64_t take_all(struct inherited *inherited, int64_t now)
{
    struct ctr_job *job = inherited->job;
    bool still_counts = !inherited->has_ended && !job->session->run.rotates;
    struct ctr_usage usage = {0};

    do {
        if (job->needs_usage)
            usage = read_usage(inherited);
        CTR_EACH (task_counters, inherited->threads)
            ctr_task_counters_read(job, task_counters);
    } while (still_counts &&
             ctr_was_held_up(&inherited->pace, job->session->options.interval, &now));
    if (job->needs_usage)
        usage = ctr_usage_take(&inherited->taken, &usage);
    ctr_tally_clear(job, &inherited->sum);
    CTR_EACH (task_counters, inherited->threads) {
        ctr_tally_clear(job, &inherited->delta);
        ctr_task_counters_take(
            job, task_counters,
            job->needs_usage && task_counters == inherited->threads.items ? &usage : NULL, now,
            &inherited->delta);
        ctr_tally_add(job, &inherited->sum, &inherited->delta);
    }
    return now;
}

static bool has_counters_in_every_set(const struct ctr_job *job)
{
    CTR_EACH_SET (set, job)
        if (!job->plans[set]->parts.count)
            return false;
    return true;
}

/* The scheduler's times come first, so that a running task cannot seem to have outrun its counters.
 */
static struct ctr_setid_times scheduler_times(const struct inherited *inherited)
{
    const struct ctr_job *job = inherited->job;

    if (!has_counters_in_every_set(job))
        return (struct ctr_setid_times){0};
    if (!job->argv || !inherited->has_ended)
        return (struct ctr_setid_times){.cpu_time = ctr_cpu_time_of(job->pid) -
                                                    inherited->cpu_time_at_start};

    struct rusage final = ctr_usage_of_zombie(job->pid);
    return (struct ctr_setid_times){
        .cpu_time =
            (int64_t)(ctr_usage_from_rusage(&final).figures[CTR_CPU_TIME] -
                      ctr_usage_from_rusage(&job->command.before_exec.usage).figures[CTR_CPU_TIME]),
        .user_time = ctr_timeval_ns(final.ru_utime),
    };
}

static int64_t add_totals(struct inherited *inherited, struct ctr_tally *total)
{
    int64_t counted = 0;

    CTR_EACH (task_counters, inherited->threads)
        counted += ctr_task_counters_add_total(inherited->job, task_counters, total);
    return counted;
}

static void plan_attendance(struct inherited *inherited)
{
    int64_t poll_at = inherited->poll.due;

    inherited->attend_at = inherited->confirm_at && poll_at ? MIN(inherited->confirm_at, poll_at)
                                                            : MAX(inherited->confirm_at, poll_at);
}

/*
 * A task that is being born while a set is switched can keep the old state, and pass it on. So the
 * switch is repeated at growing distances, which costs nothing where it had worked.
 */
static void note_switch(struct inherited *inherited, int64_t now)
{
    inherited->switched_at = now;
    inherited->confirm_at = now + CTR_MILLISECOND / 2;
    plan_attendance(inherited);
}

static void confirm_switch(struct inherited *inherited)
{
    int64_t now = ctr_now();

    if (!inherited->confirm_at || now < inherited->confirm_at)
        return;
    CTR_EACH (task_counters, inherited->threads)
        ctr_task_counters_enable(inherited->job, task_counters);
    inherited->confirm_at = now - inherited->switched_at < CTR_SECOND / 10
                                ? now + 7 * (now - inherited->switched_at)
                                : 0;
}

static void start(struct inherited *inherited, int64_t now)
{
    struct ctr_job *job = inherited->job;

    job->started_at = now;
    ctr_poll_start(&inherited->poll, job, &inherited->threads);
    plan_attendance(inherited);
    CTR_EACH (task_counters, inherited->threads) {
        if (job->argv)
            task_counters->taken_at = now;
        else
            ctr_task_counters_restart(job, task_counters, now);
    }
    if (!job->argv && job->needs_usage) {
        ctr_usage_of_tree(job->session->machine, job->pid, &inherited->taken);
        inherited->faults_at_start = inherited->taken.figures[CTR_MINOR_FAULTS];
        ctr_unwaited_watch(&inherited->unwaited, job->pid, false);
    }
    if (job->argv)
        inherited->setid = (struct ctr_setid_watch){job->session->machine, job->pid, job->argv[0]};
    else
        inherited->cpu_time_at_start = ctr_setid_watch_running(
            &inherited->setid, job->session->machine, job->pid, inherited->threads.count);
    if (!job->argv && job->session->run.rotates)
        note_switch(inherited, now);
}

static void mark_lost_counters(struct inherited *inherited, struct ctr_setid_times times,
                               struct ctr_tally *tally)
{
    const struct ctr_job *job = inherited->job;

    ctr_setid_check(&inherited->setid, times);
    CTR_EACH_SET (set, job)
        ctr_setid_mark(&inherited->setid, job->plans[set]->set,
                       tally->counts + job->first_count[set]);
}

static void report_tick(struct inherited *inherited, struct ctr_setid_times check, int64_t now)
{
    struct ctr_job *job = inherited->job;
    const char *name = name_of(inherited);

    CTR_EACH_SET (set, job)
        inherited->sum.spans[set] = inherited->delta.spans[set];
    if (!job->argv || job->command.has_execed) {
        check.counted = add_totals(inherited, &inherited->delta);
        mark_lost_counters(inherited, check, &inherited->sum);
    }
    ctr_job_tick_rows(job, &(struct ctr_row){.subject = job->subject, .time = now, .name = name},
                      &inherited->sum);
    ctr_session_emit(job->session);
}

static bool tick(void *self, enum ctr_tick tick, int64_t now)
{
    struct inherited *inherited = self;
    struct ctr_job *job = inherited->job;

    if (tick == CTR_TICK_DISCARD) {
        start(inherited, now);
        return true;
    }
    if (job->argv)
        ctr_command_listen(&job->command);
    /* The first set starts at the exec, whenever that comes, so it keeps its turn until then. */
    bool rotates = job->session->run.rotates && (!job->argv || job->command.has_execed);
    struct ctr_setid_times check = scheduler_times(inherited);
    size_t next = (job->active + 1) % job->end_set;

    CTR_EACH (task_counters, inherited->threads)
        if (rotates)
            ctr_task_counters_switch(job, task_counters, next);
    now = take_all(inherited, now);
    report_tick(inherited, check, now);
    if (rotates) {
        job->active = next;
        note_switch(inherited, now);
    }
    return true;
}

static bool attend(void *self, pid_t child, bool *has_ended)
{
    struct inherited *inherited = self;
    struct ctr_job *job = inherited->job;

    (void)child;
    confirm_switch(inherited);
    ctr_poll_if_due(&inherited->poll, job, &inherited->threads);
    plan_attendance(inherited);
    /* The zombie is kept for finish, which reads its /proc files. */
    *has_ended = inherited->has_ended =
        job->argv ? ctr_command_is_zombie(&job->command)
                  : poll(&(struct pollfd){inherited->end_fd, POLLIN, 0}, 1, 0) > 0;
    if (inherited->has_ended && job->argv && inherited->is_reported)
        ctr_job_reap(job);
    return true;
}

static void report_end(struct inherited *inherited, int64_t now)
{
    struct ctr_job *job = inherited->job;

    if (job->argv)
        ctr_command_listen(&job->command);
    inherited->has_survivors =
        job->argv && inherited->has_ended &&
        ctr_survivors_exist(&inherited->survivors, job->session->machine, job->pid);

    struct ctr_setid_times check = scheduler_times(inherited);
    now = take_all(inherited, now);
    check.counted = add_totals(inherited, &job->total);
    mark_lost_counters(inherited, check, &job->total);
    job->ended_at = now;
    if (inherited->has_ended && !job->command.exec_error && !job->is_set_unfinished)
        ctr_job_tally_rows(
            job,
            &(struct ctr_row){
                .type = CTR_EXIT, .subject = job->subject, .time = now, .name = name_of(inherited)},
            &job->total, now - job->started_at);
    ctr_session_emit(job->session);
    if (inherited->has_survivors)
        ctr_job_note_survivors(job, inherited->survivors.page);
}

static bool finish(void *self, bool is_well, int64_t now)
{
    struct inherited *inherited = self;

    if (is_well)
        report_end(inherited, now);
    if (inherited->has_ended && inherited->job->argv)
        ctr_job_reap(inherited->job);
    ctr_poll_stop(&inherited->poll);
    plan_attendance(inherited);
    inherited->is_reported = true;
    return true;
}

static bool open_threads(struct inherited *inherited, struct ctr_sampler *sampler)
{
    struct ctr_job *job = inherited->job;

    if (!job->argv) {
        sampler->end_fd = inherited->end_fd =
            ctr_watch_process(job->session->machine, job->pid, &job->session->error);
        return sampler->end_fd >= 0 && ctr_task_counters_attach(job, &inherited->threads);
    }
    sampler->command = &job->command;
    ctr_survivors_watch(&inherited->survivors, job->pid);
    if (job->needs_usage)
        ctr_unwaited_watch(&inherited->unwaited, job->pid, true);
    CTR_APPEND(&job->session->pool, inherited->threads) = (struct ctr_task_counters){0};
    return ctr_task_counters_open(
               job, inherited->threads.items,
               &(struct ctr_target){
                   .pid = job->pid, .cpu = -1, .inherits = true, .starts_on_exec = true},
               0) ||
           ctr_task_counters_explain_failure(job, 1);
}

bool ctr_count_inherited(struct ctr_job *job)
{
    struct inherited inherited = {
        .job = job, .delta = ctr_tally_new(job), .sum = ctr_tally_new(job)};
    struct ctr_sampler sampler = {.self = &inherited,
                                  .end_fd = -1,
                                  .attend_at = &inherited.attend_at,
                                  .tick = tick,
                                  .attend = attend,
                                  .finish = finish};
    bool is_well = open_threads(&inherited, &sampler) && ctr_job_open_report(job) &&
                   ctr_loop_run(job->session, &sampler);

    CTR_EACH (task_counters, inherited.threads)
        ctr_task_counters_close(job, task_counters);
    ctr_survivors_close(&inherited.survivors);
    ctr_unwaited_close(&inherited.unwaited);
    free(inherited.delta.counts);
    free(inherited.sum.counts);
    return is_well;
}
