/* Processes and threads, as /proc shows them. Where there is a tid, 0 means the whole process. */
#pragma once

#include "machine/machine.h"
#include "machine/pids.h"

enum {
    CTR_THREAD_NAME_SIZE = 16
};

/* Numbered as in proc(5). */
enum ctr_stat_field {
    CTR_STAT_PARENT = 4,
    CTR_STAT_FLAGS = 9,
    CTR_STAT_MINOR,
    CTR_STAT_CHILD_MINOR,
    CTR_STAT_MAJOR,
    CTR_STAT_CHILD_MAJOR,
    CTR_STAT_USER,
    CTR_STAT_SYSTEM,
    CTR_STAT_CHILD_USER,
    CTR_STAT_CHILD_SYSTEM,
    CTR_STAT_START_TIME = 22,
    CTR_STAT_MAPPED_BYTES,
    CTR_STAT_CODE_START = 26,
    CTR_STAT_FIELDS
};

struct ctr_stat {
    char state; /* such as 'R'; 0 if the task is gone */
    uint64_t fields[CTR_STAT_FIELDS];
};

typedef CTR_LIST(pid_t) ctr_pids;

/* A file of the live /proc/PID, whole and untrimmed. False, with errno. */
bool ctr_proc_read(struct ctr_buffer *text, pid_t pid, const char *name);

/* A field that cannot be read is 0. */
struct ctr_stat ctr_stat_of(struct ctr_machine *machine, pid_t pid, pid_t tid);
struct ctr_stat ctr_live_stat(pid_t pid, pid_t tid);

/* The text of status, for ctr_field, until the machine's next read; or NULL. */
const char *ctr_status_of(struct ctr_machine *machine, pid_t pid, pid_t tid);
/* From status, which unlike stat does not wait for an exec. 0 if the task is gone. */
char ctr_state_of(struct ctr_machine *machine, pid_t tid);
/* The id that a task has in its own PID namespace. */
pid_t ctr_inner_id(const char *status, pid_t outer_id);

/* Nanoseconds for which the thread has run. */
int64_t ctr_run_time_of(struct ctr_machine *machine, pid_t pid, pid_t tid, int64_t otherwise);
/* Nanoseconds for which it has waited on run queues, or -1. */
int64_t ctr_wait_of(struct ctr_machine *machine, pid_t pid, pid_t tid);
/* Leaves the name as it was if the thread is gone. */
void ctr_read_thread_name(struct ctr_machine *machine, pid_t pid, pid_t tid,
                          char name[CTR_THREAD_NAME_SIZE]);

/* Both by ascending id. */
ctr_pids ctr_processes(struct ctr_pool *pool);
ctr_pids ctr_threads_of(struct ctr_pool *pool, pid_t pid);
/* Cheaper than a listing. 0 if the process is gone. */
size_t ctr_thread_count(pid_t pid);
/* Appends the processes whose parent is that thread. */
void ctr_add_children(struct ctr_machine *machine, struct ctr_pool *pool, pid_t pid, pid_t tid,
                      ctr_pids *children);
