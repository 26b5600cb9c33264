/* The mappings of a process or a core. */
#pragma once

#include "target.h"

/* In bytes. */
struct residence {
    uint64_t resident, anonymous, locked, swapped, huge;
};

struct mapping {
    uint64_t start, end, offset;
    char mode[sizeof "rwxsR"]; /* s is shared; R has no swap reserved */
    const char *path;          /* NULL if it is of no file */
    const char *label;         /* "heap", "stack tid=7", "anon"; NULL if it is of a file */

    /* Only a live process has these. */
    struct residence sizes;
    uint64_t page_size; /* KernelPageSize, which ignores transparent huge pages */
    bool is_locked, may_be_huge;
};

typedef CTR_LIST(struct mapping) mappings;

bool mappings_read(struct target *target, mappings *all);
