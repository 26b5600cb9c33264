/* What cannot be added up in the kernel goes through a ring: traces and stacks. */
#pragma once

#include "callstat/state.bpf.h"

enum {
    STACK_PIECE = 1024,
    MOST_STACK_PIECES = 32
};

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, SIZED_AT_LOAD);
} ring SEC(".maps");

INLINE void *begin_event(struct thread *thread, __u64 size, enum event_type type, __u64 subject,
                         __s64 result)
{
    identify(thread, bpf_get_current_task_btf());

    struct event *event = bpf_ringbuf_reserve(&ring, size, 0);
    if (!event) {
        lose(LOSS_EVENT);
        return NULL;
    }
    event->type = type;
    event->pid = thread->pid;
    event->tid = thread->tid;
    event->depth = thread->depth;
    event->subject = subject;
    event->time = bpf_ktime_get_ns();
    event->result = result;
    return event;
}

/* A wake-up costs the target more than the event does, so the reader mostly polls on a timer. */
INLINE void end_event(void *event)
{
    bool is_filling = bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) >= settings.wake_bytes;

    bpf_ringbuf_submit(event, is_filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

INLINE void send_event(struct thread *thread, enum event_type type, __u64 subject, __s64 result,
                       const __u64 *arguments)
{
    struct event *event = begin_event(thread, sizeof *event, type, subject, result);

    if (!event)
        return;
    if (arguments)
        __builtin_memcpy(event->arguments, arguments, sizeof event->arguments);
    end_event(event);
}

/* Paths are read on return, when the kernel has brought their pages in. */
INLINE void send_syscall(struct thread *thread, __u64 subject, __s64 result, __u8 path_arguments)
{
    if (!path_arguments) {
        send_event(thread, EVENT_SYSCALL, subject, result, thread->arguments);
        return;
    }

    struct path_event *sent = begin_event(thread, sizeof *sent, EVENT_SYSCALL, subject, result);
    if (!sent)
        return;
    __builtin_memcpy(sent->event.arguments, thread->arguments, sizeof thread->arguments);
#pragma unroll
    for (int i = 0; i < ARGUMENT_COUNT; i++) {
        struct path *path = path_arguments & ((1 << i) - 1) ? &sent->paths[1] : &sent->paths[0];

        if (path_arguments >> i & 1)
            path->size = (int)bpf_probe_read_user_str(path->text, sizeof path->text,
                                                      (void *)thread->arguments[i]);
    }
    end_event(sent);
}

/* In pieces, as a page that was never touched cannot be read, and need not be. */
INLINE void send_stack_of_size(struct thread *thread, __u64 subject,
                               const user_registers *registers, __u64 address, __u64 pieces)
{
    struct stack_event *sent =
        begin_event(thread, sizeof *sent + pieces * STACK_PIECE, EVENT_STACK, subject, 0);

    if (!sent)
        return;
    bpf_probe_read_kernel(sent->registers, sizeof *registers, registers);
    sent->address = address;
    sent->size = pieces * STACK_PIECE;
    for (__u64 done = 0; done < pieces * STACK_PIECE; done += STACK_PIECE)
        bpf_probe_read_user(sent->bytes + done, STACK_PIECE, (void *)(address + done));
    end_event(sent);
}

/* The command unwinds a copy, since the kernel can follow only frame pointers. */
INLINE void send_stack(struct thread *thread, __u64 subject, const user_registers *registers)
{
    struct task_struct *task = bpf_get_current_task_btf();
    __u64 address = PT_REGS_SP(registers) & -(__u64)STACK_PIECE;
    /* The first thread's stack ends at its arguments, and another's at its thread-local data. */
    __u64 first = task->mm->start_stack - address, other = thread_pointer(task) - address;
    __u64 pieces = (first < other ? first : other) / STACK_PIECE + 1;

    /* The verifier wants each size constant. */
    if (pieces <= 2)
        send_stack_of_size(thread, subject, registers, address, 2);
    else if (pieces <= 4)
        send_stack_of_size(thread, subject, registers, address, 4);
    else if (pieces <= 12)
        send_stack_of_size(thread, subject, registers, address, 12);
    else
        send_stack_of_size(thread, subject, registers, address, MOST_STACK_PIECES);
}
