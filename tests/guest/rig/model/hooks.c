/* Builds the machine that ../boot describes, and puts the model behind QEMU's instructions. */
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "calls.h"
#include "model.h"

#define CR4_USER_RDPMC BIT(8)

enum {
    GENERAL_PROTECTION = 13,
    RDPMC_SIZE = 2,
    RDPMC_HELPER_SIZE = 32, /* enough to hold its checks of CR4 and the privilege level */
};

struct machine machine;

static void (*qemu_cpuid)(struct registers *), (*qemu_rdmsr)(struct registers *);
static void (*qemu_wrmsr)(struct registers *), (*qemu_rdtsc)(struct registers *);
static void (*qemu_rdtscp)(struct registers *);
static void (*qemu_syscall)(struct registers *, int), (*qemu_sysret)(struct registers *, int);
static void (*qemu_iret)(struct registers *, int, int);

/* NULL until the CPU has run one of the instructions below. */
static struct cpu *find_cpu(const struct vcpu *vcpu)
{
    static struct cpu *last = machine.cpus;

    for (int i = 0; last->vcpu != vcpu; i++) {
        if (i == machine.cpu_count)
            return NULL;
        last = &machine.cpus[i];
    }
    return last;
}

static struct cpu *this_cpu(struct registers *registers)
{
    struct cpu *cpu = find_cpu(current_cpu);

    if (cpu)
        return cpu;
    for (cpu = machine.cpus; qemu_get_cpu((int)(cpu - machine.cpus)) != current_cpu;)
        cpu++;
    cpu->vcpu = current_cpu;
    cpu->registers = registers;
    start_clock(cpu);
    return cpu;
}

static void set_result(struct registers *registers, uint64_t value)
{
    registers->ax = (uint32_t)value;
    registers->dx = value >> 32;
}

static bool change_pose(struct cpu *cpu, const char *setting)
{
    if (!cpu->vcpu)
        return apply_setting(cpu, setting);
    update_clock(cpu);

    bool is_understood = apply_setting(cpu, setting);
    vendor_of(cpu)->program(cpu);
    deliver_overflows(cpu);
    return is_understood;
}

static bool change_every_pose(const char *setting)
{
    bool is_understood = true;

    for (int i = 0; i < machine.cpu_count; i++)
        is_understood &= change_pose(&machine.cpus[i], setting);
    return is_understood;
}

static bool answer_call(struct cpu *cpu, enum model_call call, uint64_t argument)
{
    char setting[MODEL_SETTING_SIZE + 1] = "";

    if (call == MODEL_CAUSE) {
        count_caused(cpu, argument);
        deliver_overflows(cpu);
        return true;
    }
    if (cpu_memory_rw_debug(cpu->vcpu, argument, setting, MODEL_SETTING_SIZE, false))
        return false;
    return call == MODEL_POSE_ALL ? change_every_pose(setting) : change_pose(cpu, setting);
}

static void on_cpuid(struct registers *registers)
{
    struct cpu *cpu = this_cpu(registers);
    uint32_t leaf = (uint32_t)registers->ax, subleaf = (uint32_t)registers->cx;

    if (leaf >= MODEL_POSE_ALL && leaf <= MODEL_CAUSE) {
        registers->ax = answer_call(cpu, leaf, registers->si) ? MODEL_DONE : 0;
        return;
    }
    qemu_cpuid(registers);

    struct cpuid id = {(uint32_t)registers->ax, (uint32_t)registers->bx, (uint32_t)registers->cx,
                       (uint32_t)registers->dx};
    vendor_of(cpu)->amend_cpuid(cpu, leaf, subleaf, &id);
    registers->ax = id.ax;
    registers->bx = id.bx;
    registers->cx = id.cx;
    registers->dx = id.dx;
}

static void on_rdmsr(struct registers *registers)
{
    struct cpu *cpu = this_cpu(registers);
    struct access access = {.msr = (uint32_t)registers->cx};

    if (vendor_of(cpu)->access_msr(cpu, &access))
        set_result(registers, access.value);
    else
        qemu_rdmsr(registers);
}

static void on_wrmsr(struct registers *registers)
{
    struct cpu *cpu = this_cpu(registers);
    struct access access = {(uint32_t)registers->cx, true,
                            registers->dx << 32 | (uint32_t)registers->ax};

    if (!vendor_of(cpu)->access_msr(cpu, &access)) {
        qemu_wrmsr(registers);
        return;
    }
    freeze_clock(cpu);
    vendor_of(cpu)->program(cpu);
    deliver_overflows(cpu);
}

/* QEMU's own always faults, so no translated code follows it. */
static void on_rdpmc(struct registers *registers)
{
    struct cpu *cpu = this_cpu(registers);
    uint64_t value;

    if (cpu->mode == USER)
        update_clock(cpu);
    if ((cpu->mode == USER && !(registers->cr[4] & CR4_USER_RDPMC)) ||
        !vendor_of(cpu)->read_pmc(cpu, (uint32_t)registers->cx, &value))
        raise_exception_err(registers, GENERAL_PROTECTION, 0);
    set_result(registers, value);
    registers->ip += RDPMC_SIZE;
    cpu_loop_exit(cpu->vcpu);
}

