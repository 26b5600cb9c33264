/* The threads and processes of a traced program, each with its own counters and rows. */
#pragma once

#include "cli/track/tracer.h"
#include "count/pace.h"
#include "cputrack/pooled.h"

struct ctr_process {
    struct ctr_pool pool; /* holds the process itself too */
    pid_t pid, parent;
    long order, parent_order; /* in order of creation, since ids can be reused */
    size_t threads;
    int64_t born_at;
    struct ctr_usage earlier;  /* from before counting began */
    struct ctr_usage seen;     /* by the threads that have ended, in all their lives */
    struct ctr_usage children; /* the rusage of those that have ended, waited for or not */
    uint64_t ends;             /* of its threads and of those children */
    struct ctr_pooled pooled;
    struct ctr_tally ended; /* sum of its ended threads; spans start at minus the job's */
    char *args;             /* or NULL */
};

struct ctr_task {
    pid_t tid; /* first, so that an id can stand for a task in a search */
    struct ctr_process *process;
    struct ctr_task_counters counters; /* zeroed until its first stop */
    struct ctr_usage taken;
    int64_t born_at;
    int64_t earlier_wait;              /* on run queues, before counting began */
    bool is_untraced;                  /* see untraced.h */
    long searched_gaps;                /* id_gaps at its last search for untraced tasks */
    bool is_announced;                 /* by its creator, whose counters it no longer has */
    struct ctr_trace_event first_stop; /* at which it is held until then; or zeroed */
    bool has_lost_id;                  /* to another thread that did an exec */
    char name[CTR_THREAD_NAME_SIZE];
};

struct ctr_tasks {
    struct ctr_job *job;
    struct ctr_pool pool;
    void *tree;
    size_t count, most, untraced;
    long births, starts; /* of processes; of all tasks */
    bool inherits;
    pid_t last_id; /* of the last announced task */
    long id_gaps;  /* how often an id was not the next: only then can one have gone unannounced */
    uint64_t attached_at; /* in clock ticks since boot; 0 with a command */
    int clock_fd;         /* or -1 */
    int64_t counted;      /* how long the finished tasks ran with counters */
    int64_t unseen;       /* at most, while running tasks changed counters */
    struct ctr_usage seen;
    struct ctr_pooled pooled;
    bool needs_names, describes_processes;
    bool lacked_descriptors;
    struct ctr_task_counters retired; /* of the last task dropped */
    struct ctr_tally scratch;
    struct ctr_pace pace;
    CTR_LIST(struct ctr_task *) listed;
};

/* Like ctr_count_inherited, with rows for each thread and child. It uses ptrace. */
bool ctr_count_threads(struct ctr_job *job);

void ctr_tasks_init(struct ctr_tasks *tasks, struct ctr_job *job);
struct ctr_task *ctr_tasks_find(const struct ctr_tasks *tasks, pid_t tid);
/* By ascending id, in tasks->listed. */
void ctr_tasks_list(struct ctr_tasks *tasks);
/* With no process, it is the first thread of a new one. */
struct ctr_task *ctr_tasks_add(struct ctr_tasks *tasks, pid_t tid, struct ctr_process *process,
                               int64_t now);
/* Traces and adds all threads of the job's running process. */
bool ctr_tasks_seize(struct ctr_tasks *tasks);
void ctr_tasks_renumber(struct ctr_tasks *tasks, struct ctr_task *task, pid_t tid);
/* Forgets it without a row, and its process with the last of its threads. */
void ctr_tasks_drop(struct ctr_tasks *tasks, struct ctr_task *task);
/* Closes the counters that a drop left, which is best done while no task waits for us. */
void ctr_tasks_tidy(struct ctr_tasks *tasks);
void ctr_tasks_free(struct ctr_tasks *tasks);

/* Opens its counters, disabled. False, with the session's error, if they are refused. A thread that
 * has ended meanwhile gets none, and so no rows. */
bool ctr_task_open(struct ctr_tasks *tasks, struct ctr_task *task, bool starts_on_exec);
bool ctr_task_open_spare(struct ctr_tasks *tasks, struct ctr_task *task, bool may_run);
/* Gives it new counters, so that no other task has a copy of them. */
void ctr_task_renew(struct ctr_tasks *tasks, struct ctr_task *task, bool may_run);
/* Each of these reports its rows, but for a tick, whose rows wait in the batch. */
void ctr_task_started(struct ctr_tasks *tasks, struct ctr_task *task, bool is_new_thread,
                      int64_t now);
void ctr_task_forked(struct ctr_tasks *tasks, struct ctr_task *parent, struct ctr_process *child,
                     int64_t now);
void ctr_task_execed(struct ctr_tasks *tasks, struct ctr_task *task, bool is_first, int64_t now);
void ctr_task_tick(struct ctr_tasks *tasks, struct ctr_task *task, int64_t now);
/* It has ended with the status, or with CTR_NONE runs on uncounted. The task is dropped. */
void ctr_task_finished(struct ctr_tasks *tasks, struct ctr_task *task, int status, int64_t now);
