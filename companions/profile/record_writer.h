/*
 * A profile as JSON records, a batch at a time, so that a run that is killed leaves all but its
 * last one. A batch has the totals so far, the names that are new, and the samples since the last.
 */
#pragma once

#include "profile/profile.h"
#include "report/report.h"

/* Ready for use when zeroed. */
struct record_writer {
    struct ctr_pool pool;
    uint32_t objects_written;
    CTR_LIST(json_t *) names; /* of the functions written, each made once for all its frames */
};

/* The last batch also has the source lines. A failure shows when the report is flushed. */
void records_write(struct record_writer *writer, const struct profile *profile, bool is_last,
                   struct ctr_report *report);
void record_writer_free(struct record_writer *writer);
/* Only the stacks' names and counts, all at once; with a limit, only so many. */
void records_write_commonest(const struct profile *profile, uint64_t limit,
                             struct ctr_report *report);
