/*
 * Time, as each CPU sees it. A busy host can stop QEMU at any instruction, so a counter that ran by
 * the host's clock would disagree with the kernel's time_running. Three rules keep them equal:
 *
 * - The TSC and the counters share one clock, which moves only when the CPU reads the TSC or
 * changes mode. So a counter that the kernel reads just after the time has counted up to that time.
 * - The clock stands still while the kernel programs the counters with interrupts off.
 * - From an overflow until its handler returns, the clock only creeps, so a late
 *   alarm gives every sample that it owes.
 */
#include "model.h"

#define INTERRUPT_FLAG BIT(9)

enum {
    PRIVILEGE_MASK = 3,
    FROZEN_READ_LIMIT = 1000, /* a delay loop must end */
    LAG_LIMIT_NS = 200000000,
    HELD_STEP_NS = 2000,
    SHORTEST_ALARM_NS = 100000,
};

static int64_t now(void)
{
    return qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL);
}

static bool is_frozen(struct cpu *cpu)
{
    if (cpu->registers->flags & INTERRUPT_FLAG)
        cpu->frozen_reads = 0;
    return cpu->frozen_reads > 0;
}

/* Never at once: while a handler holds the clock back, the next overflow may be due already. */
static void set_alarm(struct cpu *cpu, int64_t due)
{
    if (due >= cpu->alarm_time)
        return;

    int64_t soonest = now() + SHORTEST_ALARM_NS;
    cpu->alarm_time = due;
    timer_mod(&cpu->alarm, due > soonest ? due : soonest);
}

static void raise_nmi(struct cpu *cpu)
{
    bool was_locked = qemu_mutex_iothread_locked();

    cpu->is_nmi_pending = true;
    if (!was_locked)
        qemu_mutex_lock_iothread_impl(__FILE__, __LINE__);
    cpu_interrupt(cpu->vcpu, CPU_INTERRUPT_NMI);
    if (!was_locked)
        qemu_mutex_unlock_iothread();
}

void deliver_overflows(struct cpu *cpu)
{
    if (cpu->has_new_overflow)
        raise_nmi(cpu);
    cpu->has_new_overflow = false;
    set_alarm(cpu, next_overflow(cpu));
}

static bool move_clock(struct cpu *cpu, int64_t time)
{
    if (time > cpu->time) {
        count_time(cpu, time - cpu->time);
        cpu->time = time;
    }

    bool has_overflowed = cpu->has_new_overflow;
    deliver_overflows(cpu);
    return has_overflowed;
}

/* Moves the clock from one overflow that is due to the next, until one of them raises an NMI. */
static bool pass_overflows(struct cpu *cpu, int64_t time)
{
    for (int64_t due; (due = next_overflow(cpu)) <= time;) {
        if (move_clock(cpu, time - due < LAG_LIMIT_NS ? due : time)) {
            cpu->is_held = true;
            return true;
        }
    }
    return false;
}

bool catch_up(struct cpu *cpu)
{
    return !is_frozen(cpu) && !cpu->is_held && pass_overflows(cpu, now());
}

bool update_clock(struct cpu *cpu)
{
    int64_t time = now();

    if (is_frozen(cpu))
        return false;
    if (cpu->is_held)
        return move_clock(cpu, time - cpu->time < HELD_STEP_NS ? time : cpu->time + HELD_STEP_NS);
    return pass_overflows(cpu, time) || move_clock(cpu, time);
}

/* The TSC runs at 1 GHz. */
uint64_t read_tsc(struct cpu *cpu)
{
    if (cpu->frozen_reads)
        cpu->frozen_reads--;
    update_clock(cpu);
    return (uint64_t)cpu->time;
}

void freeze_clock(struct cpu *cpu)
{
    cpu->frozen_reads = FROZEN_READ_LIMIT;
}

bool leave_mode(struct cpu *cpu)
{
    cpu->frozen_reads = 0;
    return update_clock(cpu);
}

void follow_mode(struct cpu *cpu)
{
    cpu->mode = cpu->registers->hidden_flags & PRIVILEGE_MASK ? USER : KERNEL;
    deliver_overflows(cpu);
}

void end_interrupt(struct cpu *cpu)
{
    cpu->is_held = cpu->is_nmi_pending;
    follow_mode(cpu);
    catch_up(cpu);
}

static void answer_alarm(struct vcpu *vcpu, void *data)
{
    struct cpu *cpu = data;

    (void)vcpu;
    cpu->alarm_time = INT64_MAX;
    catch_up(cpu);
    deliver_overflows(cpu);
}

/* This alone runs in QEMU's main thread. */
static void ring(void *data)
{
    struct cpu *cpu = data;

    async_run_on_cpu(cpu->vcpu, answer_alarm, cpu);
}

void start_clock(struct cpu *cpu)
{
    cpu->alarm_time = INT64_MAX;
    timer_init_full(&cpu->alarm, NULL, QEMU_CLOCK_VIRTUAL, 1, 0, ring, cpu);
}
