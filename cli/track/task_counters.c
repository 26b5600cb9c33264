#include "cli/track/task_counters.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    OPEN_TRIES = 16
};

static const char unread[] = "its counters could not be read";

static struct ctr_process_target target_of(const struct ctr_job *job)
{
    struct ctr_process_target target = {.pid = job->argv ? 0 : job->pid,
                                        .plans = job->plans + job->first_set,
                                        .plan_count = job->end_set - job->first_set};

    CTR_EACH_SET (set, job)
        if (ctr_job_counts_now(job, set))
            target.shared_groups += job->plans[set]->groups.count;
    return target;
}

static bool open_each_set(struct ctr_job *job, struct ctr_task_counters *task_counters,
                          const struct ctr_target *target)
{
    struct ctr_session *session = job->session;
    struct ctr_target own = *target;

    own.shared_groups += target_of(job).shared_groups;
    CTR_EACH_SET (set, job) {
        own.starts_on_exec = target->starts_on_exec && ctr_job_counts_now(job, set);
        task_counters->counters[set] =
            ctr_counters_open(session->machine, job->plans[set], &own, &session->error);
        if (!task_counters->counters[set]) {
            task_counters->lost =
                session->error.code == EMFILE
                    ? "there were too few file descriptors"
                    : "the kernel refused to count it, as it does a set-id program";
            return false;
        }
    }
    return true;
}

static void close_counters(const struct ctr_job *job, struct ctr_task_counters *task_counters)
{
    CTR_EACH_SET (set, job) {
        ctr_counters_close(task_counters->counters[set]);
        task_counters->counters[set] = NULL;
    }
}

/* A task that was born between two members of a group makes it unreadable. */
static bool is_torn(const struct ctr_job *job, const struct ctr_task_counters *task_counters)
{
    struct ctr_group_reading reading;

    CTR_EACH_SET (set, job)
        CTR_EACH (group, task_counters->counters[set]->groups)
            if (group->members.count > 1 && read(group->fds[0], &reading, sizeof reading) < 0)
                return true;
    return false;
}

static bool open_counters(struct ctr_job *job, struct ctr_task_counters *task_counters,
                          const struct ctr_target *target)
{
    for (int tries = task_counters->may_run && target->inherits ? OPEN_TRIES : 1;;
         close_counters(job, task_counters)) {
        bool is_open = open_each_set(job, task_counters, target);

        if (!--tries ||
            (is_open ? !is_torn(job, task_counters) : job->session->error.code != EINVAL))
            return is_open;
    }
}

static void init(const struct ctr_job *job, struct ctr_task_counters *task_counters, int64_t now)
{
    size_t sets = job->session->run.sets.count;

    *task_counters = (struct ctr_task_counters){.kept = ctr_tally_new(job),
                                                .counters = calloc(sets, sizeof(void *)),
                                                .spare = calloc(sets, sizeof(void *)),
                                                .own_switches = calloc(sets, sizeof(uint64_t)),
                                                .taken_at = now,
                                                .may_run = task_counters->may_run};
    if (!task_counters->counters || !task_counters->spare || !task_counters->own_switches)
        ctr_out_of_memory();
}

bool ctr_task_counters_open(struct ctr_job *job, struct ctr_task_counters *task_counters,
                            const struct ctr_target *target, int64_t now)
{
    init(job, task_counters, now);
    return open_counters(job, task_counters, target);
}

bool ctr_task_counters_attach(struct ctr_job *job, ctr_task_counter_list *threads)
{
    const struct ctr_process_target target = target_of(job);
    ctr_counters_list opened = {0};
    bool is_attached = ctr_process_attach(&job->session->builder, &target, &opened);

    for (size_t i = 0; i < opened.count;) {
        struct ctr_task_counters task_counters = {0};

        init(job, &task_counters, 0);
        CTR_EACH_SET (set, job)
            task_counters.counters[set] = opened.items[i++];
        CTR_APPEND(&job->session->pool, *threads) = task_counters;
    }
    return is_attached;
}

bool ctr_task_counters_explain_failure(struct ctr_job *job, size_t threads)
{
    const struct ctr_process_target target = target_of(job);

    return ctr_explain_thread_failure(&target, threads, &job->session->error);
}

