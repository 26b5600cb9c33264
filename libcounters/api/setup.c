#include "api/setup.h"

#include "base/cancel.h"
#include "count/names.h"
#include "count/sets.h"

#include <pthread.h>
#include <stdio.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
_Atomic unsigned ctr_api_forks;

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void drop_lock(void)
{
    pthread_mutex_unlock(&lock);
}

static void enter_child(void)
{
    ctr_api_forks++;
    drop_lock();
}

static void watch_forks(void)
{
    pthread_atfork(take_lock, drop_lock, enter_child);
}

int ctr_api_fail(struct counters_error *error, int code, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    if (error) {
        error->code = code;
        vsnprintf(error->message, sizeof error->message, format, values);
    }
    va_end(values);
    return -code;
}

static bool run_with_escape(ctr_api_work *work, void *context, struct ctr_error *error)
{
    jmp_buf escape;

    if (setjmp(escape))
        return ctr_fail(error, ENOMEM, "out of memory");
    ctr_memory_escape = &escape;

    bool is_done = work(context, error);
    ctr_memory_escape = NULL;
    return is_done;
}

int ctr_api_run(ctr_api_work *work, void *context, struct counters_error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct ctr_error cause = {0};
    int cancellation = ctr_forbid_cancellation();

    pthread_once(&once, watch_forks);
    take_lock();

    bool is_done = run_with_escape(work, context, &cause);
    ctr_memory_escape = NULL;
    drop_lock();
    ctr_restore_cancellation(cancellation);
    return is_done ? 0
                   : ctr_api_fail(error, cause.is_usage || !cause.code ? EINVAL : cause.code, "%s",
                                  cause.message);
}

static bool open_catalog(struct ctr_setup *setup, const char *event_dir, struct ctr_error *error)
{
    setup->catalog.machine = setup->machine = ctr_machine_new(NULL);
    setup->builder = (struct ctr_builder){&setup->catalog, &setup->pool, error, &setup->notes};
    return !event_dir || ctr_catalog_add_directory(&setup->catalog, event_dir, error);
}

bool ctr_setup_make(struct ctr_setup *setup, const struct counters_options *options,
                    struct ctr_error *error)
{
    bool is_cpu_wide = options->target == COUNTERS_CPU || options->target == COUNTERS_CGROUP;
    struct ctr_sets_request request = {
        .probing = {.is_cpu_wide = is_cpu_wide, .has_usage = !is_cpu_wide}};
    ctr_sets sets = {0};

    if (options->spec && options->preset)
        return ctr_misuse(error, "give a spec or a preset, not both");
    if ((unsigned)options->target > COUNTERS_CGROUP)
        return ctr_misuse(error, "the target is none of enum counters_target");
    if (options->spec || options->preset)
        CTR_APPEND(&setup->pool, request.choices) =
            (struct ctr_choice){options->spec ? options->spec : options->preset, !options->spec};
    for (const char *const *metric = options->metrics; metric && *metric; metric++)
        CTR_APPEND(&setup->pool, request.metrics) = *metric;
    if (!open_catalog(setup, options->event_dir, error) ||
        !ctr_sets_build(&setup->builder, request, &sets))
        return false;
    setup->set = sets.items[0];
    setup->needs_usage = ctr_sets_need_usage(&sets);
    setup->has_pages =
        options->target == COUNTERS_THREAD && ctr_set_allow_rdpmc(setup->machine, setup->set);
    return true;
}

bool ctr_api_open_witness(struct ctr_witness *witness, const struct ctr_counters *counters,
                          struct ctr_error *error)
{
    return ctr_witness_open(witness, counters && counters->groups.count) ||
           ctr_fail(error, errno, "cannot open a counter: %s%s", strerror(errno),
                    errno == EMFILE ? "; raise ulimit -n" : "");
}

void ctr_setup_free(struct ctr_setup *setup)
{
    ctr_machine_free(setup->machine);
    ctr_pool_free(&setup->pool);
}

void ctr_api_add_missing(const struct ctr_set *set, const char *reason, struct ctr_count *sums)
{
    struct ctr_count counts[CTR_WIDTH_LIMIT];

    ctr_counts_missing(set, reason, counts);
    for (size_t i = 0; i < set->events.count; i++)
        ctr_count_add(&sums[i], &counts[i]);
}

struct listing {
    struct ctr_setup setup;
    const char *event_dir;
    ctr_known_names names;
};

static bool collect_names(void *context, struct ctr_error *error)
{
    struct listing *listing = context;

    return open_catalog(&listing->setup, listing->event_dir, error) &&
           ctr_collect_names(&listing->setup.builder, NULL, &listing->names);
}

int counters_list(const char *event_dir, counters_visitor *visit, void *context,
                  struct counters_error *error)
{
    struct listing listing = {.event_dir = event_dir};
    int cancellation = ctr_forbid_cancellation();
    int result = ctr_api_run(collect_names, &listing, error);

    /* Outside the lock, so that the visitor can open what it is shown. */
    for (size_t i = 0; result == 0 && i < listing.names.count; i++)
        visit(context, listing.names.items[i].name, listing.names.items[i].description);
    ctr_setup_free(&listing.setup);
    ctr_restore_cancellation(cancellation);
    return result;
}
