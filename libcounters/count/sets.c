#include "count/sets.h"

void ctr_note_modes(const struct ctr_builder *builder, const struct ctr_set *set)
{
    CTR_EACH (event, set->events) {
        if (event->missing)
            continue;
        if (event->source == CTR_FROM_RUSAGE)
            ctr_note(builder, "perf events would miss kernel mode for this user, so the "
                              "kernel's own events come from rusage and /proc");
        else if (event->mode == CTR_USER && !event->is_mode_fixed && set->is_named)
            ctr_note(builder, "hardware events count user mode only; kernel mode needs "
                              "root or kernel.perf_event_paranoid=1");
        else if (event->mode == CTR_USER && !event->is_mode_fixed)
            ctr_note(
                builder,
                "hardware events count user mode only; add sys to the spec for kernel mode too");
    }
}

static bool skip_counters(struct ctr_set *set, struct ctr_error *error)
{
    CTR_EACH (event, set->events) {
        if (event->source != CTR_FROM_PERF || !event->encodings.count)
            continue;
        if (!event->is_optional)
            return ctr_misuse(error,
                              "--sysroot opens no counter, so '%.200s' cannot be counted; add "
                              "--dry-run to see what would be opened",
                              event->key);
        event->missing = "--sysroot opens no counter";
    }
    return true;
}

bool ctr_build_probe(const struct ctr_builder *builder, struct ctr_set *set,
                     struct ctr_probe_options probing)
{
    if (!probing.opens_nothing && !ctr_machine_is_live(builder->catalog->machine))
        return skip_counters(set, builder->error);
    return ctr_set_probe(builder->catalog->machine, builder->pool, set, probing, builder->error);
}

/* Solaris's -t column comes first. */
static bool add_tsc(const struct ctr_builder *builder, struct ctr_set *set)
{
    if (!ctr_build_optional(builder, set, "msr/tsc/"))
        return false;

    struct ctr_event *events = set->events.items, tsc = events[set->events.count - 1];
    tsc.key = ctr_set_find_event(set, "tsc") < 0 ? "tsc" : "tsc#0";
    memmove(events + 1, events, (set->events.count - 1) * sizeof *events);
    events[0] = tsc;
    CTR_EACH (metric, set->metrics)
        if (metric->formula)
            ctr_set_bind(set, metric->formula);
    return true;
}

/* Whether the preset can count here. If not, the error says why. */
static bool is_useful(const struct ctr_builder *builder, const char *preset,
                      struct ctr_probe_options probing)
{
    struct ctr_set *set = ctr_build_preset(builder, preset);

    return set && ctr_build_probe(builder, set, probing) &&
           ctr_set_check_useful(set, builder->error);
}

static const char *default_preset(const struct ctr_builder *builder,
                                  struct ctr_probe_options probing)
{
    bool has_pmu = ctr_core_pmus(builder->catalog->machine)->count;

    if (has_pmu && is_useful(builder, "ipc", probing))
        return "ipc";
    if (has_pmu)
        ctr_note(builder, "showing the kernel's own events (--preset os): %s",
                 builder->error->message);
    else
        ctr_note(
            builder,
            "this machine has no hardware PMU, so these are the kernel's own events (--preset os)");
    return "os";
}

bool ctr_sets_build(const struct ctr_builder *builder, struct ctr_sets_request request,
                    ctr_sets *sets)
{
    struct ctr_probe_options probing = request.probing;

    if (!request.choices.count && !request.metrics.count) {
        CTR_APPEND(builder->pool, request.choices) =
            (struct ctr_choice){default_preset(builder, probing), .is_preset = true};
    }
    CTR_EACH (choice, request.choices) {
        struct ctr_set *set =
            (choice->is_preset ? ctr_build_preset : ctr_build_spec)(builder, choice->text);

        if (!set)
            return false;
        CTR_APPEND(builder->pool, *sets) = set;
    }
    CTR_EACH (definition, request.metrics)
        if (!ctr_build_metric(builder, sets, *definition))
            return false;
    CTR_EACH (set, *sets) {
        if (!ctr_build_probe(builder, *set, probing) || !ctr_set_check_useful(*set, builder->error))
            return false;
        if (request.with_tsc &&
            !(add_tsc(builder, *set) && ctr_build_probe(builder, *set, probing)))
            return false;
        if (!probing.opens_nothing)
            ctr_set_group_metrics(builder->catalog->machine, builder->pool, *set);
        ctr_note_modes(builder, *set);
    }
    return true;
}
