#include "cputrack/pooled.h"

void ctr_pooled_add(const struct ctr_job *job, struct ctr_pool *pool, struct ctr_pooled *pooled,
                    const struct ctr_task_counters *thread)
{
    size_t parts = 1;

    CTR_EACH_SET (set, job)
        parts += job->plans[set]->parts.count;

    struct ctr_reading *sum = CTR_RESERVE(pool, pooled->readings, parts);
    CTR_EACH_SET (set, job) {
        const struct ctr_counters *counters = thread->sets[set];

        pooled->has_gap |= !counters || thread->untaken.counts;
        for (size_t i = 0; !pooled->has_gap && i < job->plans[set]->parts.count; i++, sum++) {
            struct ctr_reading gain = ctr_reading_minus(counters->latest[i], counters->origin[i]);

            sum->value += gain.value;
            sum->enabled += gain.enabled;
            sum->running += gain.running;
        }
    }
}

void ctr_pooled_scale(const struct ctr_job *job, const struct ctr_pooled *pooled,
                      struct ctr_tally *sum)
{
    const struct ctr_reading *readings = pooled->readings;
    struct ctr_count counts[CTR_WIDTH_LIMIT];

    if (!readings || pooled->has_gap)
        return;
    CTR_EACH_SET (set, job) {
        const struct ctr_plan *plan = job->plans[set];

        ctr_counts_of(plan, readings, counts);
        readings += plan->parts.count;
        for (size_t i = 0; i < plan->set->events.count; i++) {
            struct ctr_count *count = &sum->counts[job->first_count[set] + i];

            if (counts[i].quality == CTR_ESTIMATED &&
                (!count->missing_parts || count->reason == ctr_never_ran_reason))
                *count = counts[i];
        }
    }
}
