/*
 * Which threads are counted, and their counts.
 *
 * A thread is counted if it has task storage. The command gives that to the first one through a
 * pidfd, so no process id has to mean the same to both sides, and the kernel frees it at exit.
 */
#pragma once

#include "callstat/kernel.bpf.h"

#define MAP(name, map_type, key_type, value_type, size, flags) \
    struct {                                                   \
        __uint(type, BPF_MAP_TYPE_##map_type);                 \
        __type(key, key_type);                                 \
        __type(value, value_type);                             \
        __uint(max_entries, size);                             \
        __uint(map_flags, flags);                              \
    } name SEC(".maps")

enum {
    SIZED_AT_LOAD = 1,
    DEEPEST_NAMESPACE = 32,
    SLOT_COUNT = 512
};

const volatile struct settings settings SEC(".rodata.settings") = {0};

MAP(threads, TASK_STORAGE, int, struct thread, 0, BPF_F_NO_PREALLOC);

/* A probe cannot wait for the allocator, which now and then fails once with memory to spare. */
INLINE void *storage_of(void *map, struct task_struct *task)
{
    void *storage = NULL;

    for (int tries = 0; !storage && tries < 8; tries++)
        storage = bpf_task_storage_get(map, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
    return storage;
}
MAP(syscalls, PERCPU_ARRAY, __u32, struct tally, 2 * DIRECT_NUMBERS, 0);
MAP(tallies, HASH, struct tally_key, struct tally, SIZED_AT_LOAD, 0);
MAP(losses, ARRAY, __u32, __u64, LOSS_COUNT, 0);

INLINE void add(__u64 *sum, __u64 amount)
{
    __sync_fetch_and_add(sum, amount);
}

INLINE void lose(__u32 loss)
{
    __u64 *count = bpf_map_lookup_elem(&losses, &loss);

    if (count)
        add(count, 1);
}

INLINE struct thread *adopt(struct task_struct *task)
{
    struct thread *thread = storage_of(&threads, task);

    if (!thread)
        lose(LOSS_THREAD);
    return thread;
}

/* NULL unless it is counted. Threads that were there before us join at their first call. */
INLINE struct thread *thread_of(struct task_struct *task)
{
    struct thread *thread = bpf_task_storage_get(&threads, task, 0, 0);

    if (thread || !settings.running_pid)
        return thread;

    struct task_struct *leader = task->group_leader;
    return leader && bpf_task_storage_get(&threads, leader, 0, 0) ? adopt(task) : NULL;
}

/*
 * Finding task storage is a fifth of the cost of a system call's count. So where no arguments
 * need keeping, a counted thread takes the slot for its id, if that is free, until exec or exit.
 */
struct slot {
    __u64 tid, entered_at;
    __u64 rest_of_cache_line[6];
};

MAP(thread_slots, ARRAY, __u32, struct slot, SLOT_COUNT, 0);

/* It may be free, or another's. */
INLINE struct slot *slot_for(__u32 tid)
{
    if (settings.traces || settings.takes_stacks || settings.histogram)
        return NULL;
    return bpf_map_lookup_elem(&thread_slots, &(__u32){tid % SLOT_COUNT});
}

/* Returns when its present call began, or 0. */
INLINE __u64 release_slot(__u32 tid)
{
    struct slot *slot = slot_for(tid);

    if (!slot || slot->tid != tid)
        return 0;

    __u64 entered_at = slot->entered_at;
    slot->entered_at = 0;
    __sync_lock_test_and_set(&slot->tid, 0);
    return entered_at;
}

/* Global, so that the verifier goes through its loop only once. */
__noinline int id_in_our_namespace(__u64 address)
{
    struct pid *pid = (struct pid *)address;
    unsigned deepest = BPF_CORE_READ(pid, level);

    for (unsigned level = 0; level <= DEEPEST_NAMESPACE && level <= deepest; level++) {
        struct upid *id = (void *)pid->numbers + (size_t)level * bpf_core_type_size(struct upid);

        if (BPF_CORE_READ(id, ns, ns.inum) == settings.pid_namespace)
            return BPF_CORE_READ(id, nr);
    }
    return 0;
}

INLINE void identify(struct thread *thread, struct task_struct *task)
{
    if (thread->pid)
        return;

    /* Read this way they are scalars: the verifier lets no kernel pointer be passed to a global
     * function. */
    thread->tid = id_in_our_namespace((__u64)BPF_CORE_READ(task, thread_pid));
    thread->pid = id_in_our_namespace((__u64)BPF_CORE_READ(task, group_leader, thread_pid));
}

/* CPUs share these, and a probe's program can be preempted, so add to them atomically. */
INLINE struct tally *tally_of(__u64 subject, enum facet facet, int value)
{
    struct tally_key key = {subject, facet, value};
    struct tally *tally = bpf_map_lookup_elem(&tallies, &key);

    if (tally)
        return tally;
    bpf_map_update_elem(&tallies, &key, &(struct tally){0}, BPF_NOEXIST);
    tally = bpf_map_lookup_elem(&tallies, &key);
    if (!tally)
        lose(LOSS_TABLE);
    return tally;
}

INLINE void count(__u64 subject, enum facet facet, int value)
{
    struct tally *tally = tally_of(subject, facet, value);

    if (tally)
        add(&tally->calls, 1);
}

__noinline int bucket_of(__s64 value)
{
    int bucket = 1;

    if (value <= 0)
        return value ? -1 : 0;
    for (int shift = 32; shift; shift /= 2) {
        if (value >> shift) {
            value >>= shift;
            bucket += shift;
        }
    }
    return bucket;
}

INLINE void measure(__u64 subject, enum measure what, __u64 value)
{
    if (settings.histogram == what)
        count(subject, FACET_BUCKET, bucket_of((__s64)value));
}

INLINE void measure_arguments(__u64 subject, const __u64 *arguments)
{
#pragma unroll
    for (int i = 0; i < ARGUMENT_COUNT; i++)
        measure(subject, MEASURE_ARGUMENT + i, arguments[i]);
}
