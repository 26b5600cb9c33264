/* Threads' names and processes' address spaces, as of the record being read. */
#pragma once

#include "base/hash.h"
#include "machine/machine.h"
#include "symbols/symbols.h"

struct task {
    pid_t tid, pid;
    char name[16];
    struct sym_space *space;        /* only a thread group's leader has one */
    unsigned name_gaps, space_gaps; /* tasks.gaps when each was last up to date */
    bool is_loading;                /* between an exec's COMM record and its first MMAP */
    bool has_exited, has_samples;
    unsigned sweeps_gone;
    struct ctr_pool pool;
    CTR_LIST(uint64_t) event_ids; /* by CPU; 0 until its first sample there */
};

struct tasks {
    struct ctr_machine *machine;
    struct sym_cache *cache;
    struct ctr_hash by_tid;
    unsigned gaps; /* how often records may have been missed */
};

/* NULL if it is not known. */
struct task *tasks_find(struct tasks *tasks, pid_t tid);
/* One that no record has told of is looked up in /proc. */
struct task *tasks_get(struct tasks *tasks, pid_t pid, pid_t tid);
/* Takes over a process's newest address space. */
void tasks_set_space(struct tasks *tasks, pid_t pid, struct sym_space *space);
/* Reads a process and its threads now, as they may be gone when their samples are read. */
void tasks_read_process(struct tasks *tasks, pid_t pid);
/* Calls back after each process, so that the rings can be drained before they overflow. */
void tasks_read_all(struct tasks *tasks, void (*between)(void *context), void *context);
/* After a gap, asks /proc for the thread's name, and for the space if it lacks the address. */
void tasks_mend(struct tasks *tasks, struct task *thread, struct task *process, uint64_t address);
void tasks_fork(struct tasks *tasks, pid_t parent_pid, pid_t parent_tid, pid_t pid, pid_t tid);
/* Forgets tasks that were gone at the last sweep too, as all their records have been read. */
void tasks_sweep(struct tasks *tasks);
void tasks_forget(struct tasks *tasks, pid_t tid);
void tasks_free(struct tasks *tasks);

void task_rename(struct task *task, const char *name);
void task_exec(struct tasks *tasks, struct task *process);
/* False for the second of two events that sample a thread on one CPU, as an attach can leave. */
bool task_accepts(struct task *task, uint32_t cpu, uint64_t event_id);
