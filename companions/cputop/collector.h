/* Turns the kernel's records into a profile, unwinding each sample as it is read. */
#pragma once

#include "cputop/ring.h"
#include "profile/profile.h"
#include "profile/tasks.h"

struct collector {
    struct profile profile;
    struct tasks tasks;
    int64_t clock_shift;
    struct ctr_hash symbols;   /* maps each symbol to the profile's function */
    struct ctr_hash addresses; /* samples by address, for source lines */
    struct sample_layout layout;
    uint64_t unsampled_tasks; /* that ended without a sample */
    bool keeps_addresses;
    bool follows_tasks;      /* sideband records come only for the target's tasks */
    bool filters_samples;    /* the events are per CPU, so other tasks are sampled too */
    bool may_see_duplicates; /* a thread may have two events after an attach */
};

/* The cache must outlast it. */
void collector_init(struct collector *collector, struct ctr_machine *machine,
                    struct sym_cache *cache);
record_visitor collector_take;
/* Gives the profile the source lines of one function, or with NULL of all. */
void collector_find_lines(struct collector *collector, const char *function);
/* Says on stderr which of the sampled objects could give no names. */
void collector_tell_problems(struct collector *collector);
void collector_free(struct collector *collector);
