/*
 * A system call is counted when it returns, as strace -c does. One tracepoint then gives both the
 * call and its error, and the one at entry is needed only for times, arguments and stacks.
 */
#pragma once

#include "callstat/tasks.bpf.h"

INLINE __u64 syscall_subject(int number, bool is_32_bit)
{
    return SUBJECT(KIND_SYSCALL, number) | (is_32_bit ? SUBJECT_IS_32_BIT : 0);
}

INLINE bool never_returns(int number, bool is_32_bit)
{
    return is_32_bit ? number == EXIT_32 || number == EXIT_GROUP_32
                     : number == __NR_exit || number == __NR_exit_group;
}

SEC("tp_btf/sys_enter")
int on_syscall(__u64 *context)
{
    const user_registers *registers = (void *)context[0];
    struct task_struct *task = bpf_get_current_task_btf();
    __u32 tid = task->pid;
    struct slot *slot = slot_for(tid);

    if (slot && slot->tid == tid) {
        slot->entered_at = bpf_ktime_get_ns();
        return 0;
    }

    struct thread *thread = thread_of(task);
    if (!thread)
        return 0;
    if (settings.traces || settings.takes_stacks || settings.histogram >= MEASURE_ARGUMENT) {
        int number = (int)context[1];
        bool is_32_bit = is_32_bit_call(task);
        __u64 subject = syscall_subject(number, is_32_bit);

        syscall_arguments(registers, is_32_bit, thread->arguments);
        if (settings.traces && thread->phase != PHASE_BEFORE_EXEC &&
            never_returns(number, is_32_bit))
            send_event(thread, EVENT_LAST_SYSCALL, subject, 0, thread->arguments);
        if (settings.takes_stacks && thread->phase != PHASE_BEFORE_EXEC)
            send_stack(thread, subject, registers);
    }
    thread->entered_at = bpf_ktime_get_ns();
    return 0;
}

INLINE void count_syscall(__u32 number, bool is_32_bit, bool has_failed, __u64 entered_at,
                          __u64 elapsed)
{
    bool is_direct = number < DIRECT_NUMBERS;
    __u32 index = number + (is_32_bit ? DIRECT_NUMBERS : 0);
    struct tally *tally;

    if (is_direct && (tally = bpf_map_lookup_elem(&syscalls, &index))) {
        tally->calls++;
        if (has_failed)
            tally->errors++;
        if (settings.times && entered_at) {
            tally->nanoseconds += elapsed;
            tally->timed++;
        }
    } else if ((tally = tally_of(syscall_subject((int)number, is_32_bit), FACET_TOTAL, 0))) {
        add(&tally->calls, 1);
        add(&tally->errors, has_failed);
        add(&tally->nanoseconds, elapsed);
        add(&tally->timed, entered_at != 0);
    }
}

INLINE int end_syscall(const __u64 *context, bool has_details)
{
    const user_registers *registers = (void *)context[0];
    struct task_struct *task = bpf_get_current_task_btf();
    __u32 tid = task->pid, phase = PHASE_COUNTING;
    struct slot *slot = slot_for(tid);
    struct thread *thread = NULL;
    /* The entry is not seen if it came before we did, or if seccomp refused the call. */
    __u64 entered_at;

    if (slot && slot->tid == tid) {
        entered_at = slot->entered_at;
        slot->entered_at = 0;
    } else {
        thread = thread_of(task);
        if (!thread || thread->phase == PHASE_BEFORE_EXEC)
            return 0;
        entered_at = thread->entered_at;
        phase = thread->phase;
        thread->entered_at = 0;
        thread->phase = PHASE_COUNTING;
        if (slot && !slot->tid)
            __sync_val_compare_and_swap(&slot->tid, 0, tid);
    }

    __u64 elapsed = settings.times && entered_at ? bpf_ktime_get_ns() - entered_at : 0;
    int number = syscall_number(registers);
    bool is_32_bit = is_32_bit_call(task);
    __s64 result = (__s64)context[1];

    if (phase == PHASE_NEWBORN)
        return 0;
    if (phase != PHASE_COUNTING) {
        number = exec_number(phase);
        is_32_bit = false;
    }
    if (is_32_bit && (__u32)result >= (__u32)-LARGEST_ERRNO)
        result = (__s32)result;
    /* A return from a signal handler wipes its own number, and has no result of its own. */
    if (number == -1 && result != -ENOSYS) {
        number = is_32_bit ? SIGRETURN_32 : __NR_rt_sigreturn;
        result = 0;
    }

    bool has_failed = (__u64)result >= (__u64)-LARGEST_ERRNO;
    __u64 subject = syscall_subject(number, is_32_bit);
    count_syscall(number, is_32_bit, has_failed, entered_at, elapsed);
    if (settings.counts_errnos && has_failed)
        count(subject, FACET_ERRNO, (int)-result);
    if (!thread || !has_details)
        return 0;

    if (entered_at)
        measure(subject, MEASURE_TIME, elapsed);
    else
        syscall_arguments(registers, is_32_bit, thread->arguments);
    measure(subject, MEASURE_RETURN, result);
    measure_arguments(subject, thread->arguments);
    if (settings.traces && phase == PHASE_COUNTING) {
        __u64 index = (__u32)number + (is_32_bit ? DIRECT_NUMBERS : 0);

        barrier_var(index);
        send_syscall(thread, subject, result,
                     (__u32)number < DIRECT_NUMBERS
                         ? settings.path_arguments[index & (2 * DIRECT_NUMBERS - 1)]
                         : 0);
    }
    return 0;
}

SEC("tp_btf/sys_exit")
int on_syscall_return(__u64 *context)
{
    return end_syscall(context, false);
}

SEC("tp_btf/sys_exit")
int on_syscall_return_in_detail(__u64 *context)
{
    return end_syscall(context, true);
}
