/* The run's sets, from -c, --preset and --metric, or else the most useful that the machine allows.
 */
#pragma once

#include "cli/session.h"

bool ctr_session_build_sets(struct ctr_session *session, struct ctr_admission admission);
/* ctr_set_admit, minding --dry-run and --sysroot. */
bool ctr_session_admit(struct ctr_session *session, struct ctr_set *set,
                       struct ctr_admission admission);
/* Adds each --metric. Without may_add_events, its events must be counted already. */
bool ctr_session_add_metrics(struct ctr_session *session, bool may_add_events);
/* Tells the user where counts cover less than both modes, or come from another source. */
void ctr_session_note_modes(struct ctr_session *session, const struct ctr_set *set);
