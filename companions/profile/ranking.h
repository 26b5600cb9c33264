/* A profile added up by symbol, object, command, thread or CPU, hottest first. */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

enum sort_key {
    BY_SYMBOL,
    BY_OBJECT,
    BY_COMMAND,
    BY_THREAD,
    BY_CPU,
    SORT_KEYS
};

extern const char *const sort_key_names[SORT_KEYS];

struct entry {
    /* Members that are no sort key are 0. */
    struct entry_key {
        const char *command;
        uint32_t function, object;
        int32_t tid, cpu;
    } key;
    double self, total; /* exclusive and inclusive heat */
    uint64_t samples;
    uint32_t first_stack, last_counted; /* a stack's number plus 1, or 0 */
};

struct ranking {
    struct ctr_pool pool;
    const struct profile *profile;
    unsigned keys; /* a bit for each sort_key */
    struct ctr_hash all;
    CTR_LIST(const struct entry *) entries; /* those that have heat and match the filter */
    uint32_t *next_stack;                   /* links an entry's stacks, from first_stack */
    double whole;
    int widths[SORT_KEYS];
};

/* The filter is part of a symbol, object or command that is shown, in any letter case; or "". */
void ranking_make(struct ranking *ranking, const struct profile *profile, unsigned keys,
                  const char *filter);
void ranking_free(struct ranking *ranking);

static inline bool ranks_by(const struct ranking *ranking, enum sort_key key)
{
    return ranking->keys >> key & 1;
}

/* Lines of the table, safe for a terminal and with no newline. A NULL entry gives the titles. */
void ranking_add_line(const struct ranking *ranking, const struct entry *entry, bool with_samples,
                      struct ctr_buffer *text);
/* A share with two decimals and its sign, padded on the left to the width. */
void add_percent(struct ctr_buffer *text, double part, double whole, int width);
