/* Sums of rows, one for each subject and set: over time, or across subjects. */
#pragma once

#include "view/run.h"

/* Ready when zeroed. */
struct ctr_row_sums {
    struct ctr_pool pool;
    bool spreads_gaps; /* a sum with a missing part is missing: as a rate it would be a false dip */
    bool keeps_longest; /* a group's span is its longest member's, not their mean */
    void *tree;
    size_t size; /* how many sums it has room for */
    ctr_rows listed;
};

/* Adds a later row of the same subject, and returns the sum. */
struct ctr_row *ctr_row_sums_add_later(struct ctr_row_sums *sums, const struct ctr_run *run,
                                       const struct ctr_row *row);
/* Adds a row of the same time to the group's sum, and returns that. */
struct ctr_row *ctr_row_sums_add_member(struct ctr_row_sums *sums, const struct ctr_run *run,
                                        const struct ctr_row *row, const struct ctr_subject *group);
/* Gives a sum a copy of the name, unless that is NULL. */
void ctr_row_sums_name(struct ctr_row_sums *sums, struct ctr_row *sum, const char *name);
/* The sum for the row's subject and set, or NULL. */
struct ctr_row *ctr_row_sums_find(const struct ctr_row_sums *sums, const struct ctr_row *row);
/* The sums that have had a row, by set and then subject. */
ctr_rows ctr_row_sums_rows(struct ctr_row_sums *sums);
/* Starts every sum afresh, and keeps the memory. */
void ctr_row_sums_clear(struct ctr_row_sums *sums);
void ctr_row_sums_free(struct ctr_row_sums *sums);
