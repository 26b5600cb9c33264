#include "cli/sets.h"

bool ctr_session_probe(struct ctr_session *session, struct ctr_set *set,
                       struct ctr_probe_options probing)
{
    probing.opens_nothing = session->options.is_dry_run;
    return ctr_build_probe(&session->builder, set, probing);
}

bool ctr_session_add_metrics(struct ctr_session *session)
{
    struct ctr_builder builder = session->builder;

    builder.catalog = NULL;
    CTR_EACH (definition, session->options.metrics)
        if (!ctr_build_metric(&builder, &session->run.sets, *definition))
            return false;
    return true;
}

bool ctr_session_build_sets(struct ctr_session *session, struct ctr_probe_options probing)
{
    struct ctr_options *options = &session->options;
    ctr_sets *sets = &session->run.sets;

    probing.opens_nothing = options->is_dry_run;
    if (!ctr_sets_build(&session->builder,
                        (struct ctr_sets_request){options->choices, options->metrics,
                                                  options->with_tsc, probing},
                        sets))
        return false;
    /* A rate that a collector takes from a rotating counter would be too low. */
    options->multiplexes |= options->destination.format->needs_sums;
    session->run.rotates = sets->count > 1 && !options->multiplexes;
    return true;
}
