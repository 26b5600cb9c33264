/* What :p asks for: samples whose address the hardware records, with PEBS or IBS. */
#pragma once

#include "event/set.h"

/* Refuses what the driver would ignore or alter, and turns :P into the highest level offered. */
bool precision_choose(struct ctr_machine *machine, struct ctr_event *event, uint64_t period,
                      struct ctr_error *error);
/* Why the kernel refused the precise form of an event that it can sample. Returns false. */
bool precision_explain(struct ctr_machine *machine, const struct ctr_event *event,
                       bool is_system_wide, int code, struct ctr_error *error);
/* Whether AMD's driver hands the event over to IBS. */
bool precision_uses_ibs(struct ctr_machine *machine, const struct ctr_event *event);
