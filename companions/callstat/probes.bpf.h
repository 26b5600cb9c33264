/* Native functions, through uprobes, and methods, through their runtimes' USDT probes. */
#pragma once

#include "callstat/frames.bpf.h"

#include <bpf/usdt.bpf.h>

MAP(method_numbers, HASH, struct method_name, __u32, SIZED_AT_LOAD, BPF_F_NO_PREALLOC);

__u32 methods_named;

/* A probe in a library can fire while a command is still our launcher. */
INLINE struct thread *probed_thread(void)
{
    struct thread *thread = thread_of(bpf_get_current_task_btf());

    return thread && thread->phase != PHASE_BEFORE_EXEC ? thread : NULL;
}

INLINE void enter_function(struct thread *thread, const user_registers *registers, __u64 cookie)
{
    __u64 subject = SUBJECT(KIND_FUNCTION, cookie), arguments[ARGUMENT_COUNT] = {0};
    struct frames *frames = settings.watches_returns ? own_frames() : NULL;
    struct frame frame = {.sp = PT_REGS_SP(registers), .number = (__u32)cookie};

    count(subject, FACET_TOTAL, 0);
    if (settings.traces || settings.histogram >= MEASURE_ARGUMENT)
        function_arguments(registers, cookie & SITE_IN_GO, arguments);
    measure_arguments(subject, arguments);
    if (settings.takes_stacks) {
        __u64 start = settings.times ? bpf_ktime_get_ns() : 0;

        send_stack(thread, subject, registers);
        if (settings.times)
            thread->probe_time += bpf_ktime_get_ns() - start;
    }
    if (frames) {
        frame.return_address = return_address(registers);
        thread->depth = depth_at_entry(frames, thread->depth, &frame, cookie & SITE_JUMPED_TO);
    }
    if (settings.traces)
        send_event(thread, EVENT_ENTER, subject, 0, arguments);
    if (frames && cookie & SITE_OPENS_FRAME)
        open_frame(thread, frames, subject, &frame);
}

/* Global, so that the verifier goes through it only once. */
__noinline int end_call(struct thread *thread, struct frames *frames, __u32 depth, __u64 now,
                        __s64 result)
{
    if (!thread || !frames)
        return 0;

    __u64 subject = SUBJECT(KIND_FUNCTION, frame_at(frames, depth - 1)->number);
    close_frame(thread, frames, depth, KIND_FUNCTION, now);
    measure(subject, MEASURE_RETURN, result);
    if (settings.traces)
        send_event(thread, EVENT_RETURN, subject, result, NULL);
    return 0;
}

/* One return ends a call and all that led to it by tail calls; or, in shared code, none. */
INLINE void leave_function(struct thread *thread, const user_registers *registers)
{
    __u64 now = bpf_ktime_get_ns(), sp = PT_REGS_SP(registers);
    struct frames *frames = thread->depth ? own_frames() : NULL;

    if (!frames)
        return;

    __u32 depth = depth_of_sp(frames, thread->depth, sp), address = return_address(registers);
    for (int i = 0; i < MOST_TAIL_CALLS && shares_return(frames, depth, sp, address); i++)
        end_call(thread, frames, depth--, now, (__s64)PT_REGS_RC(registers));
}

SEC("uprobe")
int on_site(user_registers *registers)
{
    struct thread *thread = probed_thread();

    if (!thread)
        return 0;

    __u64 cookie = bpf_get_attach_cookie(registers), sp = PT_REGS_SP(registers);
    if (cookie & (SITE_ENTRY | SITE_AFTER_LOOP) && thread->looping_sp == sp)
        thread->looping_sp = 0;
    else if (cookie & SITE_ENTRY)
        enter_function(thread, registers, cookie);
    if (cookie & SITE_LOOPS_BACK)
        thread->looping_sp = sp;
    /* Most of a probe's cost comes after this program: within a call at entry, but not at return.
     */
    if (cookie & SITE_ENTRY)
        charge_probe(thread, !!(cookie & SITE_IS_STEPPED));
    if (settings.watches_returns && cookie & SITE_RETURN)
        leave_function(thread, registers);
    if (!(cookie & SITE_ENTRY))
        charge_probe(thread, !!(cookie & SITE_IS_STEPPED));
    return 0;
}

