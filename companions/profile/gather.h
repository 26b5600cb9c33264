/* What the formats share: each gathers the records into a profile, and writes at the end. */
#pragma once

#include "profile/record_reader.h"
#include "report/format.h"

/* Refuses a run that can have no stacks. */
bool gather_check(const struct ctr_run *run, struct ctr_error *error);
void gather_begin(struct ctr_sink *sink, unsigned detail);
/* Whole stacks, each under its command. */
void gather_begin_flame(struct ctr_sink *sink);
void gather_record(struct ctr_sink *sink, json_t *record);
struct profile *gathered(const struct ctr_sink *sink);
/* Writes the text so far if there is much, as a report can be far larger than its profile. */
void gather_spill(struct ctr_sink *sink);
void gather_end(struct ctr_sink *sink);
