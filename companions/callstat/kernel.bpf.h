/* The little that we need of the kernel's types and of each architecture. libbpf finds the offsets.
 */
#pragma once

#include <asm/ptrace.h>
#include <asm/unistd.h>
#include <linux/bpf.h>
#include <linux/errno.h>
#include <stdbool.h>
#include <stddef.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "callstat/shared.h"

#define INLINE static inline __attribute__((always_inline))

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct pt_regs___kernel {
    unsigned long orig_ax; /* x86-64 */
    int syscallno;         /* arm64 */
    __u64 orig_x0;
};

struct thread_info {
    unsigned long flags;
    __u32 status;
};

struct thread_struct {
    unsigned long fsbase;
    struct {
        unsigned long tp_value;
    } uw;
};

struct ns_common {
    unsigned inum;
};

struct pid_namespace {
    struct ns_common ns;
};

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned level;
    struct upid numbers[1];
};

struct super_block {
    __u32 s_dev;
};

struct timespec64 {
    __u64 tv_sec, tv_nsec;
};

struct inode___timespec {
    struct timespec64 i_ctime;
};

struct inode___private {
    struct timespec64 __i_ctime; /* NOLINT(bugprone-reserved-identifier) */
};

struct inode {
    __u64 i_size, i_ctime_sec;
    __u32 i_ctime_nsec;
    unsigned long i_ino;
    struct super_block *i_sb;
};

struct file {
    struct inode *f_inode;
};

struct fdtable {
    struct file **fd;
};

struct files_struct {
    struct fdtable *fdt;
};

struct mm_struct {
    unsigned long start_stack, start_code, end_code;
};

struct linux_binprm {
    struct file *file;
    int argc;
    const char *filename, *fdpath;
};

struct signal_struct {
    struct {
        int counter;
    } live;
    unsigned flags;
};

struct task_struct {
    struct thread_info thread_info;
    unsigned flags;
    unsigned long jobctl;
    struct signal_struct *signal;
    int pid, tgid;
    struct task_struct *group_leader;
    struct pid *thread_pid;
    struct mm_struct *mm;
    struct files_struct *files;
    struct thread_struct thread;
};

#pragma clang attribute pop

/* These are the same for i386 and for 32-bit Arm. */
enum {
    EXIT_32 = 1,
    SIGRETURN_32 = 119,
    MMAP2_32 = 192
};

#ifdef __TARGET_ARCH_x86

typedef struct pt_regs user_registers;

enum {
    EXIT_GROUP_32 = 252,
    TS_COMPAT = 2,
    USER32_CS = 0x23,
    FIRST_PHASE = PHASE_NEWBORN, /* a new task passes the tracepoint on its way out of fork */
};

INLINE bool is_32_bit_call(struct task_struct *task)
{
    return task->thread_info.status & TS_COMPAT;
}

INLINE int syscall_number(const user_registers *registers)
{
    return (int)((const struct pt_regs___kernel *)registers)->orig_ax;
}

INLINE __u64 first_argument(const user_registers *registers)
{
    return registers->rdi;
}

INLINE __u64 thread_pointer(struct task_struct *task)
{
    return task->thread.fsbase;
}

/* Its low half, at a function's first instruction or at a return. */
INLINE __u32 return_address(const user_registers *registers)
{
    __u32 address;

    bpf_probe_read_user(&address, sizeof address, (void *)registers->rsp);
    return address;
}

#define SET_ARGUMENTS(type, a, b, c, d, e, f) \
    do {                                      \
        arguments[0] = (type)registers->a;    \
        arguments[1] = (type)registers->b;    \
        arguments[2] = (type)registers->c;    \
        arguments[3] = (type)registers->d;    \
        arguments[4] = (type)registers->e;    \
        arguments[5] = (type)registers->f;    \
    } while (0)

/* Volatile, or the compiler would merge the branches into loads that the verifier refuses. */
INLINE void syscall_arguments(const volatile user_registers *registers, bool is_32_bit,
                              __u64 *arguments)
{
    if (is_32_bit)
        SET_ARGUMENTS(__u32, rbx, rcx, rdx, rsi, rdi, rbp);
    else
        SET_ARGUMENTS(__u64, rdi, rsi, rdx, r10, r8, r9);
}

INLINE void function_arguments(const volatile user_registers *registers, bool is_go,
                               __u64 *arguments)
{
    __u32 words[ARGUMENT_COUNT];

    SET_ARGUMENTS(__u64, rdi, rsi, rdx, rcx, r8, r9);
    if ((__u16)registers->cs == USER32_CS) {
        bpf_probe_read_user(words, sizeof words, (void *)(registers->rsp + sizeof *words));
        for (int i = 0; i < ARGUMENT_COUNT; i++)
            arguments[i] = words[i];
    } else if (is_go) {
        SET_ARGUMENTS(__u64, rax, rbx, rcx, rdi, rsi, r8);
    }
}

#else

typedef struct user_pt_regs user_registers;

enum {
    EXIT_GROUP_32 = 248,
    TIF_32BIT = 22,
    FIRST_PHASE = PHASE_COUNTING
};

INLINE bool is_32_bit_call(struct task_struct *task)
{
    return task->thread_info.flags >> TIF_32BIT & 1;
}

INLINE int syscall_number(const user_registers *registers)
{
    return ((const struct pt_regs___kernel *)registers)->syscallno;
}

/* Of a system call that has returned, and put its result in that register. */
INLINE __u64 first_argument(const user_registers *registers)
{
    return ((const struct pt_regs___kernel *)registers)->orig_x0;
}

INLINE __u64 thread_pointer(struct task_struct *task)
{
    return task->thread.uw.tp_value;
}

INLINE __u32 return_address(const user_registers *registers)
{
    return (__u32)registers->regs[30];
}

INLINE void syscall_arguments(const volatile user_registers *registers, bool is_32_bit,
                              __u64 *arguments)
{
#pragma unroll
    for (int i = 0; i < ARGUMENT_COUNT; i++)
        arguments[i] = registers->regs[i] & (is_32_bit ? ~0U : ~0ULL);
}

INLINE void function_arguments(const volatile user_registers *registers, bool is_go,
                               __u64 *arguments)
{
    (void)is_go;
    syscall_arguments(registers, false, arguments);
}

#endif
