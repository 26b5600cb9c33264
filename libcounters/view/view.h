/* Filters, groups, evaluates, sorts and limits rows, as the display asks. */
#pragma once

#include "view/order.h"
#include "view/row_sums.h"

struct ctr_view {
    const struct ctr_run *run;
    struct ctr_pool pool;
    const struct ctr_grouping *grouping;
    ctr_cpus cpus;
    struct ctr_order order;
    struct ctr_row_sums groups, bins;
    struct ctr_row_sums sums; /* of each subject, since the start */
    int64_t *counted;         /* for each set, the time that its ticks have covered */
    ctr_rows shown, summed;
};

bool ctr_view_prepare(struct ctr_view *view, const struct ctr_run *run, struct ctr_error *error);
/* Adds the ticks of one time to the sums, and returns each one's sum. */
ctr_rows ctr_view_sum(struct ctr_view *view, ctr_rows ticks);
/* The rows are the ticks of one time. What comes back is valid until the next call. */
ctr_rows ctr_view_ticks(struct ctr_view *view, ctr_rows ticks);
/* The sums as total rows. A recording's ignore the display options. */
ctr_rows ctr_view_totals(struct ctr_view *view, bool for_recording);
void ctr_view_free(struct ctr_view *view);
