/*
 * Meets each file of code as the target maps it, to put probes in it and to learn its address.
 *
 * The kernel side stops a launched process at its exec, and at each new library, until we have
 * looked. So wrappers, dlopen and other mount namespaces need no guessing, and no call is missed.
 * A process that we did not start is never stopped.
 */
#pragma once

#include "callstat/functions.h"
#include "callstat/runtimes.h"
#include "callstat/stacks.h"

struct met_file {
    struct file_id id;
    struct code_file file;
};

struct loader {
    struct kernel *kernel;
    struct sym_cache *cache;
    struct functions *functions;
    struct runtimes *runtimes;
    struct stacks *stacks;
    CTR_LIST(struct met_file) met;
    bool has_missed_code; /* a note says which, and why */
};

/* Looks at all that a process has mapped. */
bool loader_scan(struct loader *loader, pid_t pid, bool is_late, struct ctr_error *error);
/* Does what an arrival calls for. */
void loader_admit(struct loader *loader, const struct arrival *arrival, bool is_held);
