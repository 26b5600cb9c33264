/*
 * Each thread's open functions or methods, for times and for nesting.
 *
 * A native call is known by its stack pointer and return address, which are the same at its entry
 * and its return. One that never returns is dropped when a later call shows that it is gone.
 * Under recursion each call adds only the time that those within it have not added.
 */
#pragma once

#include "callstat/events.bpf.h"

enum {
    MOST_FRAMES = 240, /* some kernels give task storage at most 8 KiB, with their own header */
    MOST_TAIL_CALLS = 8
};

struct frames {
    struct frame {
        __u64 entered_at;
        __u64 added; /* nanoseconds, by the calls of the same function within it */
        __u64 sp;    /* 0 for a method */
        __u32 return_address, number;
    } open[MOST_FRAMES];
};

MAP(open_frames, TASK_STORAGE, int, struct frames, 0, BPF_F_NO_PREALLOC);

INLINE struct frames *own_frames(void)
{
    struct frames *frames = storage_of(&open_frames, bpf_get_current_task_btf());

    if (!frames)
        lose(LOSS_RETURN);
    return frames;
}

/* Nanoseconds for a probe on an instruction that the kernel emulates, and on one that it steps. */
MAP(probe_costs, ARRAY, __u32, __u64, 2, 0);

/* For each frame, its thread's probe_time at entry. There is no room for it in the frames. */
struct probe_times {
    __u64 at_entry[MOST_FRAMES];
};

MAP(open_probe_times, TASK_STORAGE, int, struct probe_times, 0, BPF_F_NO_PREALLOC);

INLINE void charge_probe(struct thread *thread, __u32 is_stepped)
{
    const __u64 *cost = settings.times ? bpf_map_lookup_elem(&probe_costs, &is_stepped) : NULL;

    if (cost)
        thread->probe_time += *cost;
}

/* Stores a frame's, and returns what it was. */
__noinline __u64 swap_probe_time(__u64 index, __u64 value)
{
    struct probe_times *times = storage_of(&open_probe_times, bpf_get_current_task_btf());

    if (!times || index >= MOST_FRAMES)
        return 0;

    __u64 old = times->at_entry[index];
    times->at_entry[index] = value;
    return old;
}

INLINE struct frame *frame_at(struct frames *frames, __u64 index)
{
    barrier_var(index);
    if (index >= MOST_FRAMES)
        index = 0;
    barrier_var(index);
    return &frames->open[index];
}

/* The depth of the innermost frame of that function or method, from 1; or 0. */
__noinline int depth_of_number(struct frames *frames, __u32 depth, __u32 number)
{
    for (__u32 i = 0; frames && i < MOST_FRAMES && i < depth; i++)
        if (frame_at(frames, depth - 1 - i)->number == number)
            return (int)(depth - i);
    return 0;
}

/* The same, of the innermost frame that is at this stack pointer or above it. */
__noinline int depth_of_sp(struct frames *frames, __u32 depth, __u64 sp)
{
    for (__u32 i = 0; frames && i < MOST_FRAMES && i < depth; i++)
        if (frame_at(frames, depth - 1 - i)->sp >= sp)
            return (int)(depth - i);
    return 0;
}

/* Whether that frame's call ends when the one at these registers does. */
INLINE bool shares_return(struct frames *frames, __u32 depth, __u64 sp, __u32 address)
{
    const struct frame *frame = frame_at(frames, depth - 1);

    return depth && frame->sp == sp && frame->return_address == address;
}

/* How many frames are still open at an entry. A tail call keeps those that led to it. */
INLINE __u32 depth_at_entry(struct frames *frames, __u32 depth, const struct frame *entry,
                            bool may_be_tail_call)
{
    depth = depth_of_sp(frames, depth, entry->sp);
    if (!may_be_tail_call || !shares_return(frames, depth, entry->sp, entry->return_address))
        return depth_of_sp(frames, depth, entry->sp + 1);

    __u32 same = depth_of_number(frames, depth, entry->number);
    return shares_return(frames, same, entry->sp, entry->return_address) ? same - 1 : depth;
}

INLINE void open_frame(struct thread *thread, struct frames *frames, __u64 subject,
                       struct frame *frame)
{
    if (thread->depth < MOST_FRAMES) {
        if (settings.times)
            swap_probe_time(thread->depth, thread->probe_time);
        frame->entered_at = bpf_ktime_get_ns();
        *frame_at(frames, thread->depth++) = *frame;
        return;
    }

    /* Too deep to keep, but an outer call of the same function covers its time. */
    struct tally *tally = depth_of_number(frames, MOST_FRAMES, frame->number)
                              ? tally_of(subject, FACET_TOTAL, 0)
                              : NULL;
    if (tally)
        add(&tally->timed, 1);
    if (settings.histogram == MEASURE_TIME || settings.histogram == MEASURE_RETURN ||
        (settings.traces && frame->sp))
        lose(LOSS_DEPTH);
    if (!frame->sp) /* every method reports its return, so the depth can go on */
        thread->depth++;
}

__noinline int tell_outer_calls(struct frames *frames, __u32 depth, __u32 number, __u64 added)
{
    for (__u32 i = 0; frames && i < MOST_FRAMES && i < depth; i++) {
        struct frame *frame = frame_at(frames, i);

        if (frame->number == number)
            frame->added += added;
    }
    return 0;
}

/* Ends the call at that depth, and drops any within it. */
INLINE void close_frame(struct thread *thread, struct frames *frames, __u32 depth, enum kind kind,
                        __u64 now)
{
    const struct frame *frame = frame_at(frames, depth - 1);
    __u64 subject = SUBJECT(kind, frame->number), elapsed = now - frame->entered_at;
    struct tally *tally = tally_of(subject, FACET_TOTAL, 0);

    thread->depth = depth - 1;
    if (tally) {
        add(&tally->nanoseconds, elapsed - frame->added);
        add(&tally->timed, 1);
        /* Under recursion, the outermost call's covers all. */
        if (settings.times && !depth_of_number(frames, depth - 1, frame->number))
            add(&tally->probe_time, thread->probe_time - swap_probe_time(depth - 1, 0));
    }
    tell_outer_calls(frames, thread->depth, frame->number, elapsed - frame->added);
    measure(subject, MEASURE_TIME, elapsed);
}
