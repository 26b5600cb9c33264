/* Paths in /proc/PID, which are valid only if /proc was mounted for our PID namespace. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

bool ctr_proc_is_ours(void);
/* Writes /proc/PID/NAME and returns it. The path is empty, and so opens nothing, if it does not
 * fit or if /proc is another PID namespace's. */
CTR_PRINTF(4, 5)
const char *ctr_proc_path(char *path, size_t size, pid_t pid, const char *name, ...);
/* The same for a short name, valid until the end of the block. */
#define CTR_PROC_PATH(pid, ...) ctr_proc_path((char[80]){0}, 80, pid, __VA_ARGS__)

/* Why /proc cannot tell of the process, with the fix. NULL if it can, or if there is none. */
const char *ctr_why_unseen(pid_t pid);
/* The same as an error. */
bool ctr_check_seen(pid_t pid, struct ctr_error *error);
