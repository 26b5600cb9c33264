#pragma once

#include "cli/inform.h"

struct ctr_known_name {
    const char *name, *origin, *description;
};

typedef CTR_LIST(struct ctr_known_name) ctr_known_names;

/* Each name once, of an uncore PMU or with NULL of the cores and the kernel, if it can count here.
 */
bool ctr_collect_names(struct ctr_session *session, const struct ctr_pmu *uncore,
                       ctr_known_names *names);
/* What Solaris's -h prints after the usage. */
bool ctr_add_event_help(struct ctr_session *session, struct ctr_buffer *text);
