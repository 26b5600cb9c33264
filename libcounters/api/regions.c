/* Named regions. Only a thread's first call of a region takes the library's lock or allocates. */
#include "api/regions.h"

#include "base/cancel.h"
#include "base/clock.h"

#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    DEPTH_LIMIT = 256,
    REGION_LIMIT = 65536,
    NAME_LIMIT = 256
};

struct named_region {
    const char *name;
    struct ctr_region *region;
};

struct request {
    struct counters_regions *regions;
    const struct counters_options *options;
    struct ctr_region_thread *thread;
    const char *name;
    struct ctr_region *region;
};

static void close_counters(void *context)
{
    struct ctr_region_thread *thread = context;
    int cancellation = ctr_forbid_cancellation();

    ctr_witness_close(&thread->witness, thread->regions->forks != ctr_api_forks);
    if (thread->counters && thread->regions->forks == ctr_api_forks)
        ctr_pages_unmap(thread->counters, thread->pages);
    ctr_counters_close(thread->counters);
    thread->counters = NULL;
    ctr_restore_cancellation(cancellation);
}

static bool open_regions(void *context, struct ctr_error *error)
{
    const struct request *request = context;
    struct counters_regions *regions = request->regions;
    struct ctr_setup *setup = &regions->setup;

    if (request->options->target != COUNTERS_THREAD)
        return ctr_misuse(
            error,
            "regions count the threads that enter them; leave the target as COUNTERS_THREAD");
    if (!ctr_setup_make(&regions->setup, request->options, error))
        return false;
    regions->plan = ctr_plan_make(&setup->pool, regions->setup.set, -1, true);
    regions->start = ctr_now();
    regions->started = ctr_clock(CLOCK_REALTIME);
    regions->has_key = pthread_key_create(&regions->key, close_counters) == 0;
    return regions->has_key ||
           ctr_fail(error, EAGAIN,
                    "the process has no thread-specific key left; close some regions");
}

struct counters_regions *counters_regions_open(const struct counters_options *options,
                                               struct counters_error *error)
{
    struct request request = {.regions = calloc(1, sizeof(struct counters_regions)),
                              .options = options ? options : &(struct counters_options){0}};

    if (!request.regions) {
        ctr_api_fail(error, ENOMEM, "out of memory");
        return NULL;
    }
    request.regions->forks = ctr_api_forks;
    if (ctr_api_run(open_regions, &request, error) == 0)
        return request.regions;
    counters_regions_close(request.regions);
    return NULL;
}

void counters_regions_close(struct counters_regions *regions)
{
    if (!regions)
        return;

    int cancellation = ctr_forbid_cancellation();
    if (regions->has_key)
        pthread_key_delete(regions->key);
    CTR_EACH (thread, regions->threads) {
        close_counters(*thread);
        ctr_hash_clear(&(*thread)->root.inner);
        CTR_EACH (region, (*thread)->entered)
            ctr_hash_clear(&(*region)->inner);
    }
    ctr_setup_free(&regions->setup);
    free(regions);
    ctr_restore_cancellation(cancellation);
}

static bool add_thread(void *context, struct ctr_error *error)
{
    struct request *request = context;
    struct counters_regions *regions = request->regions;
    struct ctr_setup *setup = &regions->setup;
    struct ctr_region_thread *thread = CTR_NEW(&setup->pool, struct ctr_region_thread, 1);

    CTR_RESERVE(&setup->pool, regions->threads.items, regions->threads.count + 1);
    CTR_RESERVE(&setup->pool, thread->pages, regions->plan->parts.count);
    thread->counters =
        ctr_counters_open(setup->machine, regions->plan, &(struct ctr_target){.cpu = -1}, error);
    if (!thread->counters)
        return false;
    thread->regions = regions;
    if (!ctr_api_open_witness(&thread->witness, thread->counters, error)) {
        close_counters(thread);
        return false;
    }
    thread->tid = gettid();
    thread->current = &thread->root;
    prctl(PR_GET_NAME, thread->name);
    pthread_mutex_init(&thread->lock, NULL);
    regions->threads.items[regions->threads.count++] = request->thread = thread;
    if (regions->setup.has_pages)
        ctr_pages_map(thread->counters, thread->pages);
    ctr_counters_enable(thread->counters, true);
    return pthread_setspecific(regions->key, thread) == 0 ||
           ctr_fail(error, ENOMEM, "out of memory");
}

