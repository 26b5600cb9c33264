/* All that a view and a report know of a run besides its rows, whether it is live or replayed. */
#pragma once

#include "machine/topology.h"
#include "view/row.h"

#include <jansson.h>

enum ctr_layout {
    CTR_LAYOUT_NONE,      /* the run has records, and no rows of counts */
    CTR_LAYOUT_CPUS,      /* a line for each CPU */
    CTR_LAYOUT_TASKS,     /* a line for each event in a task's life */
    CTR_LAYOUT_REPEATS,   /* statistics over several runs */
    CTR_LAYOUT_DEVICES,   /* a line of events and counts for each device */
    CTR_LAYOUT_BANDWIDTH, /* a line for each socket */
    CTR_LAYOUT_TRAPS,     /* a line for each event, a column for each CPU */
    CTR_LAYOUT_TLB,
    CTR_LAYOUT_TLB_SIZES,
    CTR_LAYOUT_REGIONS, /* a line for each region of each thread */
    CTR_LAYOUTS,
};

enum ctr_by {
    CTR_BY_DEFAULT,
    CTR_BY_CPU,
    CTR_BY_CORE,
    CTR_BY_SOCKET,
    CTR_BY_NODE,
    CTR_BY_KIND,
    CTR_BY_SYSTEM,
    CTR_BY_DEVICE,
    CTR_BYS
};

extern const char *const ctr_layout_names[CTR_LAYOUTS];
extern const char *const ctr_by_names[CTR_BYS];

/* How the user asked to see the rows. A recording keeps it, and a replay's options override it. */
struct ctr_display {
    const char *cpus;  /* a list; others are left out */
    const char *by;    /* one of ctr_by_names */
    const char *sort;  /* column names between commas; CTR_SORT_BUSIEST for the default */
    const char *only;  /* of a sparse run: keys or IRQ numbers between commas */
    const char *stamp; /* "u" or "d" */
    int bins, top;
    bool mean, no_header, accumulates, shows_counts, is_parsable, with_names, with_pid,
        with_threads, with_summary, has_fractions;
};

#define CTR_SORT_BUSIEST "*"

struct ctr_run {
    const char *tool;
    const char *read_by; /* of a run with no rows: the tool that replays it, or NULL */
    enum ctr_layout layout;
    ctr_sets sets;
    struct ctr_topology topology; /* where a format or the view needs it */
    struct ctr_display display;
    ctr_names notes; /* what the user should know of the numbers */
    int64_t started; /* nanoseconds since 1970 */
    json_t *facts;   /* argv, machine and the like; NULL unless a format shows them */

    bool rotates;     /* its sets take turns */
    bool is_of_tasks; /* the tool gives its own totals; otherwise they are the ticks' sums */
    bool is_sparse;   /* its one set grows, and a key that is left out counted 0 */
    bool has_rates;
};

static inline bool ctr_has_rows(const struct ctr_run *run)
{
    return run->layout != CTR_LAYOUT_NONE;
}

static inline const struct ctr_set *ctr_set_of(const struct ctr_run *run, const struct ctr_row *row)
{
    return row->set == CTR_NONE ? NULL : run->sets.items[row->set];
}

/* The index of a word in a list of names, or -1. Letter case is ignored. */
int ctr_name_index(const char *const *names, size_t count, const char *word);
/* Parses a list of CPUs that the user typed. */
bool ctr_cpus_choose(struct ctr_pool *pool, const char *list, ctr_cpus *cpus,
                     struct ctr_error *error);
/* The N of a key irq-N..., or CTR_NONE. */
int ctr_irq_of_key(const char *key);
/* Whether one item of a display's `only` list names the key. */
bool ctr_key_is_named(const char *key, const char *item);
bool ctr_key_is_shown(const struct ctr_display *display, const char *key);
