#include "cli/track/job.h"

#include "base/clock.h"
#include "base/parse.h"
#include "count/usage.h"
#include "report/json_text.h"

#include <stdio.h>
#include <unistd.h>

enum {
    BLOCK_BYTES = 512
};

bool ctr_job_has_counters(const struct ctr_job *job)
{
    CTR_EACH_SET (set, job)
        if (!job->plans[set]->parts.count)
            return false;
    return true;
}

struct ctr_tally ctr_tally_new(const struct ctr_job *job, struct ctr_pool *pool)
{
    size_t sets = job->session->run.sets.count, counts = job->first_count[sets];
    struct ctr_tally tally = {ctr_pool_reserve(
        pool, NULL, 1, counts * sizeof *tally.counts + sets * sizeof *tally.spans)};

    tally.spans = (int64_t *)(tally.counts + counts);
    ctr_tally_clear(job, &tally);
    return tally;
}

void ctr_tally_clear(const struct ctr_job *job, struct ctr_tally *tally)
{
    size_t sets = job->session->run.sets.count;

    for (size_t i = 0; i < job->first_count[sets]; i++)
        tally->counts[i] = ctr_unused();
    memset(tally->spans, 0, sets * sizeof *tally->spans);
}

void ctr_tally_add(const struct ctr_job *job, struct ctr_tally *sum, const struct ctr_tally *part)
{
    for (size_t i = 0; i < job->first_count[job->session->run.sets.count]; i++)
        ctr_count_add(&sum->counts[i], &part->counts[i]);
}

struct ctr_row *ctr_job_row(struct ctr_job *job, const struct ctr_row *model, int set)
{
    struct ctr_row *row = ctr_session_row(job->session, model->type, set, model->time);

    row->subject = model->subject;
    row->name = model->name;
    return row;
}

static struct ctr_row *tally_row(struct ctr_job *job, const struct ctr_row *model,
                                 const struct ctr_tally *tally, size_t set)
{
    struct ctr_row *row = ctr_job_row(job, model, (int)set);

    row->span = tally->spans[set];
    memcpy(row->counts, tally->counts + job->first_count[set], row->width * sizeof *row->counts);
    return row;
}

void ctr_job_tick_rows(struct ctr_job *job, const struct ctr_row *model,
                       const struct ctr_tally *delta)
{
    CTR_EACH_SET (set, job)
        if (ctr_job_counts_now(job, set))
            tally_row(job, model, delta, set);
}

void ctr_job_tally_rows(struct ctr_job *job, const struct ctr_row *model,
                        const struct ctr_tally *tally, int64_t lifetime)
{
    bool rotates = job->session->run.rotates;

    CTR_EACH_SET (set, job) {
        if (!tally->spans[set] && tally != &job->total)
            continue;

        struct ctr_row *row = tally_row(job, model, tally, set);
        row->ran = rotates && row->span ? ctr_share((double)row->span, (double)lifetime) : 0;
        for (size_t i = 0; !row->span && i < row->width; i++)
            row->counts[i] = ctr_missing(
                rotates ? "its set never had a turn; use --multiplex, --passes or a shorter -T"
                        : "its pass never ran");
    }
}

void ctr_job_note(struct ctr_job *job, const char *format, ...)
{
    char text[512];
    va_list values;

    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    if (ctr_names_have(&job->notes, text))
        return;
    CTR_APPEND(&job->session->pool, job->notes) = ctr_pool_copy(&job->session->pool, text);
    ctr_report_record(job->session->report,
                      json_pack("{ss so}", "type", "note", "text", ctr_json_string(text)));
}

void ctr_job_note_survivors(struct ctr_job *job, bool is_sure)
{
    ctr_job_note(job,
                 "%s %s processes running, and what they do from now on is not counted; keep a "
                 "daemon in the foreground, or attach to it with -p",
                 job->argv[0], is_sure ? "has left" : "seems to have left");
}

static bool reports_usage(const struct ctr_job *job)
{
    return job->argv && !job->is_repeated &&
           (job->session->options.display.with_summary || ctr_session_shows_metadata(job->session));
}

