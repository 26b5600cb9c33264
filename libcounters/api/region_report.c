/* Regions as rows, in any of the tools' formats. */
#include "api/regions.h"

#include "base/clock.h"
#include "run/facts.h"
#include "view/ledger.h"

#include <unistd.h>

struct request {
    struct counters_regions *regions;
    const char *format, *path;
    struct ctr_batch batch;
    struct ctr_ledger totals;
    struct ctr_run run;
};

/* The number of calls is one more count, so every format and any formula has it. */
static void describe(struct request *request, const struct ctr_format *format)
{
    struct ctr_session *session = &request->regions->setup.session;
    struct ctr_set *set = CTR_NEW(&request->batch.pool, struct ctr_set, 1);

    *set = (struct ctr_set){.label = request->regions->setup.set->label,
                            .is_named = true,
                            .metrics = request->regions->setup.set->metrics};
    CTR_EACH (event, request->regions->setup.set->events)
        CTR_APPEND(&request->batch.pool, set->events) = *event;
    ctr_set_add_event(
        &request->batch.pool, set,
        &(struct ctr_event){
            .key = "calls", .mode = CTR_BOTH_MODES, .source = CTR_FROM_PROC, .column = -1});
    request->run = session->run;
    request->run.tool = session->tool->name;
    request->run.layout = CTR_LAYOUT_REGIONS;
    request->run.sets = (ctr_sets){0};
    CTR_APPEND(&request->batch.pool, request->run.sets) = set;
    request->run.facts = format->shows_facts ? ctr_facts_of_run(session) : NULL;
}

static void add_thread_rows(struct request *request, struct ctr_region_thread *thread, int64_t time)
{
    CTR_EACH (entered, thread->entered) {
        const struct ctr_region *region = *entered;
        struct ctr_row *row =
            ctr_batch_add(&request->batch, CTR_REGION, request->run.sets.items[0], 0);

        pthread_mutex_lock(&thread->lock);
        ctr_counts_of(request->regions->plan, region->gains, row->counts);
        for (size_t i = 0; i + 1 < row->width; i++)
            ctr_count_add(&row->counts[i], &region->sums[i]);
        row->counts[row->width - 1] = ctr_exact(region->calls);
        row->span = region->elapsed;
        pthread_mutex_unlock(&thread->lock);
        if (!row->counts[row->width - 1].value) {
            request->batch.rows.count--;
            continue;
        }
        row->time = time;
        row->subject.label[CTR_REGION_PATH] = region->path;
        ctr_ledger_add_later(&request->totals, &request->run, row)->type = CTR_TOTAL;
        row->subject.id[CTR_TID] = thread->tid;
        row->name = thread->name;
    }
}

static bool write_report(void *context, struct ctr_error *error)
{
    struct request *request = context;
    struct ctr_destination destination = {.format = ctr_format_named(request->format, error),
                                          .path = request->path,
                                          .fd = STDERR_FILENO};
    int64_t time = ctr_now() - request->regions->setup.session.start;

    if (!destination.format)
        return false;
    describe(request, destination.format);
    CTR_EACH (thread, request->regions->threads)
        add_thread_rows(request, *thread, time);

    struct ctr_report *report = ctr_report_open(&request->run, &destination, error);
    if (!report)
        return false;
    ctr_report_start(report);
    ctr_report_rows(report, request->batch.rows);
    ctr_report_rows(report, ctr_ledger_rows(&request->totals));
    return ctr_report_close(report, 0, error);
}

int counters_regions_report(struct counters_regions *regions, const char *format, const char *path,
                            struct counters_error *error)
{
    struct request request = {.regions = regions, .format = format ? format : "text", .path = path};

    if (regions->forks != ctr_api_forks)
        return ctr_api_fail(error, ECHILD,
                            "these regions are the parent's; open new ones after a fork");

    int result = ctr_api_run(write_report, &request, error);
    json_decref(request.run.facts);
    ctr_ledger_free(&request.totals);
    ctr_pool_free(&request.batch.pool);
    return result;
}
