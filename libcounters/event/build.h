/* Specs, presets and formulas become sets. */
#pragma once

#include "event/catalog.h"

/* All that the library needs from its caller to name, build and attach sets. */
struct ctr_builder {
    struct ctr_catalog *catalog; /* NULL in a replay, where no event can be added */
    struct ctr_pool *pool;
    struct ctr_error *error;
    ctr_names *notes; /* what the user should know about the numbers */
};

/* Adds a note, unless it is there already. */
CTR_PRINTF(2, 3) void ctr_note(const struct ctr_builder *builder, const char *format, ...);

struct ctr_set *ctr_build_empty(const struct ctr_builder *builder, const char *label);
struct ctr_set *ctr_build_spec(const struct ctr_builder *builder, const char *text);
struct ctr_set *ctr_build_preset(const struct ctr_builder *builder, const char *name);

/* Adds a resolved event, and a metric for its scale if it has one. */
void ctr_build_add(const struct ctr_builder *builder, struct ctr_set *set,
                   const struct ctr_event *event);
/* Adds an event that may turn out to be missing. */
bool ctr_build_optional(const struct ctr_builder *builder, struct ctr_set *set, const char *name);
/* Adds a formula over events that the set already has. */
bool ctr_build_derived(const struct ctr_builder *builder, struct ctr_set *set, const char *name,
                       const char *formula, bool is_hidden);
/* Adds NAME=FORMULA to each set that has its events; if none has, the last set gets them. */
bool ctr_build_metric(const struct ctr_builder *builder, ctr_sets *sets, const char *definition);
