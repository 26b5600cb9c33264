/* The names that the perf interface itself defines, the same on every CPU. */
#pragma once

#include "base/pool.h"

#include <stdint.h>

struct ctr_generic {
    const char *name;
    const char *short_name; /* or NULL */
    const char *constant;   /* its name in linux/perf_event.h, which libpfm4 also uses; or NULL */
    uint32_t type;
    uint64_t config;
    const char *sysfs_alias; /* where the PMU gives its raw fields; or NULL */
    const char *description; /* NULL for a cache event */
};

typedef void ctr_name_visitor(void *context, const char *name, const char *origin,
                              const char *description);

bool ctr_generic_find(const char *name, struct ctr_generic *found);
void ctr_generic_list(struct ctr_pool *pool, ctr_name_visitor *visit, void *context);
