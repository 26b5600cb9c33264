/* The system calls on one group of counters. */
#pragma once

#include "count/counters.h"

int ctr_open_on(const struct ctr_target *target, struct perf_event_attr *attr, int leader);
/* Whether its members could also count one by one. */
bool ctr_group_can_split(const ctr_group *group);

/* NULL; or the member that the kernel refused, with errno set and nothing left open. */
const struct ctr_member *ctr_group_open(struct ctr_open_group *group,
                                        const struct ctr_target *target);
void ctr_group_close(const struct ctr_open_group *group);
void ctr_group_enable(const struct ctr_open_group *group, bool enable);
/* Into the counters' latest readings. */
bool ctr_group_read(struct ctr_counters *counters, struct ctr_open_group *group);
