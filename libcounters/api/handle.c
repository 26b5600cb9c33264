/* The public functions on one set of counters. */
#include "api/handle.h"

#include "base/cancel.h"
#include "base/clock.h"
#include "count/group.h"
#include "machine/pids.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

struct opening {
    struct counters *counters;
    const struct counters_options *options;
};

static void clear_used(struct counters *counters)
{
    for (size_t i = 0; i < counters->event_count; i++)
        counters->used[i] = counters->setup.set->events.items[i].source == CTR_FROM_RUSAGE
                                ? ctr_exact(0)
                                : ctr_unused();
}

static bool open_handle(void *context, struct ctr_error *error)
{
    const struct opening *opening = context;
    struct counters *counters = opening->counters;
    struct ctr_setup *setup = &counters->setup;

    if (!ctr_setup_make(setup, opening->options, error))
        return false;
    counters->event_count = counters->setup.set->events.count;
    CTR_RESERVE(&setup->pool, counters->events, counters->event_count);
    CTR_RESERVE(&setup->pool, counters->used, counters->event_count);
    for (size_t i = 0; i < counters->event_count; i++) {
        const struct ctr_event *event = &counters->setup.set->events.items[i];

        counters->events[i] = (struct counters_event){event->key, ctr_mode_names[event->mode],
                                                      ctr_source_names[event->source]};
    }
    clear_used(counters);
    return ctr_handle_open_target(counters, opening->options) &&
           ctr_api_open_witness(&counters->witness,
                                counters->opened.count ? counters->opened.items[0] : NULL, error);
}

struct counters *counters_open(const struct counters_options *options, struct counters_error *error)
{
    struct opening opening = {calloc(1, sizeof(struct counters)),
                              options ? options : &(struct counters_options){0}};
    struct counters *counters = opening.counters;

    if (!counters) {
        ctr_api_fail(error, ENOMEM, "out of memory");
        return NULL;
    }
    pthread_mutex_init(&counters->lock, NULL);
    counters->owner = pthread_self();
    counters->forks = ctr_api_forks;
    counters->target = opening.options->target;
    if (ctr_api_run(open_handle, &opening, error) == 0)
        return counters;
    counters_close(counters);
    return NULL;
}

void counters_close(struct counters *counters)
{
    if (!counters)
        return;

    int cancellation = ctr_forbid_cancellation();
    ctr_witness_close(&counters->witness, counters->forks != ctr_api_forks);
    if (counters->pages && counters->forks == ctr_api_forks)
        ctr_pages_unmap(counters->opened.items[0], counters->pages);
    CTR_EACH (opened, counters->opened)
        ctr_counters_close(*opened);
    ctr_setup_free(&counters->setup);
    free(counters);
    ctr_restore_cancellation(cancellation);
}

/* A later thread may reuse the pthread_t, but the pages then show the counters off the PMU. */
static bool is_owner(const struct counters *counters)
{
    return pthread_equal(counters->owner, pthread_self()) &&
           counters->forks == atomic_load_explicit(&ctr_api_forks, memory_order_relaxed);
}

struct usage_request {
    struct counters *counters;
    struct ctr_usage usage;
};

static bool read_proc(void *context, struct ctr_error *error)
{
    struct usage_request *request = context;
    const struct counters *counters = request->counters;
    struct ctr_machine *machine = counters->setup.machine;

    (void)error;
    if (counters->target == COUNTERS_THREAD)
        return ctr_usage_of_thread(machine, counters->pid, counters->tid, &request->usage);
    return ctr_usage_of_tree(machine, counters->pid, &request->usage);
}

static struct ctr_usage usage_now(struct counters *counters)
{
    struct usage_request request = {counters, counters->usage_at_start};

    if (counters->target == COUNTERS_THREAD && counters->tid == gettid())
        return ctr_usage_of_self();
    if (ctr_api_run(read_proc, &request, NULL) != 0)
        for (size_t i = 0; i < CTR_USAGE_FIGURES; i++)
            request.usage.shortfalls[i] =
                ctr_why_unseen(counters->pid) ?: "it was gone from /proc before this reading";
    return request.usage;
}

/* Adds what rusage has counted since the start. */
static void add_usage(struct counters *counters, struct ctr_count *sums)
{
    struct ctr_usage now = usage_now(counters);

    ctr_usage_add_counts(counters->setup.set, counters->usage_at_start, &now, sums);
}

/* Whether a start and a stop enable and disable the counters. */
static bool is_switched(const struct counters *counters)
{
    return counters->target != COUNTERS_PROCESS;
}

struct setid_request {
    struct counters *counters;
    int64_t cpu_time;
};

static bool check_setid(void *context, struct ctr_error *error)
{
    const struct setid_request *request = context;
    struct counters *counters = request->counters;

    (void)error;
    ctr_setid_check(&counters->setid,
                    (struct ctr_setid_times){ctr_handle_counted_time(counters) -
                                                 counters->times_at_open.counted,
                                             request->cpu_time - counters->times_at_open.cpu_time});
    return true;
}

