/* What heat maps and the HTML page draw: a set's shown events, as rates, and its shown metrics. */
#pragma once

#include "view/run.h"

struct ctr_figure {
    const char *name;
    int event, metric; /* one of them is -1 */
};

typedef CTR_LIST(struct ctr_figure) ctr_figures;

/* Metrics first. Of a sparse set, only the events that fired in the rows, the busiest first. */
ctr_figures ctr_figures_of(struct ctr_pool *pool, const struct ctr_run *run, int index,
                           ctr_rows rows);
/* Not a number where it is missing. */
double ctr_figure_value(const struct ctr_figure *figure, const struct ctr_row *row);
