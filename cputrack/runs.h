/* How many times the program runs: once, once for each set, or again and again beside another. */
#pragma once

#include "cli/session.h"

struct ctr_gate {
    const char *event;
    double percent;
};

struct ctr_track_request {
    bool by_thread; /* rows for each thread and child, which takes ptrace */
    bool is_verbose;
    bool in_passes; /* one run for each set, in place of rotation */

    uint64_t repeats; /* 0 for a single run */
    const char *versus, *baseline;
    CTR_LIST(struct ctr_gate) gates;
};

bool ctr_track_runs(struct ctr_session *session, const struct ctr_track_request *request);