INLINE bool read_name(struct pt_regs *context, int argument, bool has_length, char *text,
                      __u64 room)
{
    long address = 0, length = 0;

    if (argument < 0)
        return true;
    if (bpf_usdt_arg(context, argument, &address) != 0)
        return false;
    if (!has_length)
        return !address || bpf_probe_read_user_str(text, room, (void *)address) > 0;
    bpf_usdt_arg(context, argument + 1, &length);

    __u64 size = length;
    barrier_var(size);
    if (size > room - 1)
        size = room - 1;
    return bpf_probe_read_user(text, size, (void *)address) == 0;
}

/* Methods are numbered from 1 in the order of their first call. 0, and a loss, if this one cannot
 * be. */
INLINE __u32 method_number(struct pt_regs *context, union method_probe probe)
{
    struct method_name name = {.runtime = probe.runtime};

    if (!read_name(context, probe.owner_argument, probe.has_lengths, name.owner, OWNER_BYTES) ||
        !read_name(context, probe.name_argument, probe.has_lengths, name.name, METHOD_BYTES)) {
        lose(LOSS_NAME);
        return 0;
    }

    const __u32 *number = bpf_map_lookup_elem(&method_numbers, &name);
    if (number)
        return *number;

    __u32 next = __sync_fetch_and_add(&methods_named, 1) + 1;
    bpf_map_update_elem(&method_numbers, &name, &next, BPF_NOEXIST);
    number = bpf_map_lookup_elem(&method_numbers, &name);
    if (number)
        return *number;
    lose(LOSS_TABLE);
    return 0;
}

SEC("usdt")
int on_method(struct pt_regs *context)
{
    struct thread *thread = probed_thread();

    if (!thread)
        return 0;

    union method_probe probe = {bpf_usdt_cookie(context)};
    __u64 subject = SUBJECT(KIND_METHOD, method_number(context, probe));
    struct frames *frames = settings.watches_returns ? own_frames() : NULL;

    if (!(__u32)subject)
        return 0;
    if (!probe.counts_returns)
        count(subject, FACET_TOTAL, 0);
    if (settings.traces)
        send_event(thread, EVENT_ENTER, subject, 0, NULL);
    if (frames)
        open_frame(thread, frames, subject, &(struct frame){.number = (__u32)subject});
    charge_probe(thread, false);
    return 0;
}

INLINE void leave_method(struct thread *thread, __u32 number, __u64 now)
{
    if (thread->depth > MOST_FRAMES) {
        thread->depth--;
        return;
    }

    struct frames *frames = own_frames();
    __u32 depth = frames ? depth_of_number(frames, thread->depth, number) : 0;
    if (frames && depth)
        close_frame(thread, frames, depth, KIND_METHOD, now);
}

SEC("usdt")
int on_method_return(struct pt_regs *context)
{
    __u64 now = settings.watches_returns ? bpf_ktime_get_ns() : 0;
    struct thread *thread = probed_thread();

    if (!thread)
        return 0;

    union method_probe probe = {bpf_usdt_cookie(context)};
    __u64 subject = SUBJECT(KIND_METHOD, method_number(context, probe));

    if (!(__u32)subject)
        return 0;
    if (probe.counts_returns)
        count(subject, FACET_TOTAL, 0);
    if (settings.watches_returns)
        leave_method(thread, (__u32)subject, now);
    charge_probe(thread, false);
    if (settings.traces)
        send_event(thread, EVENT_RETURN, subject, 0, NULL);
    return 0;
}
