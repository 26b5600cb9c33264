#include "report/figures.h"

#include <stdlib.h>

static int compare_sums(const void *a, const void *b, void *context)
{
    const struct ctr_figure *left = a, *right = b;
    const uint64_t *sums = context;

    if (sums[left->event] != sums[right->event])
        return sums[left->event] < sums[right->event] ? 1 : -1;
    return strcmp(left->name, right->name);
}

ctr_figures ctr_figures_of(struct ctr_pool *pool, const struct ctr_run *run, int index,
                           ctr_rows rows)
{
    const struct ctr_set *set = run->sets.items[index];
    uint64_t *sums = CTR_NEW(pool, uint64_t, set->events.count);
    ctr_figures figures = {0};

    for (size_t i = 0; i < set->metrics.count; i++)
        if (!set->metrics.items[i].is_hidden ||
            (run->layout->has_rates && strstr(set->metrics.items[i].name, "_bytes_per_s")))
            CTR_APPEND(pool, figures) = (struct ctr_figure){set->metrics.items[i].name, -1, (int)i};
    CTR_EACH (row, rows)
        for (size_t i = 0; (*row)->set == index && i < (*row)->width; i++)
            sums[i] += (*row)->counts[i].value;

    size_t metrics = figures.count;
    for (size_t i = 0; i < set->events.count; i++)
        if (!set->events.items[i].is_hidden && (sums[i] || !run->layout->is_sparse) &&
            ctr_key_is_shown(&run->display, set->events.items[i].key))
            CTR_APPEND(pool, figures) = (struct ctr_figure){set->events.items[i].key, (int)i, -1};
    if (run->layout->is_sparse && figures.count > metrics)
        qsort_r(figures.items + metrics, figures.count - metrics, sizeof *figures.items,
                compare_sums, sums);
    return figures;
}

double ctr_figure_value(const struct ctr_figure *figure, const struct ctr_row *row)
{
    return figure->metric >= 0 ? row->metrics[figure->metric]
                               : ctr_row_rate(row, (size_t)figure->event);
}