static bool read_opened(struct counters *counters, struct ctr_counters *opened)
{
    if (!is_switched(counters) && !counters->is_started)
        return true; /* they are as the stop left them, at zero */
    return counters->pages && is_owner(counters)
               ? ctr_counters_read_rdpmc(opened, counters->pages, &counters->witness)
               : ctr_counters_read(opened);
}

static bool check_online(void *context, struct ctr_error *error)
{
    struct counters *counters = context;
    struct ctr_machine *machine = counters->setup.machine;

    (void)error;
    for (char *list = ctr_machine_read(machine, "/sys/devices/system/cpu/online"); list && *list;) {
        long first = strtol(list, &list, 10),
             last = *list == '-' ? strtol(list + 1, &list, 10) : first;

        for (long cpu = first; cpu <= last; cpu++)
            counters->lacks_a_cpu |= !ctr_cpus_have(&counters->online, (int)cpu);
        list += *list != '\0';
    }
    return true;
}

/* Adds what perf has counted since it was last at zero. */
static void add_perf(struct counters *counters, struct ctr_count *sums)
{
    bool may_be_dropped = counters->setid.pid && counters->is_started;
    struct setid_request request = {counters, may_be_dropped ? ctr_cpu_time_of(counters->pid) : 0};
    struct ctr_count counts[CTR_WIDTH_LIMIT];

    CTR_EACH (opened, counters->opened) {
        if (read_opened(counters, *opened))
            ctr_counters_total(*opened, counts);
        else
            ctr_counts_missing(counters->setup.set, ctr_offline_reason, counts);
        for (size_t i = 0; i < counters->event_count; i++)
            ctr_count_add(&sums[i], &counts[i]);
    }
    if (may_be_dropped && ctr_api_run(check_setid, &request, NULL) == 0)
        ctr_setid_mark(&counters->setid, counters->setup.set, sums);
    if (counters->target == COUNTERS_CGROUP && ctr_api_run(check_online, counters, NULL) == 0 &&
        counters->lacks_a_cpu)
        ctr_api_add_missing(counters->setup.set, "a CPU came online after they were opened", sums);
}

/* A process's counters are never disabled: a start or a stop reads them, and a stop adds up. */
static void switch_perf(struct counters *counters, bool on)
{
    if (is_switched(counters)) {
        CTR_EACH (opened, counters->opened)
            ctr_counters_enable(*opened, on);
        return;
    }
    add_perf(counters, on ? (struct ctr_count[CTR_WIDTH_LIMIT]){0} : counters->used);
    CTR_EACH (opened, counters->opened)
        ctr_counters_restart(*opened);
}

/* A child shares the parent's counters, and must not start, stop or wait for them. */
static int enter(struct counters *counters, struct counters_error *error)
{
    if (counters->forks != ctr_api_forks)
        return ctr_api_fail(error, ECHILD,
                            "these counters are the parent's; open new ones after a fork");

    int cancellation = ctr_forbid_cancellation();
    pthread_mutex_lock(&counters->lock);
    counters->cancellation = cancellation;
    return 0;
}

static int leave(struct counters *counters)
{
    int cancellation = counters->cancellation;

    pthread_mutex_unlock(&counters->lock);
    ctr_restore_cancellation(cancellation);
    return 0;
}

static void begin_span(struct counters *counters)
{
    counters->started_at = ctr_now();
    if (counters->setup.needs_usage)
        counters->usage_at_start = usage_now(counters);
}

int counters_start(struct counters *counters, struct counters_error *error)
{
    if (enter(counters, error) < 0)
        return -ECHILD;
    if (!counters->is_started) {
        ctr_witness_look(&counters->witness);
        counters->is_started = true;
        begin_span(counters);
        switch_perf(counters, true);
    }
    return leave(counters);
}

int counters_stop(struct counters *counters, struct counters_error *error)
{
    if (enter(counters, error) < 0)
        return -ECHILD;
    if (counters->is_started) {
        switch_perf(counters, false);
        if (counters->setup.needs_usage)
            add_usage(counters, counters->used);
        counters->elapsed += ctr_now() - counters->started_at;
        counters->is_started = false;
        ctr_witness_look(&counters->witness);
    }
    return leave(counters);
}

int counters_reset(struct counters *counters, struct counters_error *error)
{
    if (enter(counters, error) < 0)
        return -ECHILD;
    clear_used(counters);
    counters->elapsed = 0;
    begin_span(counters);
    CTR_EACH (opened, counters->opened)
        if (ctr_counters_read(*opened))
            ctr_counters_restart(*opened);
    for (size_t i = 0; counters->shortcuts && i < counters->event_count; i++)
        counters->shortcuts[i].origin = counters->opened.items[0]->origin[i].value;
    return leave(counters);
}

