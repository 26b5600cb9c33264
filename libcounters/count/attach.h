/* Opening something that new threads inherit, on every thread of a running process. */
#pragma once

#include "base/error.h"
#include "machine/machine.h"

#include <sys/types.h>

struct ctr_attached_thread {
    pid_t tid;
    void *handle; /* the caller's; NULL while nothing is open on the thread */
    bool has_run;
};

struct ctr_attach {
    struct ctr_machine *machine;
    struct ctr_error *error;
    pid_t pid;
    bool opens_newest_first;
    void *context;

    /* Sets the handle, unless the thread needs none or has ended. False fails the attach. */
    bool (*open)(struct ctr_attach *attach, struct ctr_attached_thread *thread);
    /* NULL if a thread may keep an inherited copy beside its own. */
    void (*close)(struct ctr_attach *attach, void *handle);
    /* Whether the thread has been on a CPU since the open. Needed with close or timeout. */
    bool (*has_run)(struct ctr_attach *attach, void *handle);
    /* How long this round may wait for unknown threads to end; -1 gives up. NULL is always 0. */
    int64_t (*timeout)(struct ctr_attach *attach, unsigned round);

    struct ctr_pool pool;                         /* the caller frees it, after a failure too */
    CTR_LIST(struct ctr_attached_thread) threads; /* by ascending id */
    bool needs_round;                             /* open sets it to be called again */
    bool is_complete;                             /* no thread can have been missed */
};

/* False if an open failed or the process has ended. Giving up only leaves is_complete false. */
bool ctr_attach(struct ctr_attach *attach);

/* A pidfd that the machine holds, or -1. */
int ctr_pidfd_open(struct ctr_machine *machine, pid_t pid, struct ctr_error *error);
/* The same for a pid from the user, which must be a process that /proc shows. */
int ctr_watch_process(struct ctr_machine *machine, pid_t pid, struct ctr_error *error);
