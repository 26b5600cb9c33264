/* trapstat: the kernel's counts of faults, system calls and TLB misses, beside its interrupt
 * tables. */
#pragma once

#include "cli/session.h"

struct ctr_trap_request {
    enum ctr_layout_id layout;
    const char *cpuset; /* or NULL */
    bool is_system_wide, is_since_boot;
};

bool ctr_measure_traps(struct ctr_session *session, const struct ctr_trap_request *request);
bool ctr_list_traps(struct ctr_session *session, const struct ctr_trap_request *request);
