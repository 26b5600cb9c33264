#include "cli/track/task_counters.h"

#include <sys/param.h>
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

static bool open_each_set(struct ctr_job *job, struct ctr_counters **sets,
                          const struct ctr_target *target)
{
    struct ctr_session *session = job->session;
    struct ctr_target of_set = *target;

    of_set.shared_groups += target_of(job).shared_groups;
    CTR_EACH_SET (set, job) {
        of_set.starts_on_exec = target->starts_on_exec && ctr_job_counts_now(job, set);
        sets[set] = ctr_counters_open(session->machine, job->plans[set], &of_set, &session->error);
        if (!sets[set])
            return false;
    }
    return true;
}

static void close_sets(const struct ctr_job *job, struct ctr_counters **sets)
{
    CTR_EACH_SET (set, job) {
        ctr_counters_close(sets[set]);
        sets[set] = NULL;
    }
}

/* A task that was forked between the opens of two members makes their group unreadable. */
static bool is_torn(const struct ctr_job *job, struct ctr_counters **sets)
{
    struct ctr_group_reading reading;

    CTR_EACH_SET (set, job)
        CTR_EACH (group, sets[set]->groups)
            if (group->members.count > 1 && read(group->fds[0], &reading, sizeof reading) < 0)
                return true;
    return false;
}

/* NULL, or the reason for which counts will be missing. */
static const char *open_sets(struct ctr_job *job, struct ctr_counters **sets,
                             const struct ctr_target *target, bool may_run)
{
    const struct ctr_error *error = &job->session->error;

    for (int tries = may_run && target->inherits ? OPEN_TRIES : 1;; close_sets(job, sets)) {
        bool is_open = open_each_set(job, sets, target);

        if (--tries && (is_open ? is_torn(job, sets) : error->code == EINVAL))
            continue;
        if (is_open)
            return NULL;
        return error->code == EMFILE
                   ? "there were too few file descriptors"
                   : "the kernel refused to count it, as it does a set-id program";
    }
}

static void init(const struct ctr_job *job, struct ctr_task_counters *self, int64_t now)
{
    size_t sets = job->session->run.sets.count;

    *self = (struct ctr_task_counters){.taken_at = now, .may_run = self->may_run};
    self->kept = ctr_tally_new(job, &self->pool);
    self->sets = CTR_NEW(&self->pool, struct ctr_counters *, 2 * sets);
    self->spare = self->sets + sets;
    CTR_RESERVE(&self->pool, self->own_switches, sets);
}

bool ctr_task_counters_open(struct ctr_job *job, struct ctr_task_counters *self,
                            const struct ctr_target *target, int64_t now)
{
    init(job, self, now);
    self->lost = open_sets(job, self->sets, target, self->may_run);
    return !self->lost;
}

