/* Threads that the BPF programs report as having mapped code, and that a holder may have paused. */
#pragma once

#include "callstat/holder.h"
#include "callstat/kernel.h"
#include "cli/followed.h"

/* A thread spins on its CPU until it is seized, so there are two holders, on different CPUs. */
struct pending_maps {
    struct {
        pid_t pid;
        int socket;
    } holders[2];
    int count, turn;
};

bool pending_maps_open(struct pending_maps *self, const struct kernel *kernel,
                       struct ctr_followed *target);
/* Takes one, if there is any. */
bool pending_maps_next(struct pending_maps *self, struct hold *hold);
/* Resumes the thread that pending_maps_next gave last. */
void pending_maps_release(const struct pending_maps *self, const struct hold *hold);
/* Resumes all paused threads, and pauses no more. */
void pending_maps_close(struct pending_maps *self);
