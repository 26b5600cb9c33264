/*
 * A group runs whole or not at all. One that fitted when it was planned can stop fitting: a rival
 * starts later, or holds counters on other CPUs than the one where the trial ran. Its members are
 * then counted one by one, and the kernel multiplexes them over the counters that are left.
 */
#pragma once

#include "base/clock.h"
#include "count/counters.h"

#define CTR_STARVATION_POLL_PERIOD (120 * CTR_MILLISECOND)

/* Judges by the latest readings. */
void ctr_split_starved(struct ctr_counters *counters);
