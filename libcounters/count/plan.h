/*
 * What to open for a set, and in which groups. Each PMU's events form one group if they fit.
 * The kernel's own events form another, which is never multiplexed, and Intel's top-down metrics
 * a third.
 */
#pragma once

#include "event/set.h"

#include <linux/perf_event.h>
#include <sys/types.h>

/* Whom or what to count. */
struct ctr_target {
    pid_t pid; /* a thread, 0 for the caller, or -1 for all on the CPU */
    int cpu;   /* or -1 for wherever the thread runs */
    bool is_cgroup;
    int cgroup_fd;
    bool inherits; /* the thread's later threads and children too */
    bool starts_on_exec, starts_at_once;
    size_t shared_groups; /* of all the plans that count there at once, if there are several */
};

enum {
    CTR_HELPER = -1,
    CTR_GROUP_LIMIT = 64
};

struct ctr_member {
    struct ctr_encoding encoding;
    const struct ctr_event *event; /* gives the mode, for a helper too */
    int part;                      /* where its reading goes, or CTR_HELPER */
};

/* The leader comes first. */
typedef CTR_LIST(struct ctr_member) ctr_group;

/* What read(2) gives for a group, with room for its helpers. */
struct ctr_group_reading {
    uint64_t count, enabled, running;
    uint64_t values[CTR_GROUP_LIMIT + 2];
};

struct ctr_plan {
    const struct ctr_set *set;
    CTR_LIST(ctr_group) groups;
    _Atomic bool *has_starved; /* for each group: on some target, so later ones open it split */
    size_t member_count;
    bool is_on_unknown_kind; /* its CPU belongs to no core PMU that the set was made for */
    /* Event i has the parts from first_part[i] up to first_part[i + 1]. */
    size_t *first_part;
    CTR_LIST(struct ctr_encoding) parts;
};

/* cpu is -1 for a plan that serves any thread. Without trials it opens and splits nothing. */
struct ctr_plan *ctr_plan_make(struct ctr_pool *pool, const struct ctr_set *set, int cpu,
                               bool with_trials);

struct perf_event_attr ctr_member_attr(const struct ctr_member *member);
/* A software event that counts nothing. As the last of a group, it shows when that is broken up. */
extern const struct ctr_member ctr_dummy_member;
