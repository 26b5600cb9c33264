/* An event as typed becomes an event with its encodings and its mode. */
#pragma once

#include "event/catalog.h"

/*
 * uncore is the PMU to look on, or NULL for the cores and the kernel. An optional event that
 * cannot be counted is no error: the event then says why it is missing.
 */
bool ctr_resolve(struct ctr_catalog *catalog, struct ctr_pool *pool, const struct ctr_pmu *uncore,
                 const struct ctr_event_spec *spec, struct ctr_event *event,
                 struct ctr_error *error);

/*
 * Replaces the event's encodings on one kind of core with a counter that only keeps time, so
 * that a task's stay there is not mistaken for multiplexing.
 */
void ctr_event_skip_kind(struct ctr_machine *machine, struct ctr_pool *pool,
                         struct ctr_event *event, const struct ctr_pmu *core);

/* For an event that counts all modes together: refuses a spec that asks for only one. */
bool ctr_check_modeless(const struct ctr_event_spec *spec, struct ctr_error *error);