static void add_counts(const struct ctr_job *job, size_t set, struct ctr_count *sums,
                       const struct ctr_count *counts)
{
    for (size_t i = 0; i < job->plans[set]->set->events.count; i++)
        ctr_count_add(&sums[i], &counts[i]);
}

/* For counters that end with no successor. NULL stands for those that could not be read. */
static void keep_counts(struct ctr_job *job, struct ctr_task_counters *task_counters, size_t set,
                        struct ctr_counters *counters, const char *lost)
{
    struct ctr_count counts[CTR_WIDTH_LIMIT];

    if (!task_counters->untaken.counts)
        task_counters->untaken = ctr_tally_new(job);
    if (counters)
        ctr_counters_total(counters, counts);
    else
        ctr_counts_missing(job->plans[set]->set, lost, counts);
    add_counts(job, set, task_counters->kept.counts + job->first_count[set], counts);
    if (counters)
        ctr_counters_take_delta(counters, counts);
    add_counts(job, set, task_counters->untaken.counts + job->first_count[set], counts);
}

static void swap_counters(struct ctr_task_counters *task_counters)
{
    struct ctr_counters **counters = task_counters->counters;

    task_counters->counters = task_counters->spare;
    task_counters->spare = counters;
}

bool ctr_task_counters_open_spare(struct ctr_job *job, struct ctr_task_counters *task_counters,
                                  const struct ctr_target *target)
{
    const char *lost = task_counters->lost;

    swap_counters(task_counters);

    bool is_open = open_counters(job, task_counters, target);
    if (!is_open)
        close_counters(job, task_counters);
    swap_counters(task_counters);
    task_counters->spare_lost = task_counters->lost;
    task_counters->lost = lost;
    return is_open;
}

void ctr_task_counters_take_spare(struct ctr_job *job, struct ctr_task_counters *task_counters)
{
    swap_counters(task_counters);
    CTR_EACH_SET (set, job) {
        struct ctr_counters *old = task_counters->spare[set], *new = task_counters->counters[set];
        bool is_read = old && ctr_counters_read(old);

        /* Scaled apart, the moment before an exec would often be missing when multiplexed. */
        if (is_read && new)
            ctr_counters_continue(new, old);
        else
            keep_counts(job, task_counters, set, is_read ? old : NULL,
                        old ? unread : task_counters->lost);
        if (new &&ctr_job_counts_now(job, set))
            ctr_counters_enable(new, true);
    }
    task_counters->lost = task_counters->spare_lost;
}

void ctr_task_counters_close_spare(const struct ctr_job *job,
                                   struct ctr_task_counters *task_counters)
{
    swap_counters(task_counters);
    close_counters(job, task_counters);
    swap_counters(task_counters);
}

void ctr_task_counters_close(const struct ctr_job *job, struct ctr_task_counters *task_counters)
{
    if (task_counters->counters)
        close_counters(job, task_counters);
    free(task_counters->counters);
    free(task_counters->spare);
    free(task_counters->own_switches);
    free(task_counters->kept.counts);
    free(task_counters->untaken.counts);
    *task_counters = (struct ctr_task_counters){0};
}

void ctr_task_counters_enable(const struct ctr_job *job,
                              const struct ctr_task_counters *task_counters)
{
    CTR_EACH_SET (set, job)
        if (task_counters->counters && task_counters->counters[set])
            ctr_counters_enable(task_counters->counters[set], ctr_job_counts_now(job, set));
}

void ctr_task_counters_switch(const struct ctr_job *job,
                              const struct ctr_task_counters *task_counters, size_t next)
{
    if (task_counters->counters[job->active])
        ctr_counters_enable(task_counters->counters[job->active], false);
    if (task_counters->counters[next])
        ctr_counters_enable(task_counters->counters[next], true);
}

void ctr_task_counters_restart(const struct ctr_job *job, struct ctr_task_counters *task_counters,
                               int64_t now)
{
    CTR_EACH_SET (set, job) {
        if (!task_counters->counters[set])
            continue;
        /* Active sets stay enabled: a child forked while they were disabled would keep them so. */
        if (!ctr_job_counts_now(job, set))
            ctr_counters_enable(task_counters->counters[set], false);
        if (ctr_counters_read(task_counters->counters[set]))
            ctr_counters_restart(task_counters->counters[set]);
    }
    task_counters->taken_at = now;
}

