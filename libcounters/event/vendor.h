/* Event names from Intel's perfmon tables or the kernel's pmu-events, chosen by their map file. */
#pragma once

#include "event/tables.h"

#include <jansson.h>

struct ctr_vendor_event {
    const char *name, *description;
    const char *unit;   /* a PMU's name or family; NULL for any core PMU */
    const char *fields; /* in the terms of the PMU's sysfs format */
};

typedef CTR_LIST(struct ctr_vendor_event) ctr_vendor_events;

/* The path of the map file for this machine under the directory, or NULL. */
const char *ctr_vendor_map_file(struct ctr_machine *machine, const char *directory);
/* Appends this CPU's events. A CPU that the map does not name has none. */
bool ctr_vendor_load(struct ctr_machine *machine, const char *map_file, ctr_vendor_events *events,
                     struct ctr_error *error);
bool ctr_vendor_event_is_for(const struct ctr_vendor_event *event, const struct ctr_pmu *pmu,
                             const struct ctr_tables *tables);
/* event->name stays NULL for an entry that is no countable event, such as a metric. */
bool ctr_vendor_translate(struct ctr_pool *pool, const json_t *entry,
                          struct ctr_vendor_event *event, struct ctr_error *error);
