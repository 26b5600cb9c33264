/* What the model uses of QEMU 7.2, which exports its functions but installs no headers for them. */
#ifndef RIG_QEMU_H
#define RIG_QEMU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The start of CPUX86State. */
struct registers {
    uint64_t ax, cx, dx, bx, sp, bp, si, di, r8_to_r15[8];
    uint64_t ip, flags;
    uint64_t condition_codes[4];
    uint32_t hidden_flags; /* the lowest two bits are the privilege level */
    uint8_t segments[0xf4];
    uint64_t cr[5];
};

struct vcpu; /* CPUState */

struct qemu_timer {
    uint64_t room[16];
};

enum {
    QEMU_CLOCK_VIRTUAL = 1,
    CPU_INTERRUPT_NMI = 0x200,
};

extern __thread struct vcpu *current_cpu;

struct vcpu *qemu_get_cpu(int index);
int64_t qemu_clock_get_ns(int clock);
void timer_init_full(struct qemu_timer *timer, void *group, int clock, int scale, int attributes,
                     void (*expired)(void *), void *data);
void timer_mod(struct qemu_timer *timer, int64_t time);
void async_run_on_cpu(struct vcpu *vcpu, void (*work)(struct vcpu *, void *), void *data);
bool qemu_mutex_iothread_locked(void);
void qemu_mutex_lock_iothread_impl(const char *file, int line);
void qemu_mutex_unlock_iothread(void);
void cpu_interrupt(struct vcpu *vcpu, int mask);
int cpu_memory_rw_debug(struct vcpu *vcpu, uint64_t address, void *data, size_t size, bool write);
_Noreturn void cpu_loop_exit(struct vcpu *vcpu);
_Noreturn void raise_exception_err(struct registers *registers, int vector, int code);
void x86_cpu_do_interrupt(struct vcpu *vcpu);
bool x86_cpu_exec_interrupt(struct vcpu *vcpu, int requests);

/* patch.c */

/* The function that translated code calls for an instruction. */
void *find_helper(const char *name);
/* Wherever QEMU takes the function's address, it gets the replacement's. Returns the function. */
void *replace(void *function, void *replacement);

#endif
