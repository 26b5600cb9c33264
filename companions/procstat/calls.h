/* The system call that a thread is blocked in. */
#pragma once

#include "target.h"

struct call {
    long number; /* -1 if the thread is in none */
    uint64_t arguments[6];
    uint64_t sp, pc; /* 0 if the thread is running */
};

/* Asks the kernel, which does not disturb the thread. False, with errno. */
bool call_read(struct target *target, pid_t tid, struct call *call);
/* From the registers of a thread that was stopped, or dumped. */
struct call call_from_registers(struct target *target, const struct user_regs_struct *user);

/*
 * Linux resumes most calls that a stop has interrupted, but fails a few with EINTR. This changes
 * the registers to have those resumed too, and says whether it did.
 */
bool call_arrange_restart(struct user_regs_struct *user);
/* Whether a pause changes neither the result nor the length of the call. */
bool call_is_restartable(struct target *target, const struct call *call);
