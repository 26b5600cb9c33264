/* Follows the target through forks, execs and exits, and tells of the code that it maps. */
#pragma once

#include "callstat/frames.bpf.h"
#include "callstat/pending_maps.bpf.h"

enum {
    PROT_EXEC = 4,
    MAP_ANONYMOUS = 0x20,
    PF_SIGNALED = 0x400,
    SIGNAL_GROUP_EXIT = 4
};

/* Set while no library that is yet to be loaded can matter. */
MAP(has_all_files, ARRAY, __u32, __u32, 1, 0);

/* How many threads the target's descendants have. */
MAP(descendants, ARRAY, __u32, __u64, 1, 0);

INLINE void add_descendants(__s64 change)
{
    __u64 *count = bpf_map_lookup_elem(&descendants, &(__u32){0});

    if (count)
        add(count, change);
}

SEC("tp_btf/sched_process_fork")
int on_fork(__u64 *context)
{
    struct task_struct *parent = (void *)context[0], *child = (void *)context[1];
    struct thread *creator = thread_of(parent);

    if (!creator || (child->tgid != parent->tgid && !settings.follows_children))
        return 0;

    struct thread *thread = adopt(child);
    if (!thread)
        return 0;
    thread->phase = FIRST_PHASE;
    if (creator->is_descendant || child->tgid != parent->tgid) {
        thread->is_descendant = true;
        add_descendants(1);
    }
    return 0;
}

/* After on_fork. */
SEC("tp_btf/sched_process_fork")
int on_fork_for_stacks(__u64 *context)
{
    struct task_struct *parent = (void *)context[0], *child = (void *)context[1];
    struct thread *creator = thread_of(parent), *thread = thread_of(child);

    if (creator && thread && child->tgid != parent->tgid) {
        identify(thread, child);
        send_event(creator, EVENT_FORK, 0, thread->pid, NULL);
    }
    return 0;
}

/* Before on_exec. A thread without task storage cannot be matched once its exec has replaced the
 * leader. */
SEC("tp_btf/sched_process_exec")
int on_new_leader(__u64 *context)
{
    struct task_struct *task = bpf_get_current_task_btf();

    if ((int)context[1] != task->pid &&
        id_in_our_namespace((__u64)BPF_CORE_READ(task, thread_pid)) == (int)settings.running_pid)
        adopt(task);
    return 0;
}

SEC("tp_btf/sched_process_exec")
int on_exec(__u64 *context)
{
    struct linux_binprm *program = (void *)context[2];
    struct thread *thread = thread_of(bpf_get_current_task_btf());

    if (!thread)
        return 0;
    /* By its return, the registers no longer say which call this was. */
    bool is_by_descriptor = BPF_CORE_READ(program, fdpath);
    thread->phase = is_by_descriptor ? PHASE_IN_EXECVEAT : PHASE_IN_EXECVE;
    thread->pid = thread->depth = 0;
    thread->entered_at |= release_slot((__u32)context[1]);
    return 0;
}

INLINE int exec_number(enum phase phase)
{
    return phase == PHASE_IN_EXECVE ? __NR_execve : __NR_execveat;
}

/* After on_exec. */
SEC("tp_btf/sched_process_exec")
int on_exec_for_trace(__u64 *context)
{
    struct linux_binprm *program = (void *)context[2];
    struct thread *thread = thread_of(bpf_get_current_task_btf());

    if (!thread)
        return 0;

    struct path_event *sent =
        begin_event(thread, sizeof *sent, EVENT_EXEC,
                    SUBJECT(KIND_SYSCALL, exec_number(thread->phase)), program->argc);
    if (!sent)
        return 0;
    __builtin_memcpy(sent->event.arguments, thread->arguments, sizeof thread->arguments);
    sent->paths[0].size =
        (int)bpf_probe_read_kernel_str(sent->paths[0].text, PATH_BYTES, program->filename);
    end_event(sent);
    return 0;
}

SEC("tp_btf/sched_process_exit")
int on_thread_exit(__u64 *context)
{
    struct task_struct *task = (void *)context[0];
    struct thread *thread = settings.follows_children ? thread_of(task) : NULL;

    release_slot(task->pid);
    if (thread && thread->is_descendant)
        add_descendants(-1);
    return 0;
}

SEC("tp_btf/sched_process_exec")
int on_program(__u64 *context)
{
    struct linux_binprm *program = (void *)context[2];
    struct task_struct *task = bpf_get_current_task_btf();
    struct thread *thread = thread_of(task);

    if (!thread)
        return 0;
    bpf_map_update_elem(&has_all_files, &(__u32){0}, &(__u32){false}, BPF_ANY);
    announce_file(thread,
                  (int)context[1] == task->pid ? PENDING_MAP_OF_FILE : PENDING_MAP_OF_NEW_LEADER,
                  program->file, true);
    return 0;
}

SEC("tp_btf/sched_process_exit")
int on_departure(__u64 *context)
{
    struct task_struct *task = (void *)context[0];
    struct thread *thread = thread_of(task);

    if (!thread)
        return 0;
    if (!task->signal->live.counter) {
        if (settings.takes_stacks)
            send_event(thread, EVENT_EXIT, 0, 0, NULL);
    } else if (!settings.follows_children && task->pid == task->tgid &&
               !(task->flags & PF_SIGNALED) && !(task->signal->flags & SIGNAL_GROUP_EXIT)) {
        announce(thread, &(struct pending_map){.cause = PENDING_MAP_WITHOUT_LEADER}, false);
    }
    return 0;
}

SEC("tp_btf/sys_exit")
int on_mapping(__u64 *context)
{
    const user_registers *registers = (void *)context[0];
    struct task_struct *task = bpf_get_current_task_btf();
    bool is_32_bit = is_32_bit_call(task);
    __u64 arguments[ARGUMENT_COUNT];
    struct file *file;

    int number = syscall_number(registers);
    bool maps = number == (is_32_bit ? MMAP2_32 : __NR_mmap);
    bool protects = !is_32_bit && number == __NR_mprotect;
    bool moves = !is_32_bit && number == __NR_mremap;

    if (!(maps || protects || moves) || context[1] >= (__u64)-LARGEST_ERRNO)
        return 0;
    syscall_arguments(registers, is_32_bit, arguments);
    if (!moves && !(arguments[2] & PROT_EXEC))
        return 0;

    struct thread *thread = thread_of(task);
    const __u32 *is_done = bpf_map_lookup_elem(&has_all_files, &(__u32){0});
    if (!thread || thread->phase == PHASE_BEFORE_EXEC || !is_done)
        return 0;

    __u64 start = first_argument(registers), result = context[1];
    /* Or the compiler merges the loads into one that the verifier refuses. */
    barrier_var(start);
    barrier_var(result);
    start = protects ? start : result;

    __u64 size = moves ? arguments[2] : arguments[1];
    if (start < task->mm->end_code && start + size > task->mm->start_code) {
        announce(thread, &(struct pending_map){.cause = PENDING_MAP_OF_COPY}, true);
    } else if (maps && !(arguments[3] & MAP_ANONYMOUS)) {
        bpf_probe_read_kernel(&file, sizeof file,
                              BPF_CORE_READ(task, files, fdt, fd) + (__u32)arguments[4]);
        announce_file(thread, PENDING_MAP_OF_FILE, file, !*is_done);
    }
    return 0;
}
