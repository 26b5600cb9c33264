/*
 * /proc/interrupts and /proc/softirqs, read again and again. Columns and lines come and go, and
 * each cell is a 32-bit counter that wraps.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "machine/cpus.h"

#define CTR_NO_DELTA UINT64_MAX

struct ctr_irq_cell {
    uint64_t last, delta;
};

struct ctr_irq_line {
    const char *label;          /* 24, LOC, NET_RX */
    const char *description;    /* with its blanks as they were */
    struct ctr_irq_cell *cells; /* for each slot; NULL while all are 0 */
    size_t slots;
    unsigned read;    /* the last that had this line */
    unsigned version; /* rises when the description changes */
    bool is_left_out; /* it has no count for each CPU, or only adds up other lines */
};

/* A CPU keeps its slot while others come and go. */
struct ctr_irq_slot {
    int cpu;
    unsigned first_read, read;
};

/* Ready when zeroed. */
struct ctr_irq_table {
    struct ctr_pool pool;
    struct ctr_buffer text;
    CTR_LIST(struct ctr_irq_line) lines;
    CTR_LIST(struct ctr_irq_slot) slots;
    CTR_LIST(size_t) columns; /* the last header's slots */
    size_t *slot_of_cpu, cpu_end;
    unsigned reads, base_read; /* deltas run from the base read */
    bool keeps_base;           /* the next read adds to the last one's deltas */
    /* IRQs that existed at the start: a line that appears for one later did not count from 0. */
    ctr_names older_irqs;
};

/* Reads the file from its start. The first read's deltas are the counts since boot. */
bool ctr_irq_table_read(struct ctr_irq_table *table, int fd, struct ctr_error *error);
/* NULL if the last read had no column for the CPU. */
const struct ctr_irq_slot *ctr_irq_slot_of(const struct ctr_irq_table *table, int cpu);
void ctr_irq_table_free(struct ctr_irq_table *table);

/* The line's name as one word: irq-24:eth0, tlb-shootdown, softirq-net_rx. */
const char *ctr_irq_key(struct ctr_pool *pool, const struct ctr_irq_line *line, bool is_soft);
