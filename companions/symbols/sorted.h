/* Arrays sorted by address. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* In an array sorted by its items' first field, an address: how many start at or below this one. */
static inline size_t sym_count_up_to(const void *items, size_t count, size_t size, uint64_t address)
{
    size_t low = 0;

    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (*(const uint64_t *)((const char *)items + middle * size) <= address)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

#define SYM_COUNT_UP_TO(list, address) \
    sym_count_up_to((list).items, (list).count, sizeof *(list).items, address)

/* The last item that starts at or below the address, or NULL. */
static inline void *sym_floor(const void *items, size_t count, size_t size, uint64_t address)
{
    size_t below = sym_count_up_to(items, count, size, address);

    return below ? (char *)items + (below - 1) * size : NULL;
}

#define SYM_FLOOR(list, address) \
    ((__typeof__((list).items))sym_floor((list).items, (list).count, sizeof *(list).items, address))

/* Puts such an array in order. */
void sym_sort_by_start(void *items, size_t count, size_t size);
#define SYM_SORT(list) sym_sort_by_start((list).items, (list).count, sizeof *(list).items)
