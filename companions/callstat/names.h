/* From the kernel's numbers to what the report calls them. */
#pragma once

#include "base/hash.h"
#include "callstat/functions.h"

extern const char *const kind_names[KIND_COUNT];

struct names {
    const struct kernel *kernel;
    const struct functions *functions;
    struct ctr_hash known; /* by subject */
};

/* Each subject has its own pointer, even where two have the same name. */
const char *name_of(struct names *names, uint64_t subject);
/* "ENOENT", or the number if it has no name. */
const char *errno_name(int code, char spare[16]);
