#include "cli/sets.h"

void ctr_session_note_modes(struct ctr_session *session, const struct ctr_set *set)
{
    CTR_EACH (event, set->events) {
        if (event->missing)
            continue;
        if (event->source == CTR_FROM_RUSAGE)
            ctr_session_note(session, "perf events would miss kernel mode for this user, so the "
                                      "kernel's own events come from rusage and /proc");
        else if (event->mode == CTR_USER && !event->is_mode_fixed && set->is_named)
            ctr_session_note(session, "hardware events count user mode only; kernel mode needs "
                                      "root or kernel.perf_event_paranoid=1");
        else if (event->mode == CTR_USER && !event->is_mode_fixed)
            ctr_session_note(
                session,
                "hardware events count user mode only; add sys to the spec for kernel mode too");
    }
}

static bool admit_without_counters(struct ctr_set *set, struct ctr_error *error)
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

bool ctr_session_admit(struct ctr_session *session, struct ctr_set *set,
                       struct ctr_admission admission)
{
    admission.opens_nothing = session->options.is_dry_run;
    if (!admission.opens_nothing && !ctr_machine_is_live(session->machine))
        return admit_without_counters(set, &session->error);
    return ctr_set_admit(session->machine, &session->pool, set, admission, &session->error);
}

bool ctr_session_add_metrics(struct ctr_session *session, bool may_add_events)
{
    struct ctr_builder builder = session->builder;

    if (!may_add_events)
        builder.catalog = NULL;
    CTR_EACH (definition, session->options.metrics)
        if (!ctr_build_metric(&builder, &session->run.sets, *definition))
            return false;
    return true;
}

/* Solaris's -t column comes first. */
static bool add_tsc(struct ctr_session *session, struct ctr_set *set)
{
    if (!ctr_build_optional(&session->builder, set, "msr/tsc/"))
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

/* Whether the preset can count here. If not, the session's error says why. */
static bool is_useful(struct ctr_session *session, const char *preset,
                      struct ctr_admission admission)
{
    struct ctr_set *set = ctr_build_preset(&session->builder, preset);

    return set && ctr_session_admit(session, set, admission) &&
           ctr_set_check_useful(set, &session->error);
}

static const char *default_preset(struct ctr_session *session, struct ctr_admission admission)
{
    bool has_pmu = ctr_core_pmus(session->machine)->count;

    if (has_pmu && is_useful(session, "ipc", admission))
        return "ipc";
    if (has_pmu)
        ctr_session_note(session, "showing the kernel's own events (--preset os): %s",
                         session->error.message);
    else
        ctr_session_note(
            session,
            "this machine has no hardware PMU, so these are the kernel's own events (--preset os)");
    return "os";
}

bool ctr_session_build_sets(struct ctr_session *session, struct ctr_admission admission)
{
    struct ctr_options *options = &session->options;
    ctr_sets *sets = &session->run.sets;

    if (!options->choices.count && !options->metrics.count)
        ctr_option_take(session, CTR_OPT_PRESET, default_preset(session, admission));
    CTR_EACH (choice, options->choices) {
        struct ctr_set *set = (choice->is_preset ? ctr_build_preset
                                                 : ctr_build_spec)(&session->builder, choice->text);

        if (!set)
            return false;
        CTR_APPEND(&session->pool, *sets) = set;
    }
    if (!ctr_session_add_metrics(session, true))
        return false;
    CTR_EACH (set, *sets) {
        if (!ctr_session_admit(session, *set, admission) ||
            !ctr_set_check_useful(*set, &session->error))
            return false;
        if (options->with_tsc &&
            !(add_tsc(session, *set) && ctr_session_admit(session, *set, admission)))
            return false;
        if (!options->is_dry_run)
            ctr_set_bundle_formulas(session->machine, &session->pool, *set);
        ctr_session_note_modes(session, *set);
    }
    /* A rate that a collector takes from a rotating counter would be too low. */
    options->multiplexes |= options->destination.format->needs_sums;
    session->run.rotates = sets->count > 1 && !options->multiplexes;
    return true;
}
