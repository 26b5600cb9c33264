#include "count/admit.h"

#include "count/topdown.h"
#include "count/trial.h"

typedef CTR_LIST(int) indexes;

struct bundler {
    struct ctr_machine *machine;
    struct ctr_pool *pool;
    struct ctr_set *set;
};

static bool needs_counter(const struct ctr_event *event)
{
    return !event->missing && ctr_event_is_hardware(event);
}

static bool fit_on(const struct bundler *bundler, const indexes *events, const struct ctr_pmu *core)
{
    ctr_group members = {0};

    CTR_EACH (index, *events) {
        const struct ctr_event *event = &bundler->set->events.items[*index];

        CTR_EACH (encoding, event->encodings)
            if (encoding->pmu == core && encoding->weight && !ctr_is_topdown(encoding))
                CTR_APPEND(bundler->pool, members) = (struct ctr_member){*encoding, event, 0};
    }
    return ctr_members_fit(members.items, members.count, -1);
}

static bool fit(const struct bundler *bundler, const indexes *events)
{
    const ctr_pmus *cores = ctr_core_pmus(bundler->machine);

    CTR_EACH (core, *cores)
        if (!fit_on(bundler, events, *core))
            return false;
    return true;
}

static void include(const struct bundler *bundler, indexes *events, int index)
{
    CTR_EACH (known, *events)
        if (*known == index)
            return;
    if (needs_counter(&bundler->set->events.items[index]))
        CTR_APPEND(bundler->pool, *events) = index;
}

/* Adds the formula's events to the bundle if they all fit there. */
static bool join(const struct bundler *bundler, indexes *bundle, const struct ctr_formula *formula)
{
    size_t had = bundle->count;

    CTR_EACH (input, formula->inputs)
        include(bundler, bundle, input->event);
    if (bundle->count == had || fit(bundler, bundle))
        return true;
    bundle->count = had;
    return false;
}

/* The event, or a hidden copy of it, that is counted in the bundle. */
static int copy_in_bundle(const struct bundler *bundler, int index, unsigned bundle)
{
    struct ctr_set *set = bundler->set;
    struct ctr_event copy = set->events.items[index];

    if (!copy.bundle) {
        set->events.items[index].bundle = bundle;
        return index;
    }
    CTR_EACH (event, set->events)
        if (event->bundle == bundle && event->encodings.items == copy.encodings.items)
            return (int)(event - set->events.items);
    if (set->events.count == CTR_WIDTH_LIMIT)
        return index;
    copy.bundle = bundle;
    copy.is_hidden = true;
    copy.column = -1;
    return ctr_set_add_event(bundler->pool, set, &copy);
}

static void move_into_bundle(const struct bundler *bundler, struct ctr_metric *metric,
                             unsigned bundle)
{
    for (size_t input = 0; input < metric->formula->inputs.count; input++) {
        int index = metric->formula->inputs.items[input].event;
        int copy = needs_counter(&bundler->set->events.items[index])
                       ? copy_in_bundle(bundler, index, bundle)
                       : index;
        struct ctr_formula *changed =
            copy == index ? NULL
                          : ctr_formula_substitute(bundler->pool, metric->formula, input,
                                                   bundler->set->events.items[copy].key);

        if (changed && !ctr_set_bind(bundler->set, changed))
            metric->formula = changed;
    }
}

void ctr_set_bundle_formulas(struct ctr_machine *machine, struct ctr_pool *pool,
                             struct ctr_set *set)
{
    const struct bundler bundler = {machine, pool, set};
    indexes all = {0}, current = {0};
    unsigned bundle = 1;

    for (size_t i = 0; set->metrics.count && i < set->events.count; i++)
        include(&bundler, &all, (int)i);
    if (all.count < 2 || fit(&bundler, &all))
        return;
    CTR_EACH (metric, set->metrics) {
        if (!metric->formula)
            continue;
        if (!join(&bundler, &current, metric->formula)) {
            indexes fresh = {0};

            if (!join(&bundler, &fresh, metric->formula))
                continue; /* too large by itself: its events are scaled one by one */
            current = fresh;
            bundle++;
        }
        move_into_bundle(&bundler, metric, bundle);
    }
}
