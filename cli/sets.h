/* The run's sets, from -c, --preset and --metric. */
#pragma once

#include "cli/session.h"

bool ctr_session_build_sets(struct ctr_session *session, struct ctr_probe_options probing);
/* ctr_build_probe, which opens nothing under --dry-run. */
bool ctr_session_probe(struct ctr_session *session, struct ctr_set *set,
                       struct ctr_probe_options probing);
/* Adds each --metric, whose events must be counted already. */
bool ctr_session_add_metrics(struct ctr_session *session);
