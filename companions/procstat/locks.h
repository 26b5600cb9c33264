/* Who holds the pthread mutex that a thread waits for, and which threads wait in a cycle. */
#pragma once

#include "threads.h"

struct mutex_wait {
    uint64_t address;
    const char *name;     /* of the variable that holds it, or NULL */
    pid_t owner_id;       /* as the mutex records it */
    struct thread *owner; /* NULL if that is no thread of this process */
    bool has_timeout, is_deadlocked;
    size_t visit; /* the last search for a cycle that reached it */
};

/* In each, a thread waits for the next, and the last for the first. */
typedef CTR_LIST(thread_list) deadlocks;

/* Also sets each thread's wait. */
deadlocks locks_examine(struct threads *threads);
