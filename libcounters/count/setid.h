/*
 * The kernel takes counters off a task that execs a set-id or unreadable program, and says
 * nothing. It shows in a process's ids, and as CPU time for which the counters were not enabled.
 */
#pragma once

#include "count/count.h"
#include "event/set.h"

#include <sys/types.h>

struct ctr_setid_times {
    int64_t counted;             /* how long the counters were enabled */
    int64_t cpu_time, user_time; /* of the same tasks by the scheduler; user_time 0 if unknown */
};

struct ctr_setid_watch {
    struct ctr_machine *machine;
    pid_t pid;
    const char *command; /* that we launched, or NULL */
    int64_t lag;         /* of the scheduler's clock when counting began */
    bool had_other_ids;  /* then */
    struct ctr_setid_times last;
    bool is_dropped, is_short; /* for the process itself; for some task */
};

/* Whether an exec of the file would give us other ids, or capabilities. */
bool ctr_grants_privileges(const char *path);
/* For a process that is already running. Returns the CPU time that it has had. */
int64_t ctr_setid_watch_running(struct ctr_setid_watch *watch, struct ctr_machine *machine,
                                pid_t pid, size_t threads);
/* The times are since counting began. The process must still be in /proc. */
void ctr_setid_check(struct ctr_setid_watch *watch, struct ctr_setid_times times);
/* Marks the set's perf counts as missing or partial if counters were lost. */
void ctr_setid_mark(const struct ctr_setid_watch *watch, const struct ctr_set *set,
                    struct ctr_count *counts);
