/*
 * What is counted. A set is what one turn of the rotation counts; an event is one of its
 * columns; an encoding is one counter that the kernel opens for it.
 *
 * An event has several encodings when it is a sum (loads + stores) or when the CPU has several
 * kinds of core. Those of one PMU stand next to each other.
 */
#pragma once

#include "event/formula.h"
#include "machine/pmu.h"

enum ctr_mode {
    CTR_USER = 1,
    CTR_KERNEL = 2,
    CTR_BOTH_MODES = CTR_USER | CTR_KERNEL,
};

enum ctr_source {
    CTR_FROM_PERF,
    CTR_FROM_RUSAGE, /* getrusage and the same figures in /proc/PID */
    CTR_FROM_PROC,   /* other files in /proc and /sys */
};

struct ctr_encoding {
    const struct ctr_pmu *pmu; /* NULL for software events and tracepoints */
    uint32_t type;
    uint64_t config[CTR_CONFIG_WORDS];
    uint64_t weight;  /* 0 for a counter that only times a kind of core that lacks the event */
    bool needs_slots; /* the kernel takes it only in a group that `slots` leads */
};

static inline bool ctr_is_on(const struct ctr_encoding *encoding, enum ctr_pmu_role role)
{
    return encoding->pmu && encoding->pmu->role == role;
}

/* Levels of perf's precise_ip, which :p to :ppp ask for. :P asks for the best that there is. */
enum {
    CTR_HIGHEST_PRECISION = 3,
    CTR_BEST_PRECISION = 1 << 20
};

struct ctr_event {
    const char *key;
    CTR_LIST(struct ctr_encoding) encodings;
    enum ctr_mode mode;
    enum ctr_source source;
    int column;            /* the N of picN */
    bool is_mode_fixed;    /* by the user, or by a PMU that has no modes */
    bool is_optional;      /* no one named it, so it may be missing */
    bool is_hidden;        /* only formulas need it */
    bool lacks_a_kind;     /* some kind of core has no such event */
    bool skips_a_kind;     /* on some kind of core it is 0 by definition */
    const char *missing;   /* why it cannot be counted at all, or NULL */
    unsigned metric_group; /* events with the same number, if not 0, belong in one group */
    double scale;          /* units for each count, or 0 */
    const char *unit;
    unsigned precision; /* of its samples, or 0 */
    uint64_t period;    /* of its samples, or 0 */
};

/* How readings of a metric that has no formula combine. */
enum ctr_combine {
    CTR_HIGHEST,
    CTR_SUM_OF_SOCKETS
};

struct ctr_metric {
    const char *name;
    struct ctr_formula *formula; /* NULL for a reading, such as a temperature */
    enum ctr_combine combine;
    bool is_hidden; /* from text */
    bool is_asked;  /* the user defined it, so it may not be missing */
};

struct ctr_set {
    const char *label; /* the spec as typed, or the preset's name */
    bool is_named;     /* its text columns carry names, not picN */
    CTR_LIST(struct ctr_event) events;
    CTR_LIST(struct ctr_metric) metrics;
};

typedef CTR_LIST(struct ctr_set *) ctr_sets;

enum {
    CTR_SET_LIMIT = 256,
    CTR_EVENT_LIMIT = 256,
    CTR_METRIC_LIMIT = 256,
    CTR_ENCODING_LIMIT = 72
};

/* Events that a set of counters can have, once its formulas have their copies. */
enum {
    CTR_WIDTH_LIMIT = 2 * CTR_EVENT_LIMIT
};

/* An index, or -1. Letter case is ignored. */
int ctr_set_find_event(const struct ctr_set *set, const char *key);
/* The same for a key or picN. */
int ctr_set_find_column(const struct ctr_set *set, const char *title);
int ctr_set_find_metric(const struct ctr_set *set, const char *name);
/* A repeated key gets #2, #3 and so on. Returns the index. */
int ctr_set_add_event(struct ctr_pool *pool, struct ctr_set *set, const struct ctr_event *event);
/* Points the formula's names at the set's events. Returns the first that is not there, or NULL. */
const char *ctr_set_bind(const struct ctr_set *set, struct ctr_formula *formula);
/* Fails, with the cause, if missing events leave none of its own figures, or take the user's. */
bool ctr_set_check_useful(const struct ctr_set *set, struct ctr_error *error);

/* Whether a core PMU counts it. */
bool ctr_event_is_hardware(const struct ctr_event *event);
/* Its PERF_COUNT_SW_ number, or -1 if it is not one plain software event. */
int ctr_event_software_id(const struct ctr_event *event);
bool ctr_event_is_uncore(const struct ctr_event *event);
bool ctr_event_is_clock(const struct ctr_event *event);
/* Clocks and uncore devices cannot tell user mode from kernel mode. */
bool ctr_event_has_modes(const struct ctr_event *event);

extern const char *const ctr_mode_names[CTR_BOTH_MODES + 1];
extern const char *const ctr_source_names[CTR_FROM_PROC + 1];
