#include "profile/tasks.h"

#include "machine/process.h"

#include <sched.h>
#include <stdio.h>

enum {
    SWEEPS_TO_FORGET = 2
};

struct task *tasks_find(struct tasks *tasks, pid_t tid)
{
    return ctr_map_get(&tasks->by_tid, (uint64_t)tid);
}

static struct task *add(struct tasks *tasks, pid_t pid, pid_t tid)
{
    struct ctr_pool pool = {0};
    struct task *task = CTR_NEW(&pool, struct task, 1);

    *task = (struct task){
        .tid = tid, .pid = pid, .pool = pool, .name_gaps = tasks->gaps, .space_gaps = tasks->gaps};
    ctr_map_put(&tasks->by_tid, (uint64_t)tid, task);
    return task;
}

static void set_space(struct task *task, struct sym_space *space)
{
    if (task->space)
        sym_space_free(task->space);
    task->space = space;
}

void task_rename(struct task *task, const char *name)
{
    snprintf(task->name, sizeof task->name, "%.15s", name);
}

static void read_name(struct tasks *tasks, struct task *task)
{
    /* The kernel gives 0 for its idle tasks, and for all outside our pid namespace. */
    const char *name =
        task->tid ? ctr_machine_read(tasks->machine, "/proc/%d/comm", task->tid) : "[pid 0]";

    if (name)
        task_rename(task, name);
}

/* A process that has ended keeps the space that it had. */
static void read_space(struct tasks *tasks, struct task *process)
{
    struct ctr_error ignored;
    struct sym_space *space =
        process->pid > 0 ? sym_space_of_process(tasks->cache, process->pid, &ignored) : NULL;

    if (space && (sym_space_mapping(space, 0) || !process->space))
        set_space(process, space);
    else if (space)
        sym_space_free(space);
    if (!process->space)
        process->space = sym_space_new(tasks->cache, process->pid);
}

struct task *tasks_get(struct tasks *tasks, pid_t pid, pid_t tid)
{
    struct task *task = tasks_find(tasks, tid);

    if (!task) {
        task = add(tasks, pid, tid);
        task_rename(task, "[unknown]");
        read_name(tasks, task);
    }
    if (pid == tid && !task->space) {
        task->pid = pid;
        read_space(tasks, task);
    }
    return task;
}

void tasks_set_space(struct tasks *tasks, pid_t pid, struct sym_space *space)
{
    struct task *task = tasks_find(tasks, pid);

    set_space(task ? task : add(tasks, pid, pid), space);
}

void tasks_read_process(struct tasks *tasks, pid_t pid)
{
    struct ctr_pool pool = {0};
    const ctr_pids threads = ctr_threads_of(&pool, pid);

    CTR_EACH (thread, threads)
        tasks_get(tasks, pid, *thread);
    ctr_pool_free(&pool);
}

void tasks_read_all(struct tasks *tasks, void (*between)(void *context), void *context)
{
    struct ctr_pool pool = {0};
    const ctr_pids pids = ctr_processes(&pool);

    CTR_EACH (pid, pids) {
        tasks_read_process(tasks, *pid);
        between(context);
    }
    ctr_pool_free(&pool);
}

void tasks_mend(struct tasks *tasks, struct task *thread, struct task *process, uint64_t address)
{
    if (thread->name_gaps != tasks->gaps) {
        thread->name_gaps = tasks->gaps;
        read_name(tasks, thread);
    }
    if (process->space_gaps != tasks->gaps && address &&
        !sym_space_mapping_at(process->space, address)) {
        process->space_gaps = tasks->gaps;
        read_space(tasks, process);
    }
}

void tasks_fork(struct tasks *tasks, pid_t parent_pid, pid_t parent_tid, pid_t pid, pid_t tid)
{
    if (tid <= 0 || tid == parent_tid || tid == parent_pid)
        return;

    struct task *child = tasks_find(tasks, tid);
    child = child ? child : add(tasks, pid, tid);
    child->pid = pid;
    child->sweeps_gone = 0;
    child->event_ids.count = 0;
    child->is_loading = child->has_exited = child->has_samples = false;

    const struct task *thread = tasks_get(tasks, parent_pid, parent_tid),
                      *process = tasks_get(tasks, parent_pid, parent_pid);
    task_rename(child, thread->name);
    child->name_gaps = thread->name_gaps;
    child->space_gaps = process->space_gaps;
    set_space(child, pid == tid ? sym_space_fork(process->space, pid) : NULL);
}

void task_exec(struct tasks *tasks, struct task *process)
{
    /* The old space may have been reached through a thread that has now gone. */
    set_space(process, sym_space_new(tasks->cache, process->pid));
    process->space_gaps = tasks->gaps;
    process->is_loading = true;
    /* A thread that execs takes over the leader's id, and keeps its own events. */
    process->has_exited = false;
    process->event_ids.count = 0;
}

bool task_accepts(struct task *task, uint32_t cpu, uint64_t event_id)
{
    while (task->event_ids.count <= cpu)
        CTR_APPEND(&task->pool, task->event_ids) = 0;
    if (!task->event_ids.items[cpu])
        task->event_ids.items[cpu] = event_id;
    return task->event_ids.items[cpu] == event_id;
}

void tasks_forget(struct tasks *tasks, pid_t tid)
{
    struct task *task = tasks_find(tasks, tid);

    if (!task)
        return;
    ctr_hash_remove(&tasks->by_tid, &(uint64_t){(uint64_t)tid});
    set_space(task, NULL);
    ctr_pool_free(&task->pool);
}

/* Exit records can be lost, and samples can follow them, so we ask whether each task exists. */
void tasks_sweep(struct tasks *tasks)
{
    /* Backwards, since a removal moves the last item. */
    for (uint32_t i = tasks->by_tid.count; i-- > 0;) {
        struct task *task = ctr_map_at(&tasks->by_tid, i);
        bool is_gone = sched_getscheduler(task->tid) < 0 && errno == ESRCH;

        task->sweeps_gone = is_gone ? task->sweeps_gone + 1 : 0;
        if (task->sweeps_gone >= SWEEPS_TO_FORGET)
            tasks_forget(tasks, task->tid);
    }
}

void tasks_free(struct tasks *tasks)
{
    while (tasks->by_tid.count)
        tasks_forget(tasks, ((struct task *)ctr_map_at(&tasks->by_tid, 0))->tid);
    ctr_hash_clear(&tasks->by_tid);
}
