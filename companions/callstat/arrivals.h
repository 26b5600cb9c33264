/* Threads that the BPF programs report as having mapped code, and that a holder may have paused. */
#pragma once

#include "callstat/holder.h"
#include "callstat/kernel.h"
#include "cli/followed.h"

/* A thread spins on its CPU until it is seized, so there are two holders, on different CPUs. */
struct arrivals {
    struct {
        pid_t pid;
        int socket;
    } holders[2];
    int count, turn;
};

bool arrivals_open(struct arrivals *arrivals, const struct kernel *kernel,
                   struct ctr_followed *target);
/* Takes one, if there is any. */
bool arrivals_next(struct arrivals *arrivals, struct visit *visit);
/* Resumes the thread of the last arrival. */
void arrivals_release(const struct arrivals *arrivals, const struct visit *visit);
/* Resumes all paused threads, and pauses no more. */
void arrivals_close(struct arrivals *arrivals);
