/* Vendor names through libpfm4, which is loaded and started on first need. */
#pragma once

#include "event/generic.h"
#include "event/set.h"

/*
 * Encodes a name for one PMU, or with NULL for whichever uncore PMU the name itself picks.
 * The error's code is ENOENT if libpfm4 has no such event there.
 */
bool ctr_pfm_encode(struct ctr_machine *machine, const struct ctr_pmu *pmu, const char *name,
                    struct ctr_encoding *encoding, struct ctr_error *error);

/* Visits the events of a core or uncore PMU, with each of their unit masks. */
void ctr_pfm_list(struct ctr_machine *machine, const struct ctr_pmu *pmu, ctr_name_visitor *visit,
                  void *context);
/* The name of libpfm4's table for this CPU's cores, or NULL. */
const char *ctr_pfm_core_table(struct ctr_machine *machine);
