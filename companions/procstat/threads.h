/* Each thread of a process or a core: its state, its call and its stack. */
#pragma once

#include "calls.h"

struct thread {
    pid_t tid;
    pid_t inner_tid;   /* as the process knows it, in its own pid namespace */
    const char *name;  /* NULL in a core */
    const char *state; /* "sleeping"; NULL in a core */
    char state_letter; /* as ps shows it */
    uint64_t switches; /* off a CPU, so far */
    pid_t tracer;
    int signal;    /* that dumped the core, or 0 */
    bool is_shown; /* it was asked for, and has not vanished */
    struct call call;
    bool is_unsettled;     /* its stack is still sought */
    struct runner *runner; /* while it is watched running; or NULL */

    CTR_LIST(struct sym_frame) frames; /* innermost first */
    const char *problem;               /* why frames are missing, or NULL */

    struct mutex_wait *wait; /* or NULL; see locks.h */
};

typedef CTR_LIST(struct thread *) thread_list;

struct threads {
    struct target *target;
    struct sym_space *space;
    CTR_LIST(struct thread) all;
    bool is_whole; /* or the target's error says which stack could not be taken */
};

/* It must be closed even if this fails. */
bool threads_read(struct threads *threads, struct target *target, const struct options *options);
void threads_close(struct threads *threads);

/* Brings a live thread's state, switches and tracer up to date. False if it has vanished. */
bool thread_read_status(struct target *target, struct thread *thread);
