/*
 * A row's counts and its span must come from one moment. A monitor that is stopped or preempted
 * among its readings would mix two, so it takes them again:
 *
 *     do read(); while (ctr_was_held_up(&pace, interval, &moment));
 */
#pragma once

#include "base/clock.h"

#include <stdbool.h>

/* Ready when zeroed. */
struct ctr_pace {
    int64_t usual; /* how long the last readings took */
    unsigned retakes;
};

/* How far apart a row's readings may be. */
static inline int64_t ctr_tolerance(int64_t interval)
{
    return 100 * CTR_MICROSECOND + (interval ? interval : CTR_SECOND) / 200;
}

/* For readings that began at the moment. If they must be taken again, it moves up to now. */
static inline bool ctr_was_held_up(struct ctr_pace *pace, int64_t interval, int64_t *moment)
{
    int64_t now = ctr_now(), took = now - *moment;

    /* Twice at most, since a monitor that is always preempted must still report. */
    if (took > 2 * pace->usual + ctr_tolerance(interval) && pace->retakes++ < 2) {
        *moment = now;
        return true;
    }
    *pace = (struct ctr_pace){.usual = took};
    return false;
}
