/*
 * What a run declares about its rows: their subjects, how they add up, and where totals come from.
 * The view and the formats know a run by this alone.
 */
#pragma once

#include "view/row.h"

/* Sets of subject columns are masks of these. */
#define CTR_LABEL(label) (1U << (label))
#define CTR_ID(id) (1U << (CTR_LABELS + (id)))
#define CTR_ALL_COLUMNS (~0U)

/* One value of --by. Rows that agree in the kept columns are added up. */
struct ctr_grouping {
    const char *name;
    /* A core, socket, node or kind that is none of the layout's keys is looked up by CPU. */
    unsigned keeps;
    bool merges_sockets; /* a device with parts in several sockets is one group */
};

enum ctr_shown {
    CTR_SHOWN_IF_KEPT, /* by the grouping */
    CTR_SHOWN_ALWAYS,
    CTR_SHOWN_WITH_PID, /* if the display asks for process ids */
};

/* A subject column that text and CSV have even where a row has no value for it. */
struct ctr_column {
    unsigned key;
    /* In text. A negative width aligns left. */
    const char *title;
    int width;
    enum ctr_shown shown;
};

enum ctr_text_style {
    CTR_TEXT_LINES,   /* a line for each row, a column for each event */
    CTR_TEXT_DEVICES, /* a line for each row, with each event's name beside its count */
    CTR_TEXT_TRAPS,   /* a line for each event, a column for each subject */
    CTR_TEXT_TLB,
    CTR_TEXT_TLB_SIZES,
};

struct ctr_layout {
    const char *name;    /* in a recording */
    const char *read_by; /* the tool to suggest for a replay, if not the one that recorded it */

    const char *subjects;             /* what they are called, in the plural */
    const struct ctr_column *columns; /* ends with a zeroed one; NULL shows the grouping's key */
    unsigned keys;                    /* the columns that tell subjects apart */
    bool come_and_go;                 /* a subject may exist for only part of the run */
    bool has_life_events;             /* rows also mark forks, execs, exits and the like */
    bool has_no_ticks;

    const struct ctr_grouping *groupings; /* ends with a zeroed one; or NULL */
    /* The ticks are added up by this. If NULL, the run gives its own totals. */
    const struct ctr_grouping *totals;
    unsigned char default_grouping;
    bool totals_follow_grouping; /* as shown; a recording's do not */

    bool has_one_set;
    bool has_rates;      /* each count comes with its rate */
    bool metrics_add_up; /* over time, if a formula has one input */
    bool is_sparse;      /* the set grows, and an event that a row leaves out counted 0 */

    bool hides_rows; /* text has only the statistics that follow them */
    bool shows_span; /* a line starts with the time that it covers, not the time of its end */
    enum ctr_text_style text;
    int type_width; /* of the row's type in lines; 0 leaves out the column, and so the totals */
    const char *event_noun; /* of a sparse run: CSV's heading for the event */
};

enum ctr_layout_id {
    CTR_LAYOUT_CPUS,
    CTR_LAYOUT_TASKS,
    CTR_LAYOUT_REPEATS,
    CTR_LAYOUT_REGIONS,
    CTR_LAYOUT_DEVICES,
    CTR_LAYOUT_BANDWIDTH,
    CTR_LAYOUT_TRAPS,
    CTR_LAYOUT_TLB,
    CTR_LAYOUT_TLB_SIZES,
};

/* Every layout that a recording can name. */
extern const struct ctr_layout ctr_layouts[];

/* Some names have one layout for CPUs, and one for a program, with its own totals. Or NULL. */
const struct ctr_layout *ctr_layout_find(const char *name, bool gives_totals);
/* The default one if by is NULL; NULL if the layout has no such grouping. */
const struct ctr_grouping *ctr_grouping_find(const struct ctr_layout *layout, const char *by);

/* The columns that have a value. */
unsigned ctr_subject_columns(const struct ctr_subject *subject);
struct ctr_subject ctr_subject_keep(const struct ctr_subject *subject, unsigned columns);
