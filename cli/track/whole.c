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

struct whole {
    struct ctr_job *job;
    ctr_meters meters; /* one for each thread that was there at the start */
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

static const char *name_of(struct whole *whole)
{
    struct ctr_session *session = whole->job->session;

    if (session->options.display.with_names || ctr_session_shows_facts(session))
        ctr_read_thread_name(session->machine, whole->job->pid, whole->job->pid, whole->name);
    return *whole->name ? whole->name : NULL;
}

static struct ctr_usage read_usage(struct whole *whole)
{
    struct ctr_job *job = whole->job;
    struct ctr_usage now = whole->taken;

    if (job->argv && !whole->has_baseline) {
        if (!job->command.has_execed)
            return now;
        whole->taken = ctr_usage_from_rusage(&job->command.before_exec.usage);
        whole->faults_at_start = whole->taken.figures[CTR_MINOR_FAULTS];
        whole->has_baseline = true;
    }

    /* First, so that a running task cannot seem to have outrun its rusage. */
    uint64_t least_faults = whole->faults_at_start + ctr_unwaited_least_faults(&whole->unwaited);
    if (job->argv && whole->has_ended) {
        struct rusage final = ctr_usage_of_zombie(job->pid);

        now = ctr_usage_from_rusage(&final);
        /* A tick may have seen a child in /proc that rusage never got. */
        least_faults = MAX(least_faults, whole->taken.figures[CTR_MINOR_FAULTS]);
        for (size_t i = 0; whole->has_survivors && i < CTR_USAGE_FIGURES; i++)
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
static int64_t take_all(struct whole *whole, int64_t now)
{
    struct ctr_job *job = whole->job;
    bool still_counts = !whole->has_ended && !job->session->run.rotates;
    struct ctr_usage usage = {0};

    do {
        if (job->needs_usage)
            usage = read_usage(whole);
        CTR_EACH (meter, whole->meters)
            ctr_meter_read(job, meter);
    } while (still_counts && ctr_was_held_up(&whole->pace, job->session->options.interval, &now));
    if (job->needs_usage)
        usage = ctr_usage_take(&whole->taken, &usage);
    ctr_tally_clear(job, &whole->sum);
    CTR_EACH (meter, whole->meters) {
        ctr_tally_clear(job, &whole->delta);
        ctr_meter_take(job, meter, job->needs_usage && meter == whole->meters.items ? &usage : NULL,
                       now, &whole->delta);
        ctr_tally_add(job, &whole->sum, &whole->delta);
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
static struct ctr_setid_times scheduler_times(const struct whole *whole)
{
    const struct ctr_job *job = whole->job;

    if (!has_counters_in_every_set(job))
        return (struct ctr_setid_times){0};
    if (!job->argv || !whole->has_ended)
        return (struct ctr_setid_times){.cpu_time =
                                            ctr_cpu_time_of(job->pid) - whole->cpu_time_at_start};

    struct rusage final = ctr_usage_of_zombie(job->pid);
    return (struct ctr_setid_times){
        .cpu_time =
            (int64_t)(ctr_usage_from_rusage(&final).figures[CTR_CPU_TIME] -
                      ctr_usage_from_rusage(&job->command.before_exec.usage).figures[CTR_CPU_TIME]),
        .user_time = ctr_timeval_ns(final.ru_utime),
    };
}

static int64_t add_totals(struct whole *whole, struct ctr_tally *total)
{
    int64_t counted = 0;

    CTR_EACH (meter, whole->meters)
        counted += ctr_meter_add_total(whole->job, meter, total);
    return counted;
}

static void plan_attendance(struct whole *whole)
{
    int64_t poll_at = whole->poll.due;

    whole->attend_at = whole->confirm_at && poll_at ? MIN(whole->confirm_at, poll_at)
                                                    : MAX(whole->confirm_at, poll_at);
}

/*
 * A task that is being born while a set is switched can keep the old state, and pass it on. So the
 * switch is repeated at growing distances, which costs nothing where it had worked.
 */
static void note_switch(struct whole *whole, int64_t now)
{
    whole->switched_at = now;
    whole->confirm_at = now + CTR_MILLISECOND / 2;
    plan_attendance(whole);
}

static void confirm_switch(struct whole *whole)
{
    int64_t now = ctr_now();

    if (!whole->confirm_at || now < whole->confirm_at)
        return;
    CTR_EACH (meter, whole->meters)
        ctr_meter_enable(whole->job, meter);
    whole->confirm_at =
        now - whole->switched_at < CTR_SECOND / 10 ? now + 7 * (now - whole->switched_at) : 0;
}

static void start(struct whole *whole, int64_t now)
{
    struct ctr_job *job = whole->job;

    job->started_at = now;
    ctr_poll_start(&whole->poll, job, &whole->meters);
    plan_attendance(whole);
    CTR_EACH (meter, whole->meters) {
        if (job->argv)
            meter->taken_at = now;
        else
            ctr_meter_restart(job, meter, now);
    }
    if (!job->argv && job->needs_usage) {
        ctr_usage_of_tree(job->session->machine, job->pid, &whole->taken);
        whole->faults_at_start = whole->taken.figures[CTR_MINOR_FAULTS];
        ctr_unwaited_watch(&whole->unwaited, job->pid, false);
    }
    if (job->argv)
        whole->setid = (struct ctr_setid_watch){job->session->machine, job->pid, job->argv[0]};
    else
        whole->cpu_time_at_start = ctr_setid_watch_running(&whole->setid, job->session->machine,
                                                           job->pid, whole->meters.count);
    if (!job->argv && job->session->run.rotates)
        note_switch(whole, now);
}

static void mark_lost_counters(struct whole *whole, struct ctr_setid_times times,
                               struct ctr_tally *tally)
{
    const struct ctr_job *job = whole->job;

    ctr_setid_check(&whole->setid, times);
    CTR_EACH_SET (set, job)
        ctr_setid_mark(&whole->setid, job->plans[set]->set, tally->counts + job->first_count[set]);
}

static void report_tick(struct whole *whole, struct ctr_setid_times check, int64_t now)
{
    struct ctr_job *job = whole->job;
    const char *name = name_of(whole);

    CTR_EACH_SET (set, job)
        whole->sum.spans[set] = whole->delta.spans[set];
    if (!job->argv || job->command.has_execed) {
        check.counted = add_totals(whole, &whole->delta);
        mark_lost_counters(whole, check, &whole->sum);
    }
    ctr_job_tick_rows(job, &(struct ctr_row){.subject = job->subject, .time = now, .name = name},
                      &whole->sum);
    ctr_session_emit(job->session);
}

static bool tick(void *self, enum ctr_tick tick, int64_t now)
{
    struct whole *whole = self;
    struct ctr_job *job = whole->job;

    if (tick == CTR_TICK_DISCARD) {
        start(whole, now);
        return true;
    }
    if (job->argv)
        ctr_command_listen(&job->command);
    /* The first set starts at the exec, whenever that comes, so it keeps its turn until then. */
    bool rotates = job->session->run.rotates && (!job->argv || job->command.has_execed);
    struct ctr_setid_times check = scheduler_times(whole);
    size_t next = (job->active + 1) % job->end_set;

    CTR_EACH (meter, whole->meters)
        if (rotates)
            ctr_meter_switch(job, meter, next);
    now = take_all(whole, now);
    report_tick(whole, check, now);
    if (rotates) {
        job->active = next;
        note_switch(whole, now);
    }
    return true;
}

static bool attend(void *self, pid_t child, bool *has_ended)
{
    struct whole *whole = self;
    struct ctr_job *job = whole->job;

    (void)child;
    confirm_switch(whole);
    ctr_poll_if_due(&whole->poll, job, &whole->meters);
    plan_attendance(whole);
    /* The zombie is kept for finish, which reads its /proc files. */
    *has_ended = whole->has_ended =
        job->argv ? ctr_command_is_zombie(&job->command)
                  : poll(&(struct pollfd){whole->end_fd, POLLIN, 0}, 1, 0) > 0;
    if (whole->has_ended && job->argv && whole->is_reported)
        ctr_job_reap(job);
    return true;
}

static void report_end(struct whole *whole, int64_t now)
{
    struct ctr_job *job = whole->job;

    if (job->argv)
        ctr_command_listen(&job->command);
    whole->has_survivors = job->argv && whole->has_ended &&
                           ctr_survivors_exist(&whole->survivors, job->session->machine, job->pid);

    struct ctr_setid_times check = scheduler_times(whole);
    now = take_all(whole, now);
    check.counted = add_totals(whole, &job->total);
    mark_lost_counters(whole, check, &job->total);
    job->ended_at = now;
    if (whole->has_ended && !job->command.exec_error && !job->is_set_unfinished)
        ctr_job_tally_rows(
            job,
            &(struct ctr_row){
                .type = CTR_EXIT, .subject = job->subject, .time = now, .name = name_of(whole)},
            &job->total, now - job->started_at);
    ctr_session_emit(job->session);
    if (whole->has_survivors)
        ctr_job_note_survivors(job, whole->survivors.page);
}

static bool finish(void *self, bool is_well, int64_t now)
{
    struct whole *whole = self;

    if (is_well)
        report_end(whole, now);
    if (whole->has_ended && whole->job->argv)
        ctr_job_reap(whole->job);
    ctr_poll_stop(&whole->poll);
    plan_attendance(whole);
    whole->is_reported = true;
    return true;
}

static bool open_meters(struct whole *whole, struct ctr_sampler *sampler)
{
    struct ctr_job *job = whole->job;

    if (!job->argv) {
        sampler->end_fd = whole->end_fd =
            ctr_watch_process(job->session->machine, job->pid, &job->session->error);
        return sampler->end_fd >= 0 && ctr_meters_attach(job, &whole->meters);
    }
    sampler->command = &job->command;
    ctr_survivors_watch(&whole->survivors, job->pid);
    if (job->needs_usage)
        ctr_unwaited_watch(&whole->unwaited, job->pid, true);
    CTR_APPEND(&job->session->pool, whole->meters) = (struct ctr_meter){0};
    return ctr_meter_open(job, whole->meters.items,
                          &(struct ctr_target){
                              .pid = job->pid, .cpu = -1, .inherits = true, .starts_on_exec = true},
                          0) ||
           ctr_meter_explain_failure(job, 1);
}

bool ctr_count_whole(struct ctr_job *job)
{
    struct whole whole = {.job = job, .delta = ctr_tally_new(job), .sum = ctr_tally_new(job)};
    struct ctr_sampler sampler = {.self = &whole,
                                  .end_fd = -1,
                                  .attend_at = &whole.attend_at,
                                  .tick = tick,
                                  .attend = attend,
                                  .finish = finish};
    bool is_well = open_meters(&whole, &sampler) && ctr_job_open_report(job) &&
                   ctr_loop_run(job->session, &sampler);

    CTR_EACH (meter, whole.meters)
        ctr_meter_close(job, meter);
    ctr_survivors_close(&whole.survivors);
    ctr_unwaited_close(&whole.unwaited);
    free(whole.delta.counts);
    free(whole.sum.counts);
    return is_well;
}
