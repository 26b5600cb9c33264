/*
 * Stacks of named frames, each with a count and a weight, live or from a recording.
 *
 * There are two ways to fill one. profile_add bounds every table, so that memory does not grow with
 * time: at the limit, the coldest stacks keep only their innermost function, under "[elided]".
 * profile_count keeps every stack exact, and refuses new ones at the caller's limit.
 */
#pragma once

#include "base/hash.h"

enum {
    DEPTH_LIMIT = 2048, /* of a stack; a format may put it under one more frame */
    UNKNOWN_ID = -1
};

/* What a stack's count or weight is in. */
enum value_type {
    VALUE_SAMPLES,
    VALUE_CALLS,
    VALUE_THREADS,
    VALUE_EVENTS
};

struct object {
    struct object_key {
        const char *path, *build_id; /* the id may be NULL */
    } key;
    bool is_kernel;
};

struct function {
    struct function_key {
        const char *name;
        uint64_t object;
    } key;
    uint64_t address, size; /* both 0 for what is no symbol, such as "[unknown]" */
};

/* A node of the call tree: a function, and the chain that called it. */
struct chain {
    struct chain_key {
        uint32_t caller, function; /* the outermost has CTR_NO_ITEM */
    } key;
    uint32_t depth;
    uint32_t shortcut; /* a skip pointer: any ancestor is O(log depth) steps away */
};

struct stack {
    struct stack_key {
        const char *command; /* the thread's name, or that of the call being counted */
        uint32_t chain;
        int32_t pid, tid, cpu; /* or UNKNOWN_ID */
    } key;
    uint64_t samples; /* in the profile's count_type */
    uint64_t weight;  /* in its weight_type: what shares are computed from */
    double heat;      /* the weight so far, with exponential decay */
};

struct source_line {
    struct line_key {
        const char *file;
        uint32_t function, line;
    } key;
    uint64_t samples;
};

struct profile {
    struct ctr_pool pool;
    struct ctr_hash names, objects, functions, chains, stacks, lines;
    enum value_type count_type, weight_type; /* the same, unless samples differ in weight */
    uint64_t samples, weight, lost, throttles, elided;
    uint64_t set_id_programs;    /* their exec detached the events */
    uint64_t short_tasks;        /* that ended before their first sample; 0 if negligible */
    uint64_t unsampled_percent;  /* with those, an upper bound on the events not sampled */
    uint64_t no_counter_percent; /* of the time, as other events had the counters */
    const char *missed_cpus;     /* a list of those that ran unsampled for a time, or NULL */
    uint64_t frequency, period;  /* one is 0 */
    double seconds;
    bool has_chains;
    bool is_incomplete; /* an unknown number of calls or threads is missing */
    bool is_unfinished; /* it was read from records that stop before the end of their run */
};

void profile_init(struct profile *profile);
void profile_free(struct profile *profile);

/* Interns a text. The strings in profile_add's key must come from here. */
const char *profile_name(struct profile *profile, const char *text);
uint32_t profile_object(struct profile *profile, const char *path, const char *build_id);
uint32_t profile_function(struct profile *profile, const char *name, uint32_t object);
/* A frame that is no code, such as "[truncated]". */
uint32_t profile_marker(struct profile *profile, const char *name);
/* The functions come innermost first, and there is at least one. The key's chain is ignored. */
void profile_add(struct profile *profile, struct stack_key key, const uint32_t *functions,
                 size_t depth, uint64_t samples, uint64_t weight);
/*
 * Counts a stack once, and returns its number; or CTR_NO_ITEM, if it is new and the profile has
 * limit stacks. Names come innermost first. They and the command are borrowed, and compared as
 * pointers.
 */
uint32_t profile_count(struct profile *profile, const char *command, const char *const *names,
                       size_t depth, size_t limit);
void profile_decay(struct profile *profile, double factor);
/* Once the stacks' counts have been handed on: zeroes them, and forgets the stacks with no heat. */
void profile_restart_counts(struct profile *profile);
/* Makes a copy to read while the profile goes on. It starts zeroed, and borrows the names. */
void profile_snapshot(struct profile *copy, const struct profile *profile);

/* The function at a depth of the chain, where the outermost is at 1. */
uint32_t profile_frame(const struct profile *profile, uint32_t chain, uint32_t depth);
/* The stacks' numbers by count; equals stay in the order of their addition. */
const uint32_t *profile_commonest_first(const struct profile *profile, struct ctr_pool *pool);
/* The last part of its path. */
const char *object_name(const struct object *object);
/* "calls", or "call" for an amount of 1. */
const char *value_name(enum value_type type, uint64_t amount);

static inline struct function *function_at(const struct profile *profile, uint32_t function)
{
    return ctr_hash_at(&profile->functions, function);
}

static inline struct object *object_of(const struct profile *profile, uint32_t function)
{
    return ctr_hash_at(&profile->objects, (uint32_t)function_at(profile, function)->key.object);
}

static inline struct chain *chain_at(const struct profile *profile, uint32_t chain)
{
    return ctr_hash_at(&profile->chains, chain);
}

static inline struct stack *stack_at(const struct profile *profile, uint32_t stack)
{
    return ctr_hash_at(&profile->stacks, stack);
}

static inline uint32_t innermost_of(const struct profile *profile, const struct stack *stack)
{
    return chain_at(profile, stack->key.chain)->key.function;
}

static inline bool is_weighted(const struct profile *profile)
{
    return profile->weight_type != profile->count_type;
}

static inline double weight_of_a_sample(const struct profile *profile)
{
    return profile->samples ? (double)profile->weight / (double)profile->samples : 1;
}
