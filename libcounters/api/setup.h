/* What the public functions share: building a set from their options, the lock and errors. */
#pragma once

#include "count/plan.h"
#include "count/rdpmc.h"
#include "count/usage.h"
#include "counters.h"
#include "event/build.h"

struct ctr_setup {
    struct ctr_pool pool;
    struct ctr_machine *machine;
    struct ctr_catalog catalog;
    struct ctr_builder builder; /* its error lasts only for the call that made it */
    ctr_names notes;
    struct ctr_set *set;
    bool needs_usage, has_pages;
};

/* It must be freed even if it fails. */
bool ctr_setup_make(struct ctr_setup *setup, const struct counters_options *options,
                    struct ctr_error *error);
/* For counters that the calling thread has just opened. */
bool ctr_api_open_witness(struct ctr_witness *witness, const struct ctr_counters *counters,
                          struct ctr_error *error);
void ctr_setup_free(struct ctr_setup *setup);
/* Adds a missing part to the sum of each perf event. */
void ctr_api_add_missing(const struct ctr_set *set, const char *reason, struct ctr_count *sums);

typedef bool ctr_api_work(void *context, struct ctr_error *error);

/*
 * Runs the work, under the library's one lock: libpfm4 and a machine's caches have none of their
 * own. Running out of memory ends only the work. Returns 0 or a negative errno value.
 */
int ctr_api_run(ctr_api_work *work, void *context, struct counters_error *error);
/* Returns the negative code. */
CTR_PRINTF(3, 4) int ctr_api_fail(struct counters_error *error, int code, const char *format, ...);

/* Rises in the child of a fork. A child has neither the counters' pages nor their thread. */
extern _Atomic unsigned ctr_api_forks;
