/* Solaris's soaker threads: one spins on each CPU at SCHED_IDLE, so that none idles. */
#pragma once

#include "cli/session.h"

struct ctr_soakers;

/* soakers comes back NULL if no set counts kernel mode alone. */
bool ctr_soakers_start(struct ctr_session *session, const ctr_cpus *cpus,
                       struct ctr_soakers **soakers);
/* They spin only during a set that counts kernel mode alone. */
void ctr_soakers_follow(struct ctr_soakers *soakers, const struct ctr_set *set);
void ctr_soakers_stop(struct ctr_soakers *soakers);