static void subtract_own_switches(const struct ctr_set *set, uint64_t own, struct ctr_count *counts)
{
    for (size_t i = 0; own && i < set->events.count; i++) {
        const struct ctr_event *event = &set->events.items[i];

        if (ctr_event_software_id(event) == PERF_COUNT_SW_CONTEXT_SWITCHES &&
            event->mode & CTR_KERNEL && ctr_has_value(&counts[i]))
            counts[i].raw = counts[i].value -= own < counts[i].value ? own : counts[i].value;
    }
}

static void take_usage(const struct ctr_job *job, struct ctr_task_counters *task_counters,
                       size_t set, const struct ctr_usage *usage, struct ctr_count *counts)
{
    const struct ctr_set *columns = job->plans[set]->set;

    for (size_t i = 0; i < columns->events.count; i++) {
        struct ctr_count *kept = &task_counters->kept.counts[job->first_count[set] + i];

        if (columns->events.items[i].source != CTR_FROM_RUSAGE)
            continue;
        counts[i] = ctr_usage_count(usage, &columns->events.items[i]);
        /* What an earlier tick lacked, a later one makes up for, unless it went to another set. */
        if (!job->session->run.rotates)
            *kept = kept->value || (kept->quality == CTR_EXACT && !counts[i].missing_parts)
                        ? ctr_exact(kept->value)
                        : ctr_unused();
        ctr_count_add(kept, &counts[i]);
    }
}

void ctr_task_counters_read(const struct ctr_job *job, struct ctr_task_counters *task_counters)
{
    CTR_EACH_SET (set, job) {
        struct ctr_counters *counters = task_counters->counters[set];

        if (!counters || !ctr_job_counts_now(job, set) || ctr_counters_read(counters))
            continue;
        task_counters->lost = unread;
        ctr_counters_close(counters);
        task_counters->counters[set] = NULL;
    }
}

void ctr_task_counters_take(struct ctr_job *job, struct ctr_task_counters *task_counters,
                            const struct ctr_usage *usage, int64_t now, struct ctr_tally *delta)
{
    CTR_EACH_SET (set, job) {
        struct ctr_count *counts = delta->counts + job->first_count[set];
        struct ctr_counters *counters = task_counters->counters[set];

        if (!ctr_job_counts_now(job, set))
            continue;
        if (counters)
            ctr_counters_take_delta(counters, counts);
        else
            ctr_counts_missing(job->plans[set]->set, task_counters->lost, counts);
        if (task_counters->untaken.counts)
            add_counts(job, set, counts, task_counters->untaken.counts + job->first_count[set]);
        if (usage)
            take_usage(job, task_counters, set, usage, counts);
        subtract_own_switches(job->plans[set]->set, task_counters->untaken_switches, counts);
        task_counters->own_switches[set] += task_counters->untaken_switches;
        delta->spans[set] = now > task_counters->taken_at ? now - task_counters->taken_at : 1;
        task_counters->kept.spans[set] += delta->spans[set];
    }
    if (task_counters->untaken.counts)
        ctr_tally_clear(job, &task_counters->untaken);
    task_counters->untaken_switches = 0;
    task_counters->taken_at = now;
}

int64_t ctr_task_counters_add_total(struct ctr_job *job,
                                    const struct ctr_task_counters *task_counters,
                                    struct ctr_tally *sum)
{
    struct ctr_count counts[CTR_WIDTH_LIMIT];
    int64_t counted = 0;

    CTR_EACH_SET (set, job) {
        const struct ctr_set *columns = job->plans[set]->set;
        size_t first = job->first_count[set];
        int64_t enabled = 0;

        if (task_counters->counters[set])
            enabled = ctr_counters_total(task_counters->counters[set], counts);
        else
            ctr_counts_missing(columns, task_counters->lost, counts);
        counted = job->session->run.rotates ? counted + enabled
                  : enabled > counted       ? enabled
                                            : counted;
        for (size_t i = 0; i < columns->events.count; i++)
            ctr_count_add(&counts[i], &task_counters->kept.counts[first + i]);
        subtract_own_switches(columns, task_counters->own_switches[set], counts);
        for (size_t i = 0; i < columns->events.count; i++)
            ctr_count_add(&sum->counts[first + i], &counts[i]);
        sum->spans[set] = task_counters->kept.spans[set];
    }
    return counted;
}
