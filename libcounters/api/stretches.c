#include "api/stretches.h"

#include <stdlib.h>
#include <sys/param.h>

static void append(struct ctr_stretches *stretches, struct ctr_stretch next)
{
    struct ctr_stretch *last = stretches->items + stretches->count - (stretches->count > 0);

    if (stretches->count && next.begin - last->end <= stretches->gap) {
        last->end = next.end;
        last->inside += next.inside;
    } else {
        stretches->items[stretches->count++] = next;
    }
}

void ctr_stretches_add(struct ctr_stretches *stretches, int64_t begin, int64_t end)
{
    /* The shortest gaps are given up first. */
    while (stretches->count == CTR_STRETCHES) {
        stretches->gap = 2 * stretches->gap + 1;
        stretches->count = 0;
        for (size_t i = 0; i < CTR_STRETCHES; i++)
            append(stretches, stretches->items[i]);
    }
    append(stretches, (struct ctr_stretch){begin, end, end - begin});
}

static int compare_times(const void *a, const void *b)
{
    const int64_t *first = a, *second = b;

    return (*first > *second) - (*first < *second);
}

int64_t ctr_stretches_union(struct ctr_pool *pool, const struct ctr_stretch *all, size_t count)
{
    int64_t *edges = CTR_NEW(pool, int64_t, 2 * count);
    double *shares = CTR_NEW(pool, double, 2 * count), sum = 0; /* from each edge to the next */

    for (size_t i = 0; i < count; i++) {
        edges[2 * i] = all[i].begin;
        edges[2 * i + 1] = all[i].end;
    }
    qsort(edges, 2 * count, sizeof *edges, compare_times);
    for (const struct ctr_stretch *each = all; each < all + count; each++) {
        const int64_t *edge = bsearch(&each->begin, edges, 2 * count, sizeof *edges, compare_times);

        for (; *edge < each->end; edge++)
            shares[edge - edges] =
                MAX(shares[edge - edges], (double)each->inside / (double)(each->end - each->begin));
    }
    for (size_t i = 0; i + 1 < 2 * count; i++)
        sum += shares[i] * (double)(edges[i + 1] - edges[i]);
    return (int64_t)(sum + 0.5);
}
