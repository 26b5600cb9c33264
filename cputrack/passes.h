/* The runs that --passes takes: one for each set, and more for a set that the PMU cannot hold. */
#pragma once

#include "count/plan.h"

struct ctr_pass {
    size_t set;
    struct ctr_plan *plan; /* the events of the set's other passes are unused in it */
    bool splits_event;     /* some event of the set has terms in several passes */
};

typedef CTR_LIST(struct ctr_pass) ctr_passes;

/* Adds the passes of one set, whose whole plan this is. */
void ctr_passes_add(struct ctr_pool *pool, ctr_passes *passes, size_t set, struct ctr_plan *plan);
