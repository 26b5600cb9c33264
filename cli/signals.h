/*
 * Signals are blocked and read from a descriptor, so that they arrive between ticks. Nothing is
 * ignored or caught, which leaves little to undo for a launched command.
 */
#pragma once

#include "base/error.h"

#include <signal.h>
#include <sys/resource.h>

struct ctr_signals {
    bool is_taken;
    int fd;
    bool watches_suspend; /* Ctrl-Z must wait until the terminal is given back */
    /* As this process got them, and as a command must. */
    sigset_t mask;
    bool ignored_children;
    struct rlimit descriptors;
};

/* It also takes all the descriptors that the hard limit allows. Does nothing the second time. */
bool ctr_signals_take(struct ctr_signals *signals, struct ctr_error *error);
/* Stops this process as Ctrl-Z would have, and returns when it goes on. */
void ctr_signals_suspend(void);
/* If the stopped child has taken the terminal from our job, stops too, and goes on together. */
void ctr_signals_suspend_with(pid_t child);
/* Ends this process by the signal. A shell leaves a loop for that, and not for a status. */
void ctr_signals_die(int number);
/* In a forked child, before exec. */
void ctr_signals_restore(const struct ctr_signals *signals);
