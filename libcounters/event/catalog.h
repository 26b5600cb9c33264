/* Every source of event names, each loaded on first need. */
#pragma once

#include "event/pfm.h"
#include "event/spec.h"
#include "event/tables.h"
#include "event/vendor.h"

struct ctr_catalog {
    struct ctr_machine *machine;
    ctr_names user_files, map_files;
    bool is_for_samples; /* events may be precise and have a period, and clocks have modes */
    /* With the tables: why one PMU may be counting on several kinds of core, or NULL. */
    const char *mixed_kinds;
    bool has_tables, has_vendor_events;
    struct ctr_tables tables;
    ctr_vendor_events vendor_events;
};

/* Takes in a directory of the user's *.events files, or of vendor JSON with its map file. */
bool ctr_catalog_add_directory(struct ctr_catalog *catalog, const char *directory,
                               struct ctr_error *error);
const struct ctr_tables *ctr_catalog_tables(struct ctr_catalog *catalog, struct ctr_error *error);
const ctr_vendor_events *ctr_catalog_vendor_events(struct ctr_catalog *catalog,
                                                   struct ctr_error *error);

/* Once the tables are loaded: sets their lone_kind, or the catalog's mixed_kinds. */
void ctr_kinds_find(struct ctr_catalog *catalog);
/* Whether every kind of Intel core gives the encoding the same meaning. */
bool ctr_is_architectural(const struct ctr_encoding *encoding);

/* Visits each name that an uncore PMU knows, or with NULL those of the cores and the kernel. */
bool ctr_catalog_list(struct ctr_catalog *catalog, const struct ctr_pmu *uncore,
                      ctr_name_visitor *visit, void *context, struct ctr_error *error);
/* Appends the nearest names to the error, if any is close. */
void ctr_catalog_suggest(struct ctr_catalog *catalog, const struct ctr_pmu *uncore,
                         const char *name, struct ctr_error *error);
