#include "cputrack/runs.h"

#include "base/clock.h"
#include "cli/listing.h"
#include "cli/track/job.h"
#include "cputrack/compare.h"
#include "cputrack/input.h"
#include "cputrack/passes.h"
#include "cputrack/tasks.h"

#include <stdio.h>
#include <unistd.h>
#include <wordexp.h>

struct tracker {
    struct ctr_job job;
    const struct ctr_track_request *request;
    ctr_passes passes; /* none if one run has all the sets */
    ctr_inputs inputs;
};

static bool plan_runs(struct tracker *tracker)
{
    const struct ctr_track_request *request = tracker->request;
    struct ctr_session *session = tracker->job.session;
    const ctr_sets *sets = &session->run.sets;

    for (size_t i = 0; request->in_passes && i < sets->count; i++)
        ctr_passes_add(&session->pool, &tracker->passes, i, tracker->job.plans[i]);
    if (tracker->passes.count > sets->count)
        ctr_session_note(
            session, "the PMU cannot hold a set's events at once, so exact counts take %zu passes",
            tracker->passes.count);
    CTR_EACH (pass, tracker->passes)
        if (pass->splits_event && request->by_thread)
            return ctr_misuse(&session->error,
                              "%s has a sum that takes several passes, so no thread's row could "
                              "show it; leave out -f and -v, or --passes",
                              sets->items[pass->set]->label);
    return (tracker->passes.count < 2 && request->repeats < 2 && !request->versus) ||
           ctr_inputs_open(&tracker->inputs, session);
}

static bool run_once(struct tracker *tracker, char **argv)
{
    struct ctr_job *job = &tracker->job;
    struct ctr_session *session = job->session;

    if (!ctr_inputs_rewind(&tracker->inputs, &session->error) || !ctr_job_start_run(job, argv))
        return false;

    bool is_well =
        ctr_inputs_feed(&tracker->inputs, &session->error) &&
        (tracker->request->by_thread ? ctr_count_threads(job) : ctr_count_inherited(job));
    is_well &= ctr_inputs_finish(&tracker->inputs, &session->error);
    ctr_job_end_run(job);
    return is_well;
}

static void choose_pass(struct tracker *tracker, size_t index)
{
    struct ctr_job *job = &tracker->job;
    const struct ctr_pass *pass = &tracker->passes.items[index];

    job->first_set = pass->set;
    job->end_set = pass->set + 1;
    job->plans[pass->set] = pass->plan;
    job->has_next_pass = index + 1 < tracker->passes.count;
    job->is_set_unfinished = job->has_next_pass && pass[1].set == pass->set;
}

/* Each pass, or one run for all. It stops early when the command is killed or cannot run. */
static bool run_passes(struct tracker *tracker, char **argv)
{
    struct ctr_job *job = &tracker->job;
    struct ctr_session *session = job->session;
    size_t sets = session->run.sets.count;
    int status = 0;
    bool is_well = true;

    ctr_tally_clear(job, &job->total);
    for (size_t pass = 0; is_well && (!pass || job->has_next_pass); pass++) {
        if (tracker->passes.count)
            choose_pass(tracker, pass);
        is_well = run_once(tracker, argv);
        if (is_well && pass && session->status != status && !tracker->request->repeats)
            ctr_say("pass %zu ended with status %d, and an earlier one with %d; their counts may "
                    "be of different work",
                    pass + 1, session->status, status);
        status = status ? status : session->status;
        if (job->command.signal || job->command.exec_error || session->stop_signal ||
            (status && tracker->request->repeats))
            break;
    }
    for (size_t i = job->first_count[job->first_set];
         job->is_set_unfinished && i < job->first_count[job->end_set]; i++)
        job->total.counts[i] = ctr_missing("not all of its passes ran");
    job->first_set = 0;
    job->end_set = sets;
    session->status = status;
    return is_well;
}

static void report_total(struct tracker *tracker, uint32_t runs)
{
    struct ctr_job *job = &tracker->job;

    if (tracker->passes.count > 1)
        job->subject.id[CTR_PID] = CTR_NONE; /* each pass had its own */
    ctr_job_report_total(job, runs);
}

