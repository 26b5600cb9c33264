/*
 * A count and how far it can be trusted. Raw readings are subtracted, then scaled, then added
 * up. A counter that did not run is missing, never 0.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum ctr_quality {
    CTR_EXACT,
    CTR_ESTIMATED,
    CTR_MISSING,
    CTR_UNUSED, /* the event does not belong to this subject, and adds nothing to a sum */
};

/* Shares are in millionths, so that a replay prints the same. */
enum {
    CTR_WHOLE = 1000000
};

/* All zero is an exact 0. */
struct ctr_count {
    uint64_t value;
    uint64_t raw;           /* before scaling */
    const char *reason;     /* why it, or some part of it, is missing */
    uint32_t coverage : 24; /* of an estimate: the share that was seen */
    uint32_t quality : 8;
    uint32_t missing_parts; /* in a sum; it is then too low */
};

struct ctr_reading {
    uint64_t value, enabled, running;
};

/* One counter's share of an event. Parts on the same PMU, known by its address, are adjacent. */
struct ctr_part {
    struct ctr_reading reading;
    uint64_t weight;
    const void *pmu;
    uint64_t on_kind; /* how long the task is known to have run on that kind of core, or 0 */
};

static inline struct ctr_reading ctr_reading_minus(struct ctr_reading a, struct ctr_reading b)
{
    return (struct ctr_reading){a.value - b.value, a.enabled - b.enabled, a.running - b.running};
}

static inline struct ctr_count ctr_exact(uint64_t value)
{
    return (struct ctr_count){.value = value, .raw = value};
}

static inline struct ctr_count ctr_missing(const char *reason)
{
    return (struct ctr_count){.reason = reason, .quality = CTR_MISSING, .missing_parts = 1};
}

static inline struct ctr_count ctr_unused(void)
{
    return (struct ctr_count){.quality = CTR_UNUSED};
}

static inline bool ctr_has_value(const struct ctr_count *count)
{
    return count->quality <= CTR_ESTIMATED;
}

/* From 1 to CTR_WHOLE. */
uint32_t ctr_share(double part, double whole);
/* With needs_every_kind, time that a task spent where the event has no counter makes it missing. */
struct ctr_count ctr_count_from_parts(const struct ctr_part *parts, size_t count,
                                      bool needs_every_kind);
/* A sum starts as ctr_unused(). */
void ctr_count_add(struct ctr_count *sum, const struct ctr_count *count);

extern const char ctr_lacking_kind_reason[], ctr_never_ran_reason[], ctr_offline_reason[];
