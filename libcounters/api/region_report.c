/* Regions as rows, in any of the tools' formats. */
#include "api/regions.h"

#include "base/clock.h"
#include "report/metadata.h"
#include "report/report.h"
#include "view/row_sums.h"

#include <stdlib.h>
#include <unistd.h>

/* A thread's stretches in a region, and the total that they go to. */
struct share {
    struct ctr_row *total;
    struct ctr_stretches stretches;
};

struct request {
    struct counters_regions *regions;
    const char *format, *path;
    struct ctr_batch batch;
    struct ctr_row_sums totals;
    CTR_LIST(struct share) shares;
    struct ctr_run run;
};

/* The number of calls is one more count, so every format and any formula has it. */
static void describe(struct request *request, const struct ctr_format *format)
{
    struct ctr_setup *setup = &request->regions->setup;
    struct ctr_set *set = CTR_NEW(&request->batch.pool, struct ctr_set, 1);

    *set = (struct ctr_set){
        .label = setup->set->label, .is_named = true, .metrics = setup->set->metrics};
    CTR_EACH (event, setup->set->events)
        CTR_APPEND(&request->batch.pool, set->events) = *event;
    ctr_set_add_event(
        &request->batch.pool, set,
        &(struct ctr_event){
            .key = "calls", .mode = CTR_BOTH_MODES, .source = CTR_FROM_PROC, .column = -1});
    request->run = (struct ctr_run){.tool = "counters",
                                    .notes = setup->notes,
                                    .started = request->regions->started,
                                    .layout = &ctr_layouts[CTR_LAYOUT_REGIONS]};
    CTR_APPEND(&request->batch.pool, request->run.sets) = set;
    if (format->shows_metadata) {
        /* As a string, the file is the program's name. */
        const char *name = ctr_machine_read(setup->machine, "/proc/self/cmdline");

        name = name ? ctr_pool_copy(&request->batch.pool, name) : NULL;
        request->run.metadata = ctr_metadata_new(setup->machine, &name, name ? 1 : 0);
    }
}

static void add_thread_rows(struct request *request, struct ctr_region_thread *thread, int64_t time)
{
    CTR_EACH (entered, thread->entered) {
        const struct ctr_region *region = *entered;
        struct ctr_row *row =
            ctr_batch_add(&request->batch, CTR_REGION, request->run.sets.items[0], 0);

        pthread_mutex_lock(&thread->lock);
        ctr_counts_of(request->regions->plan, region->gains, row->counts);
        if (region->was_switched)
            ctr_counts_missing(request->regions->setup.set, ctr_switched_reason, row->counts);
        for (size_t i = 0; i + 1 < row->width; i++)
            ctr_count_add(&row->counts[i], &region->sums[i]);
        row->counts[row->width - 1] = ctr_exact(region->calls);
        row->span = region->elapsed;

        struct share share = {.stretches = region->stretches};
        pthread_mutex_unlock(&thread->lock);
        if (!row->counts[row->width - 1].value) {
            request->batch.rows.count--;
            continue;
        }
        row->time = time;
        row->subject.label[CTR_REGION_PATH] = region->path;
        share.total = ctr_row_sums_add_later(&request->totals, &request->run, row);
        share.total->type = CTR_TOTAL;
        share.total->members++;
        CTR_APPEND(&request->batch.pool, request->shares) = share;
        row->subject.id[CTR_TID] = thread->tid;
        row->name = thread->name;
    }
}

static int compare_shares(const void *a, const void *b)
{
    const struct share *first = a, *second = b;

    return ctr_subject_compare(&first->total->subject, &second->total->subject);
}

/* A total spans the time for which any thread was inside, so its rates are those of them all. */
static void time_totals(struct request *request)
{
    struct ctr_pool *pool = &request->batch.pool;
    struct share *shares = request->shares.items;
    CTR_LIST(struct ctr_stretch) all = {0};

    if (request->shares.count)
        qsort(shares, request->shares.count, sizeof *shares, compare_shares);
    for (size_t first = 0; first < request->shares.count; first += shares[first].total->members) {
        struct ctr_row *total = shares[first].total;

        all.count = 0;
        for (size_t i = first; i < first + total->members; i++)
            CTR_EACH (stretch, shares[i].stretches)
                CTR_APPEND(pool, all) = *stretch;
        if (total->members > 1)
            total->span = ctr_stretches_union(pool, all.items, all.count);
    }
}

static bool write_report(void *context, struct ctr_error *error)
{
    struct request *request = context;
    struct ctr_destination destination = {
        .format = ctr_format_among(ctr_row_formats, request->format, error),
        .path = request->path,
        .fd = STDERR_FILENO};
    int64_t time = ctr_now() - request->regions->start;

    if (!destination.format)
        return false;
    describe(request, destination.format);
    CTR_EACH (thread, request->regions->threads)
        add_thread_rows(request, *thread, time);
    time_totals(request);

    struct ctr_report *report = ctr_report_open(&request->run, &destination, error);
    if (!report)
        return false;
    ctr_report_start(report);
    ctr_report_rows(report, request->batch.rows);
    ctr_report_rows(report, ctr_row_sums_rows(&request->totals));
    return ctr_report_close(report, 0, error);
}

int counters_regions_report(struct counters_regions *regions, const char *format, const char *path,
                            struct counters_error *error)
{
    struct request request = {.regions = regions, .format = format ? format : "text", .path = path};

    if (regions->forks != ctr_api_forks)
        return ctr_regions_refuse_child(error);

    int result = ctr_api_run(write_report, &request, error);
    json_decref(request.run.metadata);
    ctr_row_sums_free(&request.totals);
    ctr_pool_free(&request.batch.pool);
    return result;
}
