/* --trace: from an event to its "trace" record. */
#pragma once

#include "callstat/names.h"

struct trace {
    struct ctr_session *session;
    struct names *names;
    struct ctr_hash signatures; /* by subject */
    struct ctr_buffer text;
    uint64_t entries; /* of functions or methods */
};

void trace_report(struct trace *trace, const struct event *event);
void trace_free(struct trace *trace);