bool ctr_job_open_report(struct ctr_job *job)
{
    /* Only root can open this file once the process is a zombie. */
    job->command.tells_wait = reports_usage(job);
    if (reports_usage(job))
        job->io_fd = ctr_machine_open(job->session->machine, "/proc/%d/io", job->pid);
    return job->session->report || ctr_session_open_report(job->session);
}

static void set_seconds(json_t *record, const char *key, int64_t nanoseconds)
{
    json_object_set_new(record, key, json_real(ctr_seconds(nanoseconds)));
}

/* What only the zombie's /proc files tell. */
static json_t *usage_from_proc(struct ctr_job *job)
{
    struct ctr_machine *machine = job->session->machine;
    json_t *record = json_object();
    int64_t wait = ctr_wait_of(machine, job->pid, job->pid);
    uint64_t bytes;

    if (job->waited >= 0)
        set_seconds(record, "wait_seconds", job->waited);
    else if (wait >= job->command.before_exec.wait)
        set_seconds(record, "main_thread_wait_seconds", wait - job->command.before_exec.wait);
    if (job->io_fd < 0 || !ctr_buffer_read(&machine->text, job->io_fd, 4096))
        return record;
    if (ctr_field_count(machine->text.data, "rchar", &bytes))
        json_object_set_new(record, "read_bytes",
                            json_integer((json_int_t)bytes - job->command.before_exec.read_bytes));
    if (ctr_field_count(machine->text.data, "wchar", &bytes))
        json_object_set_new(record, "written_bytes", json_integer((json_int_t)bytes));
    return record;
}

static json_t *usage_record(const struct ctr_job *job)
{
    const struct ctr_command *command = &job->command;
    const struct rusage *usage = &command->usage, *ours = &command->before_exec.usage;
    long voluntary = usage->ru_nvcsw - ours->ru_nvcsw - job->own_switches;
    const struct {
        const char *key;
        long value;
    } counts[] = {
        {"minor_faults", usage->ru_minflt - ours->ru_minflt},
        {"major_faults", usage->ru_majflt - ours->ru_majflt},
        {"voluntary_switches", voluntary > 0 ? voluntary : 0},
        {"involuntary_switches", usage->ru_nivcsw - ours->ru_nivcsw},
        {"disk_read_bytes", (usage->ru_inblock - ours->ru_inblock) * BLOCK_BYTES},
        {"disk_written_bytes", (usage->ru_oublock - ours->ru_oublock) * BLOCK_BYTES},
    };
    json_t *record =
        json_pack("{ss si si}", "type", "usage", "pid", job->pid, "status", command->status);

    /* ru_maxrss survives an exec, so a peak from before it is only an upper bound. */
    if (usage->ru_maxrss <= ours->ru_maxrss)
        json_object_set_new(record, "peak_memory_is_bound", json_true());
    json_object_set_new(record, "peak_memory_bytes", json_integer(usage->ru_maxrss * 1024));
    for (size_t i = 0; i < CTR_LENGTH(counts); i++)
        json_object_set_new(record, counts[i].key, json_integer(counts[i].value));
    if (command->signal)
        json_object_set_new(record, "signal", json_integer(command->signal));
    set_seconds(record, "real_seconds",
                command->ended_at -
                    (command->before_exec.time ? command->before_exec.time : command->released_at));
    set_seconds(record, "user_seconds",
                ctr_timeval_ns(usage->ru_utime) - ctr_timeval_ns(ours->ru_utime));
    set_seconds(record, "system_seconds",
                ctr_timeval_ns(usage->ru_stime) - ctr_timeval_ns(ours->ru_stime));
    return record;
}

void ctr_job_reap(struct ctr_job *job)
{
    job->command.ended_at = ctr_now();
    ctr_command_listen(&job->command);

    json_t *from_proc = reports_usage(job) ? usage_from_proc(job) : NULL;
    ctr_command_reap(&job->command);
    if (from_proc && !job->command.exec_error) {
        json_t *record = usage_record(job);

        json_object_update(record, from_proc);
        ctr_report_record(job->session->report, record);
    }
    json_decref(from_proc);
}
