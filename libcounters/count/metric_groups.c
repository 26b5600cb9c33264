#include "count/probe.h"

#include "count/topdown.h"
#include "count/trial.h"

typedef CTR_LIST(int) indexes;

struct grouper {
    struct ctr_machine *machine;
    struct ctr_pool *pool;
    struct ctr_set *set;
};

static bool needs_counter(const struct ctr_event *event)
{
    return !event->missing && ctr_event_is_hardware(event);
}

static bool fit_on(const struct grouper *grouper, const indexes *events, const struct ctr_pmu *core)
{
    ctr_group members = {0};

    CTR_EACH (index, *events) {
        const struct ctr_event *event = &grouper->set->events.items[*index];

        CTR_EACH (encoding, event->encodings)
            if (encoding->pmu == core && encoding->weight && !ctr_is_topdown(encoding))
                CTR_APPEND(grouper->pool, members) = (struct ctr_member){*encoding, event, 0};
    }
    return ctr_members_fit(members.items, members.count, -1);
}

static bool fit(const struct grouper *grouper, const indexes *events)
{
    const ctr_pmus *cores = ctr_core_pmus(grouper->machine);

    CTR_EACH (core, *cores)
        if (!fit_on(grouper, events, *core))
            return false;
    return true;
}

static void include(const struct grouper *grouper, indexes *events, int index)
{
    CTR_EACH (known, *events)
        if (*known == index)
            return;
    if (needs_counter(&grouper->set->events.items[index]))
        CTR_APPEND(grouper->pool, *events) = index;
}

/* Adds the formula's events to the group if they all fit there. */
static bool join(const struct grouper *grouper, indexes *group, const struct ctr_formula *formula)
{
    size_t had = group->count;

    CTR_EACH (input, formula->inputs)
        include(grouper, group, input->event);
    if (group->count == had || fit(grouper, group))
        return true;
    group->count = had;
    return false;
}

/* The event, or a hidden copy of it, that is counted in the group. */
static int event_in_group(const struct grouper *grouper, int index, unsigned id)
{
    struct ctr_set *set = grouper->set;
    struct ctr_event copy = set->events.items[index];

    if (!copy.metric_group) {
        set->events.items[index].metric_group = id;
        return index;
    }
    CTR_EACH (event, set->events)
        if (event->metric_group == id && event->encodings.items == copy.encodings.items)
            return (int)(event - set->events.items);
    if (set->events.count == CTR_WIDTH_LIMIT)
        return index;
    copy.metric_group = id;
    copy.is_hidden = true;
    copy.column = -1;
    return ctr_set_add_event(grouper->pool, set, &copy);
}

static void move_into_group(const struct grouper *grouper, struct ctr_metric *metric, unsigned id)
{
    for (size_t input = 0; input < metric->formula->inputs.count; input++) {
        int index = metric->formula->inputs.items[input].event;
        int copy = needs_counter(&grouper->set->events.items[index])
                       ? event_in_group(grouper, index, id)
                       : index;
        struct ctr_formula *changed =
            copy == index ? NULL
                          : ctr_formula_substitute(grouper->pool, metric->formula, input,
                                                   grouper->set->events.items[copy].key);

        if (changed && !ctr_set_bind(grouper->set, changed))
            metric->formula = changed;
    }
}

void ctr_set_group_metrics(struct ctr_machine *machine, struct ctr_pool *pool, struct ctr_set *set)
{
    const struct grouper grouper = {machine, pool, set};
    indexes all = {0}, current = {0};
    unsigned id = 1;

    for (size_t i = 0; set->metrics.count && i < set->events.count; i++)
        include(&grouper, &all, (int)i);
    if (all.count < 2 || fit(&grouper, &all))
        return;
    CTR_EACH (metric, set->metrics) {
        if (!metric->formula)
            continue;
        if (!join(&grouper, &current, metric->formula)) {
            indexes fresh = {0};

            if (!join(&grouper, &fresh, metric->formula))
                continue; /* too large by itself: its events are scaled one by one */
            current = fresh;
            id++;
        }
        move_into_group(&grouper, metric, id);
    }
}
