/* A perf event's ring buffer, and the records that the kernel writes in it. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct mmap_record {
    struct perf_event_header header;
    int32_t pid, tid;
    uint64_t start, length, offset;
    uint32_t major, minor;
    uint64_t inode, generation;
    int32_t protection, flags;
    char path[];
};

struct comm_record {
    struct perf_event_header header;
    int32_t pid, tid;
    char name[];
};

/* A fork or an exit. */
struct task_record {
    struct perf_event_header header;
    int32_t pid, parent_pid, tid, parent_tid;
};

struct lost_record {
    struct perf_event_header header;
    uint64_t event_id, count;
};

struct ctr_ring {
    struct perf_event_mmap_page *page; /* NULL while it is not mapped */
    char *data;
    size_t size;   /* of the data: a power of two, and whole pages */
    uint64_t tail; /* where the next record starts */
};

/* False with errno. Unless it overwrites, the kernel drops new records when the ring is full. */
bool ctr_ring_map(struct ctr_ring *ring, int fd, size_t size, bool overwrites);
void ctr_ring_unmap(const struct ctr_ring *ring);

static inline uint64_t ctr_ring_head(const struct ctr_ring *ring)
{
    return __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
}

/* So far past the tail. Records are aligned to eight bytes, so the ring's end splits no field. */
static inline void *ctr_ring_at(const struct ctr_ring *ring, size_t offset)
{
    return ring->data + ((ring->tail + offset) & (ring->size - 1));
}

/*
 * The next record, or NULL. One that wraps round is copied to the spare memory, which only a ring
 * that is released needs.
 */
struct perf_event_header *ctr_ring_next(struct ctr_ring *ring, void *spare);

/* Lets the kernel write over the records that have been read. */
static inline void ctr_ring_release(const struct ctr_ring *ring)
{
    __atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_RELEASE);
}
