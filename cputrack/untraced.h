/*
 * Tasks that ptrace never announces: the workers of io_uring and vhost, and all that are cloned
 * with CLONE_UNTRACED. They inherit their creator's counters, and so count in its rows.
 *
 * An announced child inherits them too. Before it runs, its creator's are renewed, which takes
 * every copy away: no task ever has two sets. Unannounced ones that are alive then get their own.
 */
#pragma once

#include "cputrack/tasks.h"

/* Before the task's counters are closed: opens new ones on the untraced tasks near it. */
void ctr_untraced_adopt(struct ctr_tasks *tasks, struct ctr_task *task, int64_t now);
/* The same at its clone of this task, and at its end, with no search where none is called for. */
void ctr_untraced_cloned(struct ctr_tasks *tasks, struct ctr_task *task, pid_t child, int64_t now);
void ctr_untraced_ended(struct ctr_tasks *tasks, struct ctr_task *task, int64_t now);
/* Finishes the adopted tasks that have exited. They are not traced, so no event reports that. */
void ctr_untraced_retire(struct ctr_tasks *tasks, int64_t now);

/* Where counts come from /proc, nothing is inherited. Call it after each thread's first reading. */
void ctr_untraced_start_usage(struct ctr_tasks *tasks, struct ctr_process *process);
/* Once its threads are finished: adds what the process has used beyond them, to the total too. */
void ctr_untraced_add_usage(struct ctr_tasks *tasks, struct ctr_process *process, bool has_ended);

/* One inherited clock on the command, which shows if any task has slipped through. */
void ctr_untraced_watch(struct ctr_tasks *tasks);
int64_t ctr_untraced_time(const struct ctr_tasks *tasks);
/* Marks the total as partial if so. The time is from before the last tasks were finished. */
void ctr_untraced_check(struct ctr_tasks *tasks, int64_t time);