static bool add_region(void *context, struct ctr_error *error)
{
    struct request *request = context;
    struct ctr_region_thread *thread = request->thread;
    struct ctr_setup *setup = &request->regions->setup;
    struct ctr_pool *pool = &setup->pool;

    if (thread->depth == DEPTH_LIMIT || thread->entered.count == REGION_LIMIT)
        return ctr_misuse(error,
                          "a thread's regions may nest %d deep and number %d; is an end missing?",
                          DEPTH_LIMIT, REGION_LIMIT);
    if (!*request->name || strlen(request->name) > NAME_LIMIT || strchr(request->name, '/'))
        return ctr_misuse(error, "a region's name has 1 to %d bytes, and no '/'", NAME_LIMIT);

    struct ctr_region *region = request->region = CTR_NEW(pool, struct ctr_region, 1);
    region->name = ctr_pool_copy(pool, request->name);
    region->outer = thread->current;
    region->path = thread->depth ? ctr_pool_printf(pool, "%s/%s", region->outer->path, region->name)
                                 : region->name;
    CTR_RESERVE(pool, region->readings, request->regions->plan->parts.count);
    CTR_RESERVE(pool, region->gains, request->regions->plan->parts.count);
    CTR_RESERVE(pool, region->sums, setup->set->events.count);
    for (size_t i = 0; i < setup->set->events.count; i++)
        region->sums[i] = ctr_unused();
    CTR_APPEND(pool, thread->entered) = region;
    region->outer->inner.item_size = sizeof(struct named_region);
    ((struct named_region *)ctr_hash_get(&region->outer->inner, region->name))->region = region;
    return true;
}

static struct ctr_region *find_inner(struct ctr_region *outer, const char *name)
{
    if (outer->recent && strcmp(outer->recent->name, name) == 0)
        return outer->recent;

    const struct named_region *found = ctr_hash_lookup(&outer->inner, name);
    return found ? found->region : NULL;
}

int ctr_regions_refuse_child(struct counters_error *error)
{
    return ctr_api_fail(error, ECHILD,
                        "these regions are the parent's; open new ones after a fork");
}

int counters_region_begin(struct counters_regions *regions, const char *name,
                          struct counters_error *error)
{
    struct request request = {
        .regions = regions, .thread = pthread_getspecific(regions->key), .name = name ? name : ""};
    int result = regions->forks != ctr_api_forks ? ctr_regions_refuse_child(error)
                 : request.thread                ? 0
                                                 : ctr_api_run(add_thread, &request, error);

    if (result < 0 || !request.thread)
        return result;
    request.region = find_inner(request.thread->current, request.name);
    result = request.region ? 0 : ctr_api_run(add_region, &request, error);
    if (result < 0 || !request.region)
        return result;

    struct ctr_region_thread *thread = request.thread;
    struct ctr_region *region = thread->current = thread->current->recent = request.region;
    thread->depth++;
    region->begun_at = ctr_now();
    if (regions->setup.needs_usage)
        region->usage = ctr_usage_of_self();
    /* Counters are read last at a begin and first at an end, to leave out our own work. */
    ctr_counters_read_rdpmc(thread->counters, thread->pages, NULL);
    memcpy(region->readings, thread->counters->latest,
           regions->plan->parts.count * sizeof *region->readings);
    return 0;
}

static void add_gains(const struct ctr_region_thread *thread, struct ctr_region *region,
                      uint64_t elapsed)
{
    for (size_t i = 0; i < thread->regions->plan->parts.count; i++) {
        struct ctr_reading gain =
            ctr_reading_minus(thread->counters->latest[i], region->readings[i]);
        uint64_t waited = gain.enabled - gain.running;

        /* A reading through a page has old times, so the call's own length stands in for them. */
        if (thread->pages[i] && waited < elapsed && (!gain.enabled || gain.enabled > elapsed))
            gain = (struct ctr_reading){gain.value, elapsed, elapsed - waited};
        region->gains[i].value += gain.value;
        region->gains[i].enabled += gain.enabled;
        region->gains[i].running += gain.running;
    }
}

static void add_call(struct ctr_region_thread *thread, struct ctr_region *region, bool is_read)
{
    const struct ctr_setup *setup = &thread->regions->setup;
    struct ctr_usage usage = setup->needs_usage ? ctr_usage_of_self() : region->usage;
    int64_t elapsed = ctr_now() - region->begun_at;

    pthread_mutex_lock(&thread->lock);
    region->calls++;
    region->elapsed += elapsed;
    ctr_stretches_add(&region->stretches, region->begun_at, region->begun_at + elapsed);
    region->was_switched = ctr_witness_has_seen(&thread->witness);
    if (is_read)
        add_gains(thread, region, (uint64_t)elapsed);
    else
        ctr_api_add_missing(setup->set, "its counters could not be read", region->sums);
    if (setup->needs_usage)
        ctr_usage_add_counts(setup->set, region->usage, &usage, region->sums);
    pthread_mutex_unlock(&thread->lock);
}

int counters_region_end(struct counters_regions *regions, const char *name,
                        struct counters_error *error)
{
    struct ctr_region_thread *thread = pthread_getspecific(regions->key);

    if (regions->forks != ctr_api_forks)
        return ctr_regions_refuse_child(error);
    if (!thread || !thread->depth)
        return ctr_api_fail(error, EINVAL,
                            "this thread has no region open, so it cannot end '%.256s'",
                            name ? name : "");

    bool is_read = ctr_counters_read_rdpmc(thread->counters, thread->pages, &thread->witness);
    if (!name || strcmp(thread->current->name, name) != 0)
        return ctr_api_fail(error, EINVAL,
                            "'%s' is the innermost open region, and must end before '%.256s'",
                            thread->current->name, name ? name : "");
    add_call(thread, thread->current, is_read);
    thread->current = thread->current->outer;
    thread->depth--;
    return 0;
}
