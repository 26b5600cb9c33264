/* The figures of repeated runs, of the measured command and of another, and the gate on them. */
#pragma once

#include "cputrack/runs.h"
#include "cputrack/statistics.h"

enum ctr_side {
    CTR_MEASURED,
    CTR_OTHER,
    CTR_SIDES
};
enum {
    CTR_EXIT_ABOVE = 3,
    CTR_EXIT_UNDECIDED = 4
};

extern const char *const ctr_side_names[CTR_SIDES];

struct ctr_comparison {
    struct ctr_session *session;
    const struct ctr_track_request *request;
    CTR_LIST(struct ctr_figure) figures;
};

/* Checks the gates' names, and reads any baseline. */
bool ctr_comparison_prepare(struct ctr_comparison *comparison);
/* One set's counts of one whole run. */
void ctr_comparison_add(struct ctr_comparison *comparison, enum ctr_side side, struct ctr_row *row);
/* Reports the statistics, and returns the gates' exit status. */
int ctr_comparison_report(const struct ctr_comparison *comparison);
