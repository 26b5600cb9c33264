/* The calling thread's own counts, for a handle and for regions alike. */
#pragma once

#include "count/rdpmc.h"
#include "count/usage.h"

struct ctr_usage ctr_usage_of_self(void);
/* Fills the counts of the events that come from rusage with what was used between two readings. */
void ctr_fill_usage(const struct ctr_set *set, struct ctr_usage before,
                    const struct ctr_usage *after, struct ctr_count *counts);
