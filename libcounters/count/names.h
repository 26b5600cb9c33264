/* The names of the events that can be counted here. */
#pragma once

#include "event/build.h"

struct ctr_known_name {
    const char *name, *origin, *description;
};

typedef CTR_LIST(struct ctr_known_name) ctr_known_names;

/* Each name once: of the uncore PMU, or with NULL of the cores and the kernel. */
bool ctr_collect_names(const struct ctr_builder *builder, const struct ctr_pmu *uncore,
                       ctr_known_names *names);
