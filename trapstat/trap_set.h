/* The part of trapstat's set that perf counts. */
#pragma once

#include "cli/session.h"

/* Makes it the run's one set. With a display's `only` list, it has just the traps named there. */
struct ctr_set *ctr_build_trap_set(struct ctr_session *session, enum ctr_layout_id layout,
                                   bool with_counters);
void ctr_list_counted_traps(struct ctr_session *session, ctr_name_visitor *visit, void *context);
/* Fails, with the cause, if the admitted set has no figure to show. */
bool ctr_check_trap_set(struct ctr_session *session, struct ctr_set *set);
