#include "cputrack/passes.h"

#include "count/topdown.h"

/* What is kept in one pass: a formula's events if they fit, or else an event, or else one term. */
enum unit {
    METRIC_GROUP,
    EVENT,
    TERM
};

typedef unsigned term_passes[CTR_ENCODING_LIMIT];

struct division {
    const struct ctr_set *set;
    term_passes *pass_of; /* for each event, by rank; passes count from 1 */
    unsigned count;
};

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

/* An encoding's place among its event's on the same PMU. */
static size_t rank_of(const struct ctr_event *event, const struct ctr_encoding *encoding)
{
    size_t rank = 0;

    while (encoding - rank > event->encodings.items &&
           encoding[-1 - (long)rank].pmu == encoding->pmu)
        rank++;
    return rank;
}

/* The terms of a sum that are in the pass. A kind of core with none of them is only timed. */
static struct ctr_event terms_in(struct ctr_pool *pool, const struct ctr_event *event,
                                 const unsigned *pass_of, unsigned pass)
{
    struct ctr_event part = *event;
    bool has_any = pass_of[0] == pass;

    part.encodings = (typeof(part.encodings)){0};
    CTR_EACH (encoding, event->encodings) {
        bool is_in = pass_of[rank_of(event, encoding)] == pass;
        bool ends_kind = encoding + 1 == event->encodings.items + event->encodings.count ||
                         encoding[1].pmu != encoding->pmu;
        bool has_kind = part.encodings.count &&
                        part.encodings.items[part.encodings.count - 1].pmu == encoding->pmu;

        has_any |= is_in;
        if (!is_in && (!ends_kind || has_kind))
            continue;
        CTR_APPEND(pool, part.encodings) = *encoding;
        part.encodings.items[part.encodings.count - 1].weight *= is_in;
    }
    return has_any ? part : (struct ctr_event){.key = event->key};
}

static struct ctr_plan *plan_pass(struct ctr_pool *pool, const struct division *division,
                                  unsigned pass)
{
    const struct ctr_set *set = division->set;
    struct ctr_set *part = CTR_NEW(pool, struct ctr_set, 1);

    *part = (struct ctr_set){.label = set->label};
    for (size_t i = 0; i < set->events.count; i++) {
        struct ctr_event event = terms_in(pool, &set->events.items[i], division->pass_of[i], pass);

        CTR_APPEND(pool, part->events) = event;
    }
    return ctr_plan_make(pool, part, -1, true);
}

static bool fits(const struct division *division, unsigned pass)
{
    struct ctr_pool scratch = {0};
    bool is_exact = !is_multiplexed(plan_pass(&scratch, division, pass));

    ctr_pool_free(&scratch);
    return is_exact;
}

static void assign(const struct division *division, enum unit unit, size_t event, size_t rank,
                   unsigned pass)
{
    const struct ctr_event *events = division->set->events.items;

    for (size_t i = event; i < division->set->events.count; i++) {
        if (i > event && !(unit == METRIC_GROUP && events[i].metric_group &&
                           events[i].metric_group == events[event].metric_group))
            continue;
        for (size_t term = 0; term < CTR_ENCODING_LIMIT; term++)
            if (unit != TERM || term == rank)
                division->pass_of[i][term] = pass;
    }
}

/* Puts it in the first pass that has room, or in a new one. False if it is too large for any. */
static bool place(struct division *division, enum unit unit, size_t event, size_t rank)
{
    for (unsigned pass = 1; pass <= division->count + 1; pass++) {
        assign(division, unit, event, rank, pass);
        if (fits(division, pass) || (unit == TERM && pass > division->count)) {
            division->count += pass > division->count;
            return true;
        }
    }
    assign(division, unit, event, rank, 0);
    return false;
}

void ctr_passes_add(struct ctr_pool *pool, ctr_passes *passes, size_t set, struct ctr_plan *plan)
{
    struct division division = {.set = plan->set};
    bool splits_event = false;

    if (!is_multiplexed(plan)) {
        CTR_APPEND(pool, *passes) = (struct ctr_pass){set, plan};
        return;
    }
    division.pass_of = CTR_NEW(pool, term_passes, plan->set->events.count);
    for (size_t i = 0; i < plan->set->events.count; i++) {
        const struct ctr_event *event = &plan->set->events.items[i];

        if (division.pass_of[i][0] || !ctr_event_is_hardware(event) ||
            place(&division, METRIC_GROUP, i, 0) || place(&division, EVENT, i, 0))
            continue;
        splits_event = true;
        CTR_EACH (encoding, event->encodings)
            if (!division.pass_of[i][rank_of(event, encoding)])
                place(&division, TERM, i, rank_of(event, encoding));
    }
    /* A total has the span of the last pass, so the clocks go there. */
    for (size_t i = 0; i < plan->set->events.count; i++)
        if (!division.pass_of[i][0])
            assign(&division, EVENT, i, 0, division.count);
    for (unsigned pass = 1; pass <= division.count; pass++)
        CTR_APPEND(pool, *passes) =
            (struct ctr_pass){set, plan_pass(pool, &division, pass), splits_event};
}
