/* The interrupt tables' lines as events of a sparse set, which a line joins when it first fires. */
#pragma once

#include "cli/session.h"
#include "machine/interrupts.h"

enum {
    CTR_HARD_IRQS,
    CTR_SOFT_IRQS,
    CTR_IRQ_FILES
};

struct ctr_irq_file {
    struct ctr_irq_table table;
    bool exists;
    CTR_LIST(struct ctr_irq_binding) bindings; /* one for each line of the table */
    CTR_LIST(size_t) counted; /* the lines that have an event and were in the last read */
};

struct ctr_irq_columns {
    struct ctr_session *session;
    struct ctr_set *set;
    bool is_since_boot;
    struct ctr_irq_file files[CTR_IRQ_FILES];
};

/* A retake lengthens the last interval; any other read ends a new one. */
bool ctr_irq_columns_read(struct ctr_irq_columns *columns, bool is_retake);
/* The CPUs that the last read had columns for, in order. */
ctr_cpus ctr_irq_columns_cpus(const struct ctr_irq_columns *columns, struct ctr_pool *pool);
void ctr_irq_columns_fill(const struct ctr_irq_columns *columns, int cpu, struct ctr_row *row);
/* Visits every line's key and description, fired or not. */
void ctr_irq_columns_list(struct ctr_irq_columns *columns, ctr_name_visitor *visit, void *context);
void ctr_irq_columns_free(struct ctr_irq_columns *columns);
