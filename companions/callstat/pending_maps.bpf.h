/*
 * Reports a thread that has mapped new code, and delays it until a holder has paused it.
 *
 * A BPF program cannot sleep, and a stop signal would reach the parent and every other thread. So
 * the thread spins here, for the microseconds that a holder on another CPU needs to seize it.
 */
#pragma once

#include "callstat/state.bpf.h"

enum {
    MOST_PENDING_MAPS = 1024,
    MOST_KNOWN_FILES = 4096,
    JOBCTL_TRAP_STOP = 1 << 19
};

struct {
    __uint(type, BPF_MAP_TYPE_QUEUE);
    __type(value, struct pending_map);
    __uint(max_entries, MOST_PENDING_MAPS);
} pending_maps SEC(".maps");

/* Each wakes one holder. */
struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, SIZED_AT_LOAD);
} first_bell SEC(".maps"), second_bell SEC(".maps");

MAP(holding, ARRAY, __u32, __u32, HOLDING_COUNT, 0);
/* The version of each file that has been examined. */
MAP(known_files, HASH, struct file_id, __u64, MOST_KNOWN_FILES, 0);

INLINE __u32 holding_value(__u32 key)
{
    const __u32 *value = bpf_map_lookup_elem(&holding, &key);

    return value ? *value : 0;
}

__noinline int is_answered(__u32 tid, __u64 deadline)
{
    return bpf_get_current_task_btf()->jobctl & JOBCTL_TRAP_STOP ||
           holding_value(HOLDING_REFUSED) == tid || bpf_ktime_get_ns() > deadline;
}

/* Nested and global, so that the verifier goes through 80 turns and not their product. */
#define REPEAT(name, step)                         \
    __noinline int name(__u32 tid, __u64 deadline) \
    {                                              \
        for (int i = 0; i < 16; i++)               \
            if (step(tid, deadline))               \
                return true;                       \
        return false;                              \
    }
REPEAT(spin_1, is_answered)
REPEAT(spin_2, spin_1)
REPEAT(spin_3, spin_2)
REPEAT(spin_4, spin_3)
REPEAT(spin_5, spin_4)

INLINE void announce(struct thread *thread, struct pending_map *map, bool must_wait)
{
    struct task_struct *task = bpf_get_current_task_btf();
    __u64 nothing = 0;

    identify(thread, task);
    map->pid = thread->pid;
    map->tid = thread->tid;
    map->pc = PT_REGS_IP((const user_registers *)bpf_task_pt_regs(task));
    if (must_wait && thread->tid)
        map->deadline = bpf_ktime_get_ns() + holding_value(HOLDING_TIMEOUT);
    if (holding_value(HOLDING_REFUSED) == thread->tid)
        bpf_map_update_elem(&holding, &(__u32){HOLDING_REFUSED}, &(__u32){0}, BPF_ANY);
    if (bpf_map_push_elem(&pending_maps, map, 0) != 0) {
        lose(LOSS_FILE);
        return;
    }
    bpf_ringbuf_output(&first_bell, &nothing, sizeof nothing, BPF_RB_FORCE_WAKEUP);
    bpf_ringbuf_output(&second_bell, &nothing, sizeof nothing, BPF_RB_FORCE_WAKEUP);
    spin_5(map->tid, map->deadline);
}

/* It changes whenever the content may have. */
INLINE __u64 version_of(struct inode *inode)
{
    struct inode___timespec *old = (void *)inode;
    struct inode___private *newer = (void *)inode;
    __u64 changed;

    if (bpf_core_field_exists(inode->i_ctime_sec))
        changed = BPF_CORE_READ(inode, i_ctime_sec) << 32 ^ BPF_CORE_READ(inode, i_ctime_nsec);
    else if (bpf_core_field_exists(old->i_ctime))
        changed = BPF_CORE_READ(old, i_ctime.tv_sec) << 32 ^ BPF_CORE_READ(old, i_ctime.tv_nsec);
    else
        changed =
            BPF_CORE_READ(newer, __i_ctime.tv_sec) << 32 ^ BPF_CORE_READ(newer, __i_ctime.tv_nsec);
    return changed + BPF_CORE_READ(inode, i_size);
}

/* A process that we did not start waits only where old probes could corrupt its new code. */
INLINE void announce_file(struct thread *thread, enum pending_map_cause cause, struct file *file,
                          bool may_matter)
{
    struct inode *inode = BPF_CORE_READ(file, f_inode);
    struct pending_map map = {{BPF_CORE_READ(inode, i_sb, s_dev), BPF_CORE_READ(inode, i_ino)},
                              .version = version_of(inode),
                              .cause = cause};
    const __u64 *known = bpf_map_lookup_elem(&known_files, &map.file);
    bool has_changed = known && *known != map.version;

    /* Stacks need each process's addresses, but a probe serves all that map the file. */
    if (has_changed || cause != PENDING_MAP_OF_FILE || settings.takes_stacks ||
        (!known && may_matter))
        announce(thread, &map, has_changed || !settings.running_pid);
}
