/* Pauses live threads just long enough to copy their registers and stacks. */
#pragma once

#include "threads.h"

#include <sys/user.h>

struct snapshot {
    struct user_regs_struct user; /* of a paused thread */
    struct sym_registers registers;
    char *stack;
    uint64_t address;
    size_t size;
};

/* For each thread, one of these is called, while no thread is paused. */
struct pause_handlers {
    void (*taken)(void *context, struct thread *thread, const struct snapshot *snapshot);
    /*
     * The code is ESRCH if it has ended, ETIMEDOUT if it would not leave the kernel, and EAGAIN if
     * it is no longer where its call says.
     */
    void (*refused)(void *context, struct thread *thread, int code);
    void *context;
    bool pauses_anywhere; /* there is no EAGAIN */
};

/* The threads must be in the order of their ids. */
bool pause_each(struct threads *threads, thread_list chosen, const struct pause_handlers *handlers);
