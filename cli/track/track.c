/* The run's sets on a command or a running process: cputrack, and trapstat on a program. */
#include "cli/track/job.h"

#include "cli/listing.h"
#include "count/usage.h"

#include <unistd.h>

bool ctr_job_open(struct ctr_job *job, struct ctr_session *session)
{
    const ctr_sets *sets = &session->run.sets;

    if (!ctr_machine_is_live(session->machine))
        return ctr_misuse(
            &session->error,
            "a program runs on the live machine; leave out --sysroot, or add --dry-run");
    if (!ctr_signals_take(&session->signals, &session->error))
        return false;
    *job = (struct ctr_job){.session = session,
                            .pid = session->options.pid,
                            .subject = ctr_no_subject,
                            .end_set = sets->count,
                            .needs_usage = ctr_sets_need_usage(sets)};
    CTR_RESERVE(&session->pool, job->plans, sets->count);
    CTR_RESERVE(&session->pool, job->first_count, sets->count + 1);
    for (size_t i = 0; i < sets->count; i++) {
        job->plans[i] = ctr_plan_make(&session->pool, sets->items[i], -1, true);
        job->first_count[i + 1] = job->first_count[i] + sets->items[i]->events.count;
    }
    job->total = ctr_tally_new(job, &session->pool);
    return true;
}

bool ctr_job_start_run(struct ctr_job *job, char **argv)
{
    struct ctr_session *session = job->session;

    job->argv = argv;
    job->waited = -1;
    job->own_switches = 0;
    job->io_fd = -1;
    if (argv && !ctr_command_fork(&job->command, argv, &session->signals, &session->error))
        return false;
    job->subject.id[CTR_PID] = job->pid = argv ? job->command.pid : job->pid;
    return true;
}

void ctr_job_end_run(struct ctr_job *job)
{
    ctr_command_close(&job->command);
    if (job->io_fd >= 0)
        close(job->io_fd);
}

void ctr_job_report_total(struct ctr_job *job, uint32_t runs)
{
    struct ctr_row model = {.type = CTR_TOTAL, .subject = job->subject, .time = job->ended_at};

    ctr_job_tally_rows(job, &model, &job->total, job->ended_at - job->started_at);
    CTR_EACH (row, job->session->batch.rows)
        (*row)->members = runs;
    ctr_session_emit(job->session);
}

bool ctr_track(struct ctr_session *session)
{
    struct ctr_job job;

    if (session->options.is_dry_run)
        return ctr_list_dry_run(session, NULL);
    if (!ctr_job_open(&job, session) || !ctr_job_start_run(&job, session->options.command))
        return false;

    bool is_well = ctr_count_inherited(&job);
    ctr_job_end_run(&job);
    if (is_well && !job.command.exec_error)
        ctr_job_report_total(&job, 0);
    return is_well;
}
