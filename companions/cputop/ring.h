/* The kernel's ring buffers, one for each CPU, read as one stream in order of time. */
#pragma once

#include "base/error.h"
#include "cputop/kernel_record.h"
#include "machine/cpus.h"

struct ring {
    int cpu, fd;
    struct ctr_ring buffer;
    uint64_t head;    /* when this drain began */
    uint64_t full_at; /* the head when there was last no room, or 0 */
    uint64_t time;    /* of the record at the tail */
};

struct rings {
    struct ctr_pool pool;
    CTR_LIST(struct ring) all;
    size_t size;           /* of each one's data */
    struct ring **waiting; /* a heap of those with a record to read, oldest first */
    void *unwrapped;       /* a copy of a record that runs past the end */
};

typedef void record_visitor(void *context, const struct perf_event_header *record);

/* Smaller than asked for, if this user may not lock so much. Close them after a failure too. */
bool rings_open(struct rings *rings, const ctr_cpus *cpus, size_t size, struct ctr_error *error);
/* Visits all that was written before this call, and a loss of 0 wherever a ring was full. */
void rings_drain(struct rings *rings, record_visitor *visit, void *context);
void rings_close(struct rings *rings);
