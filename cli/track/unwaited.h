/*
 * rusage and /proc lose a child that nobody waits for. An ordinary user may still count faults in
 * user mode by inheritance, and if those outnumber all that rusage has, it has lost one.
 */
#pragma once

#include "count/usage.h"

/* Ready when zeroed. */
struct ctr_unwaited_watch {
    struct ctr_pool pool;
    CTR_LIST(int) fds;
};

extern const char ctr_unwaited_reason[];

/* From now, or from the process's exec. Where perf is refused, it sees nothing. */
void ctr_unwaited_watch(struct ctr_unwaited_watch *watch, pid_t pid, bool starts_on_exec);
/* The least that minor faults have grown by since then. */
uint64_t ctr_unwaited_least_faults(const struct ctr_unwaited_watch *watch);
/* Raises usage that has fewer minor faults, and marks all its figures as too low. */
void ctr_unwaited_mark(struct ctr_usage *usage, uint64_t least_faults);
void ctr_unwaited_close(struct ctr_unwaited_watch *watch);
