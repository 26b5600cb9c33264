#include "event/set.h"

#include "base/parse.h"

#include <linux/perf_event.h>
#include <strings.h>

const char *const ctr_mode_names[] = {"none", "user", "kernel", "all"};
const char *const ctr_source_names[] = {"perf", "rusage", "proc"};

int ctr_set_find_event(const struct ctr_set *set, const char *key)
{
    CTR_EACH (event, set->events)
        if (strcasecmp(event->key, key) == 0)
            return (int)(event - set->events.items);
    return -1;
}

int ctr_set_find_metric(const struct ctr_set *set, const char *name)
{
    CTR_EACH (metric, set->metrics)
        if (strcasecmp(metric->name, name) == 0)
            return (int)(metric - set->metrics.items);
    return -1;
}

int ctr_set_add_event(struct ctr_pool *pool, struct ctr_set *set, const struct ctr_event *event)
{
    struct ctr_event added = *event;
    int repeat = 1;

    CTR_EACH (known, set->events) {
        const char *suffix = ctr_after(known->key, event->key);

        repeat += suffix && *suffix == '#';
    }
    while (ctr_set_find_event(set, added.key) >= 0)
        added.key = ctr_pool_printf(pool, "%s#%d", event->key, ++repeat);
    CTR_APPEND(pool, set->events) = added;
    return (int)set->events.count - 1;
}

int ctr_set_find_column(const struct ctr_set *set, const char *title)
{
    const char *digits = ctr_after(title, "pic");
    uint64_t column;

    if (!digits || !ctr_parse_count(digits, 10, &column) || set->is_named)
        return ctr_set_find_event(set, title);
    CTR_EACH (event, set->events)
        if ((uint64_t)event->column == column)
            return (int)(event - set->events.items);
    return -1;
}

const char *ctr_set_bind(const struct ctr_set *set, struct ctr_formula *formula)
{
    CTR_EACH (input, formula->inputs) {
        input->event = ctr_set_find_column(set, input->name);
        if (input->event < 0)
            return input->name;
    }
    return NULL;
}

static const struct ctr_event *missing_input(const struct ctr_set *set,
                                             const struct ctr_formula *formula)
{
    CTR_EACH (input, formula->inputs)
        if (set->events.items[input->event].missing)
            return &set->events.items[input->event];
    return NULL;
}

/* The event's name is no help where none can be counted. */
static bool refuse(const struct ctr_set *set, const char *what, const struct ctr_event *cause,
                   struct ctr_error *error)
{
    CTR_EACH (event, set->events)
        if (!event->missing)
            return ctr_fail(error, ENOTSUP, "cannot count '%.200s', which needs %.200s: %s", what,
                            cause->key, cause->missing);
    return ctr_fail(error, ENOTSUP, "cannot count '%.200s': %s", what, cause->missing);
}

bool ctr_set_check_useful(const struct ctr_set *set, struct ctr_error *error)
{
    const struct ctr_event *cause = NULL;
    bool has_figure = false;

    CTR_EACH (event, set->events) {
        has_figure |= !event->is_hidden && !event->missing;
        cause = !cause && event->missing ? event : cause;
    }
    CTR_EACH (metric, set->metrics) {
        const struct ctr_event *input =
            metric->formula ? missing_input(set, metric->formula) : NULL;

        if (input && metric->is_asked)
            return refuse(set, metric->name, input, error);
        has_figure |= !input && !metric->is_hidden && !metric->is_asked;
    }
    return has_figure || !cause || refuse(set, set->label, cause, error);
}

static bool has_role(const struct ctr_event *event, enum ctr_pmu_role role)
{
    CTR_EACH (encoding, event->encodings)
        if (ctr_is_on(encoding, role))
            return true;
    return false;
}

bool ctr_event_is_hardware(const struct ctr_event *event)
{
    return has_role(event, CTR_PMU_CORE);
}

bool ctr_event_is_uncore(const struct ctr_event *event)
{
    return has_role(event, CTR_PMU_UNCORE);
}

int ctr_event_software_id(const struct ctr_event *event)
{
    const struct ctr_encoding *only = event->encodings.items;

    return event->encodings.count == 1 && only->type == PERF_TYPE_SOFTWARE && only->weight == 1
               ? (int)only->config[0]
               : -1;
}

bool ctr_event_is_clock(const struct ctr_event *event)
{
    int id = ctr_event_software_id(event);

    return id == PERF_COUNT_SW_TASK_CLOCK || id == PERF_COUNT_SW_CPU_CLOCK;
}

bool ctr_event_has_modes(const struct ctr_event *event)
{
    CTR_EACH (encoding, event->encodings)
        if (encoding->pmu && encoding->pmu->role != CTR_PMU_CORE)
            return false;
    return !ctr_event_is_clock(event);
}
