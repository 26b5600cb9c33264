/* A name on one PMU becomes encodings. */
#pragma once

#include "event/catalog.h"

struct ctr_encoder {
    struct ctr_catalog *catalog;
    struct ctr_pool *pool;
    const struct ctr_pmu *pmu;
    struct ctr_event *event; /* takes the encodings, and any mode and scale that the name implies */
    bool needs_fields;       /* attributes will follow, which a generic event cannot take */
    bool is_sysfs_only;      /* a name that sysfs lacks is unknown */
    struct ctr_error *error;
    const char *nearest_preset; /* set with CTR_NO_SUCH_COUNTER, if the table names one */
    const char *given_name;     /* by a name= term, or NULL */

    int depth;
    bool is_named; /* the code comes from a name, and is not the user's own */
    const char *typed_terms;
};

/* The error's codes, when the name is none of this PMU's, or is known and has no counter here. */
enum {
    CTR_UNKNOWN_NAME = ENOKEY,
    CTR_NO_SUCH_COUNTER = ENOTSUP
};

bool ctr_encode_name(struct ctr_encoder *encoder, const char *name);
/* What stands between perf's slashes: fields and sysfs aliases. */
bool ctr_encode_terms(struct ctr_encoder *encoder, const char *terms);
/* The value of an entry in a table. */
bool ctr_encode_sum(struct ctr_encoder *encoder, const char *sum);
/* A generic event on the PMU's kind of core. */
struct ctr_encoding ctr_generic_encoding(struct ctr_machine *machine, const struct ctr_pmu *core,
                                         uint32_t type, uint64_t config);
/* Adds nothing to a count, but tells how long a task ran on that kind of core. */
struct ctr_encoding ctr_timekeeper(struct ctr_machine *machine, const struct ctr_pmu *core);
