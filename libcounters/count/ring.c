#include "count/ring.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

bool ctr_ring_map(struct ctr_ring *ring, int fd, size_t size, bool overwrites)
{
    size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    char *memory = mmap(NULL, page_size + size, overwrites ? PROT_READ : PROT_READ | PROT_WRITE,
                        MAP_SHARED, fd, 0);

    if (memory == MAP_FAILED)
        return false;
    *ring = (struct ctr_ring){.page = (void *)memory, .data = memory + page_size, .size = size};
    return true;
}

void ctr_ring_unmap(const struct ctr_ring *ring)
{
    if (ring->page)
        munmap(ring->page, (size_t)sysconf(_SC_PAGESIZE) + ring->size);
}

struct perf_event_header *ctr_ring_next(struct ctr_ring *ring, void *spare)
{
    if (ring->tail >= ctr_ring_head(ring))
        return NULL;

    struct perf_event_header *record = ctr_ring_at(ring, 0);
    size_t size = record->size, before_end = ring->size - (ring->tail & (ring->size - 1));

    ring->tail += size;
    if (size <= before_end)
        return record;
    memcpy(spare, record, before_end);
    memcpy((char *)spare + before_end, ring->data, size - before_end);
    return spare;
}
