/* One run of a program under the counters, counted as a whole or thread by thread. */
#pragma once

#include "cli/loop.h"
#include "count/plan.h"

/* Each set's counts since some start. */
struct ctr_tally {
    struct ctr_count *counts; /* set after set */
    int64_t *spans;           /* for each set: how long it was counting */
};

struct ctr_job {
    struct ctr_session *session;
    struct ctr_plan **plans; /* for each set */
    size_t *first_count;     /* for each set, its place in a tally; then a tally's size */
    bool needs_usage;
    bool is_repeated, is_verbose; /* no run has a usage record; tasks have start and end rows */

    char **argv; /* NULL when attaching */
    struct ctr_command command;
    pid_t pid;
    struct ctr_subject subject; /* of its rows */
    size_t first_set, end_set;  /* all sets, or the one of a pass */
    size_t active;              /* under rotation */
    int64_t started_at, turn_started_at, ended_at;

    struct ctr_tally total;
    int64_t waited;    /* on run queues, by all threads; or -1 if that is unknown */
    int io_fd;         /* the command's /proc/PID/io, or -1 */
    long own_switches; /* that tracing cost the command and the children it waited for */
    bool has_next_pass, is_set_unfinished; /* its other events are in that pass */
    ctr_names notes;
};

static inline bool ctr_job_counts_now(const struct ctr_job *job, size_t set)
{
    return job->session->run.rotates ? set == job->active
                                     : set >= job->first_set && set < job->end_set;
}

/* How long the set has been counting. For threads, whose total holds the spans of past turns. */
static inline int64_t ctr_job_turn_time(const struct ctr_job *job, size_t set, int64_t now)
{
    return job->total.spans[set] + (ctr_job_counts_now(job, set) ? now - job->turn_started_at : 0);
}

#define CTR_EACH_SET(set, job) for (size_t set = (job)->first_set; (set) < (job)->end_set; (set)++)

/* Whether every set opens a perf event, and none has only rusage. */
bool ctr_job_has_counters(const struct ctr_job *job);

/* The counts start unused. */
struct ctr_tally ctr_tally_new(const struct ctr_job *job, struct ctr_pool *pool);
void ctr_tally_clear(const struct ctr_job *job, struct ctr_tally *tally);
void ctr_tally_add(const struct ctr_job *job, struct ctr_tally *sum, const struct ctr_tally *part);

/* Adds a row like the model, whose time is on the monotonic clock. set may be CTR_NONE. */
struct ctr_row *ctr_job_row(struct ctr_job *job, const struct ctr_row *model, int set);
/* Adds a row for each set of the tally; unless that is the job's total, only if it had a turn. */
void ctr_job_tally_rows(struct ctr_job *job, const struct ctr_row *model,
                        const struct ctr_tally *tally, int64_t lifetime);
/* Adds a tick for each set that is counting. */
void ctr_job_tick_rows(struct ctr_job *job, const struct ctr_row *model,
                       const struct ctr_tally *delta);
/* Tells the user, once, something that came to light while the report was open. */
CTR_PRINTF(2, 3) void ctr_job_note(struct ctr_job *job, const char *format, ...);
void ctr_job_note_survivors(struct ctr_job *job, bool is_sure);
/* Opens the report, unless an earlier run has. */
bool ctr_job_open_report(struct ctr_job *job);
/* Collects the command's zombie, and reports what it used. */
void ctr_job_reap(struct ctr_job *job);

/* One run with inherited counters. The rest are its steps, for a tool that makes other runs. */
bool ctr_track(struct ctr_session *session);
bool ctr_job_open(struct ctr_job *job, struct ctr_session *session);
/* Forks the command, if there is one, and holds it before its exec. */
bool ctr_job_start_run(struct ctr_job *job, char **argv);
/* Runs the job to its end, and leaves its total. */
bool ctr_count_inherited(struct ctr_job *job);
void ctr_job_end_run(struct ctr_job *job);
void ctr_job_report_total(struct ctr_job *job, uint32_t runs);