static void show_progress(const struct tracker *tracker, uint64_t done)
{
    const struct ctr_job *job = &tracker->job;
    uint64_t runs = tracker->request->repeats;
    int64_t elapsed = job->session->start ? ctr_now() - job->session->start : 0;

    if (!isatty(STDERR_FILENO))
        return;
    /* The cursor goes back to the start, so the command's own output writes over the line. */
    fputs("\033[K", stderr);
    if (done && done < runs)
        fprintf(stderr, "run %llu of %llu, about %.0f s left\r", (unsigned long long)done + 1,
                (unsigned long long)runs,
                ctr_seconds(elapsed) / (double)done * (double)(runs - done));
    else if (!done)
        fprintf(stderr, "run 1 of %llu\r", (unsigned long long)runs);
}

static bool run_side(struct tracker *tracker, struct ctr_comparison *comparison, enum ctr_side side,
                     char **argv)
{
    struct ctr_job *job = &tracker->job;
    struct ctr_session *session = job->session;

    job->subject.label[CTR_COMMAND] = ctr_side_names[side];
    if (!run_passes(tracker, argv))
        return false;
    if (session->stop_signal)
        return true;
    if (session->status)
        return ctr_fail(
            &session->error, ECANCELED,
            "run %d of %s ended with status %d, so there are no statistics; every run must succeed",
            job->subject.id[CTR_RUN], argv[0], session->status);
    ctr_job_tally_rows(job, &(struct ctr_row){.type = CTR_EXIT, .time = job->ended_at}, &job->total,
                       0);
    CTR_EACH (row, session->batch.rows)
        ctr_comparison_add(comparison, side, *row);
    session->batch.rows.count = 0;
    return true;
}

static bool run_repeats(struct tracker *tracker, struct ctr_comparison *comparison,
                        char **commands[CTR_SIDES])
{
    struct ctr_job *job = &tracker->job;
    struct ctr_session *session = job->session;
    struct ctr_tally sum = ctr_tally_new(job, &session->pool);
    uint32_t runs = 0;

    for (uint64_t round = 0; round < tracker->request->repeats && !session->stop_signal; round++) {
        job->subject.id[CTR_RUN] = (int)round + 1;
        show_progress(tracker, round);
        /* AB, BA, AB: neither side always comes second, and a steady drift cancels. */
        for (uint64_t turn = round; turn < round + CTR_SIDES && !session->stop_signal; turn++) {
            enum ctr_side side = (enum ctr_side)(turn % CTR_SIDES);

            session->awaits_command = turn == 0 && commands[turn + 1];
            if (commands[side] && !run_side(tracker, comparison, side, commands[side]))
                return false;
            if (side != CTR_MEASURED || session->stop_signal)
                continue;
            ctr_tally_add(job, &sum, &job->total);
            CTR_EACH_SET (set, job)
                sum.spans[set] += job->total.spans[set];
            runs++;
        }
    }
    show_progress(tracker, tracker->request->repeats);
    session->status = ctr_comparison_report(comparison);
    if (session->stop_signal)
        session->status = 128 + session->stop_signal;
    job->total = sum;
    job->subject = ctr_no_subject;
    report_total(tracker, runs);
    return true;
}

static bool repeat(struct tracker *tracker)
{
    struct ctr_session *session = tracker->job.session;
    struct ctr_comparison comparison = {.session = session, .request = tracker->request};
    const char *versus = tracker->request->versus;
    wordexp_t words = {0};

    /* Through a shell, the other command would pay for one that the measured command does not. */
    if (versus && (wordexp(versus, &words, WRDE_NOCMD) != 0 || !words.we_wordc))
        return ctr_misuse(&session->error,
                          "--versus takes one command with its arguments, not '%.200s'; for pipes "
                          "and the like, run both sides with sh -c",
                          versus);

    bool is_well =
        ctr_comparison_prepare(&comparison) &&
        run_repeats(tracker, &comparison, (char **[]){session->options.command, words.we_wordv});
    if (versus)
        wordfree(&words);
    return is_well;
}

bool ctr_track_runs(struct ctr_session *session, const struct ctr_track_request *request)
{
    struct tracker tracker = {.request = request};

    if (session->options.is_dry_run)
        return ctr_list_dry_run(session, NULL);
    if (!ctr_job_open(&tracker.job, session))
        return false;
    tracker.job.is_repeated = request->repeats;
    tracker.job.is_verbose = request->is_verbose;
    session->run.rotates &= !request->in_passes;
    if (request->in_passes || request->repeats)
        session->options.interval = 0;

    bool is_well =
        plan_runs(&tracker) &&
        (request->repeats ? repeat(&tracker) : run_passes(&tracker, session->options.command));
    if (is_well && !request->repeats && !tracker.job.command.exec_error)
        report_total(&tracker, 0);
    return is_well;
}