bool ctr_task_counters_attach(struct ctr_job *job, ctr_task_counter_list *threads)
{
    const struct ctr_process_target target = target_of(job);
    ctr_counters_list opened = {0};
    bool is_attached = ctr_process_attach(&job->session->builder, &target, &opened);

    for (size_t i = 0; i < opened.count;) {
        struct ctr_task_counters thread = {0};

        init(job, &thread, 0);
        CTR_EACH_SET (set, job)
            thread.sets[set] = opened.items[i++];
        CTR_APPEND(&job->session->pool, *threads) = thread;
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
static void keep_counts(struct ctr_job *job, struct ctr_task_counters *self, size_t set,
                        struct ctr_counters *counters, const char *lost)
{
    struct ctr_count counts[CTR_WIDTH_LIMIT];

    if (!self->untaken.counts)
        self->untaken = ctr_tally_new(job, &self->pool);
    if (counters)
        ctr_counters_total(counters, counts);
    else
        ctr_counts_missing(job->plans[set]->set, lost, counts);
    add_counts(job, set, self->kept.counts + job->first_count[set], counts);
    if (counters)
        ctr_counters_take_delta(counters, counts);
    add_counts(job, set, self->untaken.counts + job->first_count[set], counts);
}

bool ctr_task_counters_open_spare(struct ctr_job *job, struct ctr_task_counters *self,
                                  const struct ctr_target *target)
{
    self->spare_lost = open_sets(job, self->spare, target, self->may_run);
    if (self->spare_lost)
        close_sets(job, self->spare);
    return !self->spare_lost;
}

void ctr_task_counters_take_spare(struct ctr_job *job, struct ctr_task_counters *self)
{
    CTR_EACH_SET (set, job) {
        struct ctr_counters *old = self->sets[set], *fresh = self->spare[set];
        bool is_read = old && ctr_counters_read(old);

        self->sets[set] = fresh;
        self->spare[set] = old;

        /* Scaled apart, the moment before an exec would often be missing when multiplexed. */
        if (is_read && fresh)
            ctr_counters_continue(fresh, old);
        else
            keep_counts(job, self, set, is_read ? old : NULL, old ? unread : self->lost);
        if (fresh && ctr_job_counts_now(job, set))
            ctr_counters_enable(fresh, true);
    }
    self->lost = self->spare_lost;
}

void ctr_task_counters_close_spare(const struct ctr_job *job, struct ctr_task_counters *self)
{
    close_sets(job, self->spare);
}

void ctr_task_counters_close(const struct ctr_job *job, struct ctr_task_counters *self)
{
    if (self->sets)
        close_sets(job, self->sets);
    ctr_pool_free(&self->pool);
    *self = (struct ctr_task_counters){0};
}

void ctr_task_counters_enable(const struct ctr_job *job, const struct ctr_task_counters *self)
{
    CTR_EACH_SET (set, job)
        if (self->sets && self->sets[set])
            ctr_counters_enable(self->sets[set], ctr_job_counts_now(job, set));
}

void ctr_task_counters_switch(const struct ctr_job *job, const struct ctr_task_counters *self,
                              size_t next)
{
    if (self->sets[job->active])
        ctr_counters_enable(self->sets[job->active], false);
    if (self->sets[next])
        ctr_counters_enable(self->sets[next], true);
}

void ctr_task_counters_restart(const struct ctr_job *job, struct ctr_task_counters *self,
                               int64_t now)
{
    CTR_EACH_SET (set, job) {
        if (!self->sets[set])
            continue;
        /* Active sets stay enabled: a child forked while they were disabled would keep them so. */
        if (!ctr_job_counts_now(job, set))
            ctr_counters_enable(self->sets[set], false);
        if (ctr_counters_read(self->sets[set]))
            ctr_counters_restart(self->sets[set]);
    }
    self->taken_at = now;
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

static void take_usage(const struct ctr_job *job, struct ctr_task_counters *self, size_t set,
                       const struct ctr_usage *usage, struct ctr_count *counts)
{
    const struct ctr_set *columns = job->plans[set]->set;

    for (size_t i = 0; i < columns->events.count; i++) {
        struct ctr_count *kept = &self->kept.counts[job->first_count[set] + i];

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

void ctr_task_counters_read(const struct ctr_job *job, struct ctr_task_counters *self)
{
    CTR_EACH_SET (set, job) {
        struct ctr_counters *counters = self->sets[set];

        if (!counters || !ctr_job_counts_now(job, set) || ctr_counters_read(counters))
            continue;
        self->lost = unread;
        ctr_counters_close(counters);
        self->sets[set] = NULL;
    }
}

void ctr_task_counters_take(struct ctr_job *job, struct ctr_task_counters *self,
                            const struct ctr_usage *usage, int64_t now, struct ctr_tally *delta)
{
    CTR_EACH_SET (set, job) {
        struct ctr_count *counts = delta->counts + job->first_count[set];
        struct ctr_counters *counters = self->sets[set];

        if (!ctr_job_counts_now(job, set))
            continue;
        if (counters)
            ctr_counters_take_delta(counters, counts);
        else
            ctr_counts_missing(job->plans[set]->set, self->lost, counts);
        if (self->untaken.counts)
            add_counts(job, set, counts, self->untaken.counts + job->first_count[set]);
        if (usage)
            take_usage(job, self, set, usage, counts);
        subtract_own_switches(job->plans[set]->set, self->untaken_switches, counts);
        self->own_switches[set] += self->untaken_switches;
        delta->spans[set] = now > self->taken_at ? now - self->taken_at : 1;
        self->kept.spans[set] += delta->spans[set];
    }
    if (self->untaken.counts)
        ctr_tally_clear(job, &self->untaken);
    self->untaken_switches = 0;
    self->taken_at = now;
}

int64_t ctr_task_counters_add_total(struct ctr_job *job, const struct ctr_task_counters *self,
                                    struct ctr_tally *sum)
{
    struct ctr_count counts[CTR_WIDTH_LIMIT];
    int64_t counted = 0;

    CTR_EACH_SET (set, job) {
        const struct ctr_set *columns = job->plans[set]->set;
        size_t first = job->first_count[set];
        int64_t enabled = 0;

        if (self->sets[set])
            enabled = ctr_counters_total(self->sets[set], counts);
        else
            ctr_counts_missing(columns, self->lost, counts);
        counted = job->session->run.rotates ? counted + enabled : MAX(counted, enabled);
        add_counts(job, set, counts, self->kept.counts + first);
        subtract_own_switches(columns, self->own_switches[set], counts);
        add_counts(job, set, sum->counts + first, counts);
        sum->spans[set] = self->kept.spans[set];
    }
    return counted;
}
