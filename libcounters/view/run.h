/* All that a view and a report know of a run besides its rows, whether it is live or replayed. */
#pragma once

#include "machine/topology.h"
#include "view/layout.h"

#include <jansson.h>

/* How the user asked to see the rows. A recording keeps it, and a replay's options override it. */
struct ctr_display {
    const char *cpus;  /* a list; others are left out */
    const char *by;    /* the name of a grouping */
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
    const char *read_by;             /* of a run with no rows: the tool that replays it, or NULL */
    const struct ctr_layout *layout; /* NULL if it has only records, and no rows of counts */
    ctr_sets sets;
    struct ctr_topology topology; /* where a format or the view needs it */
    struct ctr_display display;
    ctr_names notes;  /* what the user should know of the numbers */
    int64_t started;  /* nanoseconds since 1970 */
    json_t *metadata; /* argv, machine and the like; NULL unless a format shows them */

    bool rotates; /* its sets take turns */
};

static inline const struct ctr_set *ctr_set_of(const struct ctr_run *run, const struct ctr_row *row)
{
    return row->set == CTR_NONE ? NULL : run->sets.items[row->set];
}

/* Evaluates each row's formulas. Skips NULLs, and rows that have no set. */
void ctr_rows_evaluate(const struct ctr_run *run, ctr_rows rows);
/* The subject columns that the grouping leaves in the ticks. */
unsigned ctr_kept_columns(const struct ctr_run *run);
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
