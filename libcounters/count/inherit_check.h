/* Proving that a process has no thread but those that hold counters or have inherited them. */
#pragma once

#include "count/usage.h"

/* Whether there was an instant, during this call, when the process had no thread but these. */
bool ctr_has_only_threads(pid_t pid, ctr_pids tids);

/*
 * The same for those threads and all that the creators among them start from now on, directly or
 * not. It tries until the timeout. No creator may be in a clone that began before its events were
 * opened.
 */
bool ctr_await_full_inheritance(struct ctr_machine *machine, pid_t pid, ctr_pids tids,
                                ctr_pids creators, int64_t timeout);

bool ctr_thread_exists(pid_t pid, pid_t tid);
