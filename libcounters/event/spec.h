/* The -c grammar: [picN=]event[,attribute[N][=value]]... It knows no event names. */
#pragma once

#include "event/set.h"

/* A tracepoint's name may hold these, as a file's may for the shell. */
#define CTR_WILDCARDS "*?["

/* A field of the PMU's format, such as umask, and its value. */
struct ctr_attribute {
    const char *field;
    uint64_t value;
    bool is_shared; /* given for the whole set, so it skips the kernel's own events */
};

/* One event as typed, with all that applies to it. */
struct ctr_event_spec {
    const char *key;
    const char *name; /* the key less its :u, :k and :p */
    int column;
    enum ctr_mode suffix_mode; /* 0 if there is none */
    unsigned precision;        /* how many p, or CTR_BEST_PRECISION */
    bool sys, nouser;
    bool is_optional;
    CTR_LIST(struct ctr_attribute) attributes;
};

typedef CTR_LIST(struct ctr_event_spec) ctr_event_specs;

/* The events come back in column order. */
bool ctr_spec_parse(struct ctr_pool *pool, const char *text, ctr_event_specs *specs,
                    struct ctr_error *error);
/* For one event that comes from a preset, a formula or a table. */
struct ctr_event_spec ctr_event_spec_for(struct ctr_pool *pool, const char *key);
