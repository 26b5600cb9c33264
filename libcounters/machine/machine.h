/*
 * The one door to /sys and /proc, of this machine or of a captured tree. Each part is read on
 * first need and kept, so that a launch pays only for what it uses.
 */
#pragma once

#include "base/error.h"
#include "machine/cpus.h"

/* Each needs more privilege than the one before. */
enum ctr_scope {
    CTR_OWN_USER,   /* our own tasks, in user mode */
    CTR_OWN_KERNEL, /* and in kernel mode */
    CTR_CPU_WIDE,   /* whole CPUs, cgroups and uncore devices */
};

struct ctr_machine {
    struct ctr_pool pool;
    const char *root; /* "" on the live machine */
    struct ctr_buffer text;
    CTR_LIST(int) held_fds;
    CTR_LIST(int) tracepoint_fds; /* outlive all counters: a tracepoint's last close is slow */

    struct ctr_topology *topology;
    struct ctr_identity *identity;
    struct ctr_pmu_cache *pmus;
    bool scope_tried[CTR_CPU_WIDE + 1];
    int scope_error[CTR_CPU_WIDE + 1];
    int tracefs_fd;    /* or -1 */
    int tracefs_error; /* the errno value, if it could not be opened */
};

/* root is NULL for the live machine. */
struct ctr_machine *ctr_machine_new(const char *root);
void ctr_machine_free(struct ctr_machine *machine);

static inline bool ctr_machine_is_live(const struct ctr_machine *machine)
{
    return !*machine->root;
}

/* A small file's trimmed text, valid until the next read; or NULL, with errno. */
CTR_PRINTF(2, 3) char *ctr_machine_read(struct ctr_machine *machine, const char *path, ...);
/* A file that holds one number. */
CTR_PRINTF(3, 4)
long ctr_machine_number(struct ctr_machine *machine, long otherwise, const char *path, ...);
/* A file that lists CPUs. False, and no CPUs, if it cannot be read or parsed. */
CTR_PRINTF(4, 5)
bool ctr_machine_cpus(struct ctr_machine *machine, struct ctr_pool *pool, ctr_cpus *cpus,
                      const char *path, ...);
CTR_PRINTF(2, 3) int ctr_machine_open(struct ctr_machine *machine, const char *path, ...);
CTR_PRINTF(2, 3) ctr_names ctr_machine_list(struct ctr_machine *machine, const char *path, ...);

/* Keeps a descriptor open for as long as the machine. */
void ctr_machine_hold(struct ctr_machine *machine, int fd);
