/* What the kernel is asked to write in its rings, and those records taken apart. */
#pragma once

#include "count/ring.h"

/* Every record has one: a sample after its address, and any other at its end. */
struct origin {
    int32_t pid, tid;
    uint64_t time, event_id;
    uint32_t cpu, reserved;
};

struct sample_layout {
    bool has_period;
    uint32_t stack_size; /* 0 for no call chains */
};

struct sample {
    uint64_t address, period;
    const struct origin *origin;
    unsigned mode; /* PERF_RECORD_MISC_KERNEL, _USER and so on */
    const uint64_t *kernel_chain;
    uint64_t kernel_depth;
    const uint64_t *registers; /* SYM_PERF_REGISTERS of a 64-bit task's user mode, or NULL */
    const void *stack;
    uint64_t stack_size;
};

/* Sets the sample format. Sideband records are MMAP2, COMM, FORK and EXIT. */
void ask_for_records(struct perf_event_attr *attr, struct sample_layout layout, bool with_sideband);
/* Where a record's time is, from its start. */
size_t record_time_offset(const struct perf_event_header *record);
/* False if it does not fit the record, which it points into. */
bool sample_parse(const struct perf_event_header *record, struct sample_layout layout,
                  struct sample *sample);
/* Whether any other record holds the structure for its type, and the end of its text. */
bool record_is_whole(const struct perf_event_header *record);
