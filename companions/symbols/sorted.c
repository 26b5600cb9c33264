#include "symbols/sorted.h"

#include <stdlib.h>

static int compare_starts(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;

    return (left > right) - (left < right);
}

void sym_sort_by_start(void *items, size_t count, size_t size)
{
    if (count)
        qsort(items, count, size, compare_starts);
}
