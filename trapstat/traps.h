/* trapstat: perf's counts of faults, system calls and TLB misses, and the interrupt tables. */
#pragma once

#include "cli/session.h"

struct ctr_trap_request {
    enum ctr_layout_id layout;
    const char *cpuset; /* or NULL */
    bool is_system_wide, is_since_boot;
};

bool ctr_measure_traps(struct ctr_session *session, const struct ctr_trap_request *request);
bool ctr_list_traps(struct ctr_session *session, const struct ctr_trap_request *request);

/* Builds the run's one set. With a display's `only` list, it has just the traps named there. */
struct ctr_set *ctr_build_trap_set(struct ctr_session *session, enum ctr_layout_id layout,
                                   bool with_counters);
/* Fails, with the cause, if the probed set has no figure to show. */
bool ctr_check_trap_set(struct ctr_session *session, struct ctr_set *set);
void ctr_list_counted_traps(struct ctr_session *session, ctr_name_visitor *visit, void *context);
