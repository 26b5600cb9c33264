#include "track/passes.h"

#include "count/topdown.h"

static bool compete(const struct ctr_encoding *a, const struct ctr_encoding *b)
{
    return a->pmu && a->pmu->role == CTR_PMU_CORE && a->pmu == b->pmu &&
           ctr_is_topdown(a) == ctr_is_topdown(b);
}

static bool is_multiplexed(const struct ctr_plan *plan)
{
    CTR_EACH (group, plan->groups)
        for (const ctr_group *earlier = plan->groups.items; earlier < group; earlier++)
            if (compete(&group->items->encoding, &earlier->items->encoding))
                return true;
    return false;
}

/* The plan of the events that have this pass's number. */
static struct ctr_plan *plan_pass(struct ctr_pool *pool, const struct ctr_set *set,
                                  const unsigned *pass_of, unsigned pass)
{
    struct ctr_set *part = CTR_NEW(pool, struct ctr_set, 1);

    *part = (struct ctr_set){.label = set->label};
    for (size_t i = 0; i < set->events.count; i++)
        CTR_APPEND(pool, part->events) = pass_of[i] == pass
                                             ? set->events.items[i]
                                             : (struct ctr_event){.key = set->events.items[i].key};
    return ctr_plan_make(pool, part, -1, true);
}

/* A formula's events stay together. */
static void place(const struct ctr_set *set, unsigned *pass_of, size_t event, unsigned pass)
{
    unsigned bundle = set->events.items[event].bundle;

    for (size_t i = event; i < set->events.count; i++)
        if (i == event || (bundle && set->events.items[i].bundle == bundle))
            pass_of[i] = pass;
}

static bool fits(const struct ctr_set *set, const unsigned *pass_of, unsigned pass)
{
    struct ctr_pool scratch = {0};
    bool is_exact = !is_multiplexed(plan_pass(&scratch, set, pass_of, pass));

    ctr_pool_free(&scratch);
    return is_exact;
}

void ctr_passes_add(struct ctr_pool *pool, ctr_passes *passes, size_t set, struct ctr_plan *plan)
{
    const struct ctr_set *whole = plan->set;
    unsigned pass_of[CTR_WIDTH_LIMIT] = {0}, count = 0;

    if (!is_multiplexed(plan)) {
        CTR_APPEND(pool, *passes) = (struct ctr_pass){set, plan};
        return;
    }
    for (size_t i = 0; i < whole->events.count; i++) {
        if (pass_of[i] || !ctr_event_is_hardware(&whole->events.items[i]))
            continue;

        unsigned pass = 0;
        do
            place(whole, pass_of, i, ++pass);
        while (pass <= count && !fits(whole, pass_of, pass));
        count = pass > count ? pass : count;
    }
    /* A total has the span of the last pass, so the clocks go there. */
    for (size_t i = 0; i < whole->events.count; i++)
        pass_of[i] = pass_of[i] ? pass_of[i] : count;
    for (unsigned pass = 1; pass <= count; pass++)
        CTR_APPEND(pool, *passes) = (struct ctr_pass){set, plan_pass(pool, whole, pass_of, pass)};
}
