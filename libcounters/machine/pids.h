/* Whether /proc/PID is the process that system calls know by that number. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

/* The id, for a path in /proc; or -1, which names nothing, if /proc is another PID namespace's. */
pid_t ctr_proc_id(pid_t pid);
/* Why /proc cannot tell of the process, with the fix. NULL if it can, or if there is none. */
const char *ctr_why_unseen(pid_t pid);
/* The same as an error. */
bool ctr_check_seen(pid_t pid, struct ctr_error *error);
