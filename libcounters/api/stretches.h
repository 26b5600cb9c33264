/* The intervals that a thread spent in a region, in bounded memory, and their union. */
#pragma once

#include "base/pool.h"

#include <stdint.h>

enum {
    CTR_STRETCHES = 32
};

/* Some consecutive calls. */
struct ctr_stretch {
    int64_t begin, end, inside;
};

/* Ready when zeroed. */
struct ctr_stretches {
    struct ctr_stretch items[CTR_STRETCHES];
    size_t count;
    int64_t gap; /* a call that comes within this of the last joins its stretch */
};

void ctr_stretches_add(struct ctr_stretches *stretches, int64_t begin, int64_t end);
/* Of stretches that overlap, the calls are taken to overlap as far as they can. */
int64_t ctr_stretches_union(struct ctr_pool *pool, const struct ctr_stretch *all, size_t count);
