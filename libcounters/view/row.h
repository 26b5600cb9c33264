/* One subject's counts over one span of time: what every tool makes and every format shows. */
#pragma once

#include "count/count.h"
#include "event/set.h"

enum ctr_row_type {
    CTR_TICK, /* a delta; all other counts are sums since the start */
    CTR_TOTAL,
    CTR_INIT_LWP,
    CTR_FINI_LWP,
    CTR_LWP_CREATE,
    CTR_LWP_EXIT,
    CTR_FORK,
    CTR_EXEC,
    CTR_EXIT,
    CTR_REGION,
    CTR_ROW_TYPES,
};

extern const char *const ctr_row_type_names[CTR_ROW_TYPES];

/* In the order in which subjects sort and are written. */
enum ctr_label {
    CTR_CGROUP,
    CTR_DEVICE,
    CTR_KIND,
    CTR_COMMAND,
    CTR_REGION_PATH,
    CTR_LABELS
};
enum ctr_id {
    CTR_BIN,
    CTR_SOCKET,
    CTR_NODE,
    CTR_CORE,
    CTR_CPU,
    CTR_RUN,
    CTR_PID,
    CTR_TID,
    CTR_IDS
};
enum {
    CTR_NONE = -1
};

extern const char *const ctr_label_names[CTR_LABELS];
extern const char *const ctr_id_names[CTR_IDS];

struct ctr_subject {
    const char *label[CTR_LABELS]; /* or NULL; they last as long as the run */
    int id[CTR_IDS];               /* or CTR_NONE */
};

extern const struct ctr_subject ctr_no_subject;

struct ctr_row {
    enum ctr_row_type type;
    struct ctr_subject subject;
    int set;          /* CTR_NONE for a row that only marks an event */
    int64_t time;     /* nanoseconds since the start */
    int64_t span;     /* nanoseconds that the counts cover */
    uint32_t ran;     /* of a sum under rotation: its set's share of the time; else 0 */
    uint32_t members; /* how many subjects were added up, or 0 */
    const char *name; /* a thread's or process's; valid only while the row is being reported */
    const char *args; /* of an exec, likewise */
    int child;        /* of a fork */

    size_t width; /* of counts; an event that the set gained later counts as 0 */
    struct ctr_count *counts;
    double *metrics;  /* not a number where there is none */
    uint32_t *absent; /* for each event, the members that had no count; NULL if there is no mean */
};

typedef CTR_LIST(struct ctr_row *) ctr_rows;

/* Removes the leading rows that share a set, and returns them. */
ctr_rows ctr_rows_next_set(ctr_rows *rest);

/* Rows that keep their memory from one tick to the next. Ready when zeroed. */
struct ctr_batch {
    struct ctr_pool pool;
    ctr_rows rows;
    size_t made;
};

/* A row with no subject, whose counts are exact zeros. set may be NULL, with index CTR_NONE. */
struct ctr_row *ctr_batch_add(struct ctr_batch *batch, enum ctr_row_type type,
                              const struct ctr_set *set, int index);
/* Makes room for all that the set now has, keeping what is there. */
void ctr_row_widen(struct ctr_pool *pool, struct ctr_row *row, const struct ctr_set *set);

static inline const struct ctr_count *ctr_row_count(const struct ctr_row *row, size_t event)
{
    static const struct ctr_count zero;

    return event < row->width ? &row->counts[event] : &zero;
}

/* All its counts added up, to rank rows by. */
double ctr_row_sum(const struct ctr_row *row);
/* Per second; not a number if the count is missing. */
double ctr_row_rate(const struct ctr_row *row, size_t event);
/* Evaluates the set's formulas on the means of this many members: on the counts, if it is 1. */
void ctr_row_evaluate(struct ctr_row *row, const struct ctr_set *set, uint32_t members);
/* Turns a sum across subjects into their mean, formulas included. */
void ctr_row_take_mean(struct ctr_row *row, const struct ctr_set *set);
/* Whether the metric says something about this subject, even if only that it is missing. */
bool ctr_row_has_metric(const struct ctr_row *row, const struct ctr_metric *metric);
int ctr_subject_compare(const struct ctr_subject *a, const struct ctr_subject *b);
