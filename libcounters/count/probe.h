/*
 * Checks a set against what this machine and this user can count, before anything starts. An
 * event that was named and cannot be counted is an error; any other is marked missing, narrowed
 * to user mode or given another source, and never left to read a false 0.
 */
#pragma once

#include "event/set.h"

struct ctr_probe_options {
    bool is_cpu_wide;
    bool opens_nothing; /* a dry run, which takes permission for granted */
    bool has_usage;     /* the caller can take faults and switches from rusage */
};

bool ctr_set_probe(struct ctr_machine *machine, struct ctr_pool *pool, struct ctr_set *set,
                   struct ctr_probe_options options, struct ctr_error *error);

/*
 * Where a set is too large for the PMU, groups each formula's events so that they are counted
 * at the same time. An event that two groups need is counted twice, as KEY#2.
 */
void ctr_set_group_metrics(struct ctr_machine *machine, struct ctr_pool *pool, struct ctr_set *set);