static void on_rdtsc(struct registers *registers)
{
    qemu_rdtsc(registers);
    set_result(registers, read_tsc(this_cpu(registers)));
}

static void on_rdtscp(struct registers *registers)
{
    qemu_rdtscp(registers);
    set_result(registers, read_tsc(this_cpu(registers)));
}

/* An overflow that is already due interrupts the program, which then makes its call again. */
static void on_syscall(struct registers *registers, int size)
{
    struct cpu *cpu = this_cpu(registers);

    if (leave_mode(cpu))
        cpu_loop_exit(cpu->vcpu);
    qemu_syscall(registers, size);
    follow_mode(cpu);
}

static void on_sysret(struct registers *registers, int width)
{
    struct cpu *cpu = this_cpu(registers);

    leave_mode(cpu);
    qemu_sysret(registers, width);
    follow_mode(cpu);
}

static void on_iret(struct registers *registers, int width, int next)
{
    struct cpu *cpu = this_cpu(registers);

    leave_mode(cpu);
    qemu_iret(registers, width, next);
    end_interrupt(cpu);
}

static void on_exception(struct vcpu *vcpu)
{
    struct cpu *cpu = find_cpu(vcpu);

    if (cpu && cpu->mode == USER)
        leave_mode(cpu);
    x86_cpu_do_interrupt(vcpu);
    if (cpu)
        follow_mode(cpu);
}

/* An overflow that is already due goes first, so that its sample is of the interrupted code. */
static bool on_interrupt(struct vcpu *vcpu, int requests)
{
    struct cpu *cpu = find_cpu(vcpu);

    if (!cpu)
        return x86_cpu_exec_interrupt(vcpu, requests);
    if (cpu->mode == USER ? leave_mode(cpu) : catch_up(cpu))
        requests |= CPU_INTERRUPT_NMI;

    bool is_taken = x86_cpu_exec_interrupt(vcpu, requests);
    if (is_taken && requests & CPU_INTERRUPT_NMI)
        cpu->is_nmi_pending = false;
    follow_mode(cpu);
    return is_taken;
}

static char *setting_from_boot(const char *name)
{
    const char *value = getenv(name);
    char *copy = value ? strdup(value) : NULL;

    if (!copy)
        errx(1, "the model needs %s", name);
    return copy;
}

static int number_from_boot(const char *name)
{
    char *text = setting_from_boot(name);
    long number = strtol(text, NULL, 10);

    free(text);
    if (number < 1 || number > CPU_LIMIT)
        errx(1, "the model needs %s between 1 and %d", name, CPU_LIMIT);
    return (int)number;
}

/* On a hybrid CPU, the second half of the CPUs are of the second kind. */
static void build_machine(void)
{
    char *cores = setting_from_boot("RIG_CORES"), *poses = setting_from_boot("RIG_POSE");
    char *rest = cores;
    const struct core *first = find_core(strsep(&rest, ","));
    const struct core *second = rest ? find_core(rest) : first;
    int sockets = number_from_boot("RIG_SOCKETS");

    machine.cpu_count = number_from_boot("RIG_CPUS");
    machine.is_hybrid = first != second;
    for (int i = 0; i < machine.cpu_count; i++) {
        machine.cpus[i].core = 2 * i < machine.cpu_count ? first : second;
        machine.cpus[i].socket = i * sockets / machine.cpu_count;
    }
    change_every_pose("default");
    for (char *setting = strtok_r(poses, ", ", &rest); setting;
         setting = strtok_r(NULL, ", ", &rest))
        if (!change_every_pose(setting))
            errx(1, "the model does not understand the pose '%s'", setting);
    free(cores);
    free(poses);
}

/* QEMU's RDPMC tests two fields, so its code shows whether they are where we take them to be. */
static void check_layout(void)
{
    const uint32_t offsets[] = {offsetof(struct registers, hidden_flags),
                                offsetof(struct registers, cr[4]) + 1};

    for (size_t i = 0; i < LENGTH(offsets); i++)
        if (!memmem(find_helper("rdpmc"), RDPMC_HELPER_SIZE, &offsets[i], sizeof offsets[i]))
            errx(1, "this QEMU lays out its registers otherwise; the model is made for QEMU 7.2");
}

__attribute__((constructor)) static void start(void)
{
    build_machine();
    check_layout();
    qemu_cpuid = replace(find_helper("cpuid"), on_cpuid);
    qemu_rdmsr = replace(find_helper("rdmsr"), on_rdmsr);
    qemu_wrmsr = replace(find_helper("wrmsr"), on_wrmsr);
    qemu_rdtsc = replace(find_helper("rdtsc"), on_rdtsc);
    qemu_rdtscp = replace(find_helper("rdtscp"), on_rdtscp);
    qemu_syscall = replace(find_helper("syscall"), on_syscall);
    qemu_sysret = replace(find_helper("sysret"), on_sysret);
    qemu_iret = replace(find_helper("iret_protected"), on_iret);
    replace(find_helper("rdpmc"), on_rdpmc);
    replace(x86_cpu_do_interrupt, on_exception);
    replace(x86_cpu_exec_interrupt, on_interrupt);
}
