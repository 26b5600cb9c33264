/*
 * Examines each executable file as the target maps it, to put probes in it and to learn its
 * address.
 *
 * A launched process's thread is paused at its exec, and at each new library, until we have
 * looked. So wrappers, dlopen and other mount namespaces need no guessing, and no call is missed.
 */
#pragma once

#include "callstat/functions.h"
#include "callstat/runtimes.h"
#include "callstat/stacks.h"

#include <sys/stat.h>

struct seen_file {
    struct file_id id;
    struct code_file file;
    struct stat status;
    uint64_t hash;   /* of its content, if it is counted */
    bool is_counted; /* it has something that was asked for */
    bool is_dropped; /* it has been written over since */
    bool was_probed; /* before it was rewritten */
};

struct loader {
    struct kernel *kernel;
    struct sym_cache *cache;
    struct functions *functions;
    struct runtimes *runtimes;
    struct stacks *stacks;
    CTR_LIST(struct seen_file) seen;
    const struct pending_map *held; /* the one being probed, if its thread is paused */
    bool has_missed_code;           /* a note says which, and why */
};

/* Looks at all that a process has mapped. */
bool loader_scan(struct loader *loader, pid_t pid, bool is_late, struct ctr_error *error);
/* Removes the probes of files that have been written over. */
void loader_drop_rewritten(struct loader *loader);
/* Scans the process, or moves its probes, as the mapping's cause requires. */
void loader_probe_mapping(struct loader *loader, const struct pending_map *map, bool is_held);