double counters_seconds(struct counters *counters)
{
    if (enter(counters, NULL) < 0)
        return NAN;

    int64_t elapsed =
        counters->elapsed + (counters->is_started ? ctr_now() - counters->started_at : 0);
    leave(counters);
    return ctr_seconds(elapsed);
}

static struct counters_value public_value(const struct ctr_count *count)
{
    bool is_estimated = count->quality == CTR_ESTIMATED;

    if (!ctr_has_value(count))
        return (struct counters_value){0, COUNTERS_MISSING, 0,
                                       count->reason ? count->reason
                                                     : "it is not counted on this CPU"};
    return (struct counters_value){count->value,
                                   count->missing_parts ? COUNTERS_PARTIAL
                                   : is_estimated       ? COUNTERS_ESTIMATED
                                                        : COUNTERS_EXACT,
                                   is_estimated ? (float)count->coverage / CTR_WHOLE : 1,
                                   count->reason};
}

__attribute__((noinline)) static int read_in_full(struct counters *counters,
                                                  struct counters_value *values, size_t length,
                                                  struct counters_error *error)
{
    struct ctr_count sums[CTR_WIDTH_LIMIT];
    size_t width = counters->event_count;

    if (length < width)
        return ctr_api_fail(error, ERANGE, "there are %zu events, and room for %zu values", width,
                            length);
    if (enter(counters, error) < 0)
        return -ECHILD;
    memcpy(sums, counters->used, width * sizeof *sums);
    add_perf(counters, sums);
    if (counters->setup.needs_usage && counters->is_started)
        add_usage(counters, sums);
    if (counters->is_started && !counters->pages)
        ctr_witness_look(&counters->witness);
    for (size_t i = 0; ctr_witness_has_seen(&counters->witness) && i < width; i++)
        if (counters->setup.set->events.items[i].source == CTR_FROM_PERF)
            sums[i] = ctr_missing(ctr_switched_reason);
    for (size_t i = 0; i < width; i++)
        values[i] = public_value(&sums[i]);
    return leave(counters);
}

/* The usual read with a system call. False if the counts are not simply exact. */
__attribute__((noinline)) static bool read_one_group(struct counters *counters,
                                                     struct counters_value *values)
{
    struct ctr_counters *opened = counters->opened.items[0];

    pthread_mutex_lock(&counters->lock);

    bool is_exact =
        !opened->has_waited && ctr_group_read(opened, opened->groups.items) && !opened->has_waited;
    if (is_exact && counters->is_started)
        ctr_witness_follow(&counters->witness, opened->latest->enabled);
    for (size_t i = 0; i < counters->event_count; i++)
        values[i] = (struct counters_value){opened->latest[i].value - opened->origin[i].value,
                                            COUNTERS_EXACT, 1, NULL};
    pthread_mutex_unlock(&counters->lock);
    return is_exact && ctr_witness_is_at_rest(&counters->witness);
}

int counters_read(struct counters *counters, struct counters_value *values, size_t length,
                  struct counters_error *error)
{
    size_t width = counters->event_count;

    if (length < width || !is_owner(counters))
        return read_in_full(counters, values, length, error);
    if (!counters->shortcuts)
        return counters->is_one_group && read_one_group(counters, values)
                   ? 0
                   : read_in_full(counters, values, length, error);
    for (size_t i = 0; i < width; i++) {
        /* The origin first: if another thread resets meanwhile, the count is still not negative. */
        uint64_t origin =
                     atomic_load_explicit(&counters->shortcuts[i].origin, memory_order_acquire),
                 count;

        if (!ctr_page_read(counters->shortcuts[i].page, &count))
            return read_in_full(counters, values, length, error);
        values[i] = (struct counters_value){count - origin, COUNTERS_EXACT, 1, NULL};
    }
    return ctr_witness_is_at_rest(&counters->witness)
               ? 0
               : read_in_full(counters, values, length, error);
}

size_t counters_event_count(const struct counters *counters)
{
    return counters->event_count;
}

const struct counters_event *counters_event(const struct counters *counters, size_t index)
{
    return index < counters->event_count ? &counters->events[index] : NULL;
}

size_t counters_metric_count(const struct counters *counters)
{
    return counters->setup.set->metrics.count;
}

const char *counters_metric_name(const struct counters *counters, size_t index)
{
    return index < counters_metric_count(counters) ? counters->setup.set->metrics.items[index].name
                                                   : NULL;
}

double counters_metric(const struct counters *counters, size_t index,
                       const struct counters_value *values, double seconds)
{
    double inputs[CTR_FORMULA_INPUT_LIMIT];

    if (index >= counters_metric_count(counters))
        return NAN;

    const struct ctr_formula *formula = counters->setup.set->metrics.items[index].formula;
    for (size_t i = 0; i < formula->inputs.count; i++) {
        const struct counters_value *value = &values[formula->inputs.items[i].event];

        inputs[i] = value->quality <= COUNTERS_ESTIMATED ? (double)value->count : NAN;
    }
    return ctr_formula_evaluate(formula, inputs, seconds);
}
