/*
 * A process of ours that pauses each announced thread until the command has looked at its code.
 *
 * It is the thread's tracer for that moment alone, between a system call's end and the next
 * instruction. No signal is sent, no other thread stops, no exec is made under it, and the parent
 * hears nothing. However the holder ends, the kernel lets the thread go on.
 */
#pragma once

#include "callstat/shared.h"

#include <stdbool.h>

/* What a holder sends. It gets the same back once a held thread may go on. */
struct hold {
    struct pending_map map;
    bool is_held;    /* it is paused, and has run nothing since it was announced */
    bool is_stopped; /* it is paused */
    int signal;      /* that it was about to take, or 0 */
};

struct holder {
    int socket, bell, pending_maps, holding;
};

/* Closes every other descriptor, and serves until the socket's other end is closed. */
_Noreturn void holder_serve(struct holder holder);
