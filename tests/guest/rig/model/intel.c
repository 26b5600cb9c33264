/* Intel's architectural performance monitoring, versions 2 to 6, and RAPL. */
#include "model.h"

enum {
    MSR_PMC0 = 0xc1,
    MSR_EVENT_SELECT0 = 0x186,
    MSR_MISC_ENABLE = 0x1a0,
    MSR_OFFCORE_RESPONSE0 = 0x1a6,
    MSR_OFFCORE_RESPONSE1 = 0x1a7,
    MSR_FIXED_COUNTER0 = 0x309,
    MSR_PERF_METRICS = 0x329,
    MSR_PERF_CAPABILITIES = 0x345,
    MSR_FIXED_CONTROL = 0x38d,
    MSR_GLOBAL_STATUS = 0x38e,
    MSR_GLOBAL_CONTROL = 0x38f,
    MSR_GLOBAL_STATUS_RESET = 0x390,
    MSR_PEBS_ENABLE = 0x3f1,
    MSR_PEBS_DATA_CFG = 0x3f2,
    MSR_LOAD_LATENCY = 0x3f6,
    MSR_FRONT_END = 0x3f7,
    MSR_FULL_WIDTH_PMC0 = 0x4c1,
    MSR_DEBUG_STORE = 0x600,
    MSR_RAPL_UNITS = 0x606,
    MSR_PACKAGE_ENERGY = 0x611,
    MSR_DRAM_ENERGY = 0x619,
    MSR_V6_COUNTER0 = 0x1900, /* each is followed by its event select */
    MSR_V6_FIXED_COUNTER0 = 0x1980,
    V6_STEP = 4,
};

enum {
    LEAF_HIGHEST = 0,
    LEAF_FEATURES = 1,
    LEAF_MORE_FEATURES = 7,
    LEAF_PERFMON = 0xa,
    LEAF_LAST_OF_QEMU = 0xd,
    LEAF_CORE_TYPE = 0x1a,
    LEAF_PERFMON_EXTENDED = 0x23,

    HAS_PERF_CAPABILITIES = 1 << 15, /* leaf 1, ECX */
    HAS_64_BIT_STORE = 1 << 2,       /* leaf 1, ECX */
    HAS_DEBUG_STORE = 1 << 21,       /* leaf 1, EDX */
    IS_HYBRID = 1 << 15,             /* leaf 7, EDX */
    HAS_PERFMON_EXTENDED = 1 << 8,   /* leaf 7.1, EAX */
    HAS_COUNTER_SUBLEAF = 1 << 1,    /* leaf 0x23, EAX */
    HAS_UMASK2_AND_EQ = 3,           /* leaf 0x23, EBX */
    TYPE_ATOM = 0x20 << 24,
    TYPE_CORE = 0x40 << 24,
    ARCHITECTURAL_EVENTS = 8,
};

enum {
    FAST_STRINGS = 1, /* in MISC_ENABLE */
    NO_BRANCH_TRACE = 1 << 11,

    HAS_ADAPTIVE_PEBS = 1 << 6 | 4 << 8 | 1 << 14, /* as a trap, in format 4, with the baseline */
    CAN_WRITE_FULL_WIDTH = 1 << 13,
    HAS_PERF_METRICS = 1 << 15,
    RDPMC_METRICS = 1 << 29,
    RDPMC_FIXED = 1 << 30,
    WHOLE = 0xff, /* in a field of PERF_METRICS */

    FIXED_KERNEL = 1,
    FIXED_USER = 2,
    FIXED_INTERRUPT = 8,
    FIXED_CONTROL_BITS = 4,
};

#define SELECT_ADAPTIVE BIT(34)

/* The encodings that Linux gives to the fixed counters' events. */
static const uint64_t fixed_events[FIXED_LIMIT] = {0xc0, 0x3c, 0x300, 0x400, 0x73, 0x19c, 0x2c2};

/* Leaf 0xA of a hybrid CPU has what its kinds of core have in common. */
static void describe_perfmon(struct cpuid *id)
{
    const struct core *first = machine.cpus[0].core;
    const struct core *last = machine.cpus[machine.cpu_count - 1].core;
    uint32_t fixed = first->fixed & last->fixed;

    *id = (struct cpuid){
        .ax = (uint32_t)(ARCHITECTURAL_EVENTS << 24 | COUNTER_WIDTH << 16 | last->general << 8 |
                         last->version),
        .cx = last->version >= 5 ? fixed : 0,
        .dx = (uint32_t)(COUNTER_WIDTH << 5 | __builtin_ctz(~fixed)),
    };
}

static void amend_cpuid(const struct cpu *cpu, uint32_t leaf, uint32_t subleaf, struct cpuid *id)
{
    const struct core *core = cpu->core;
    bool is_extended = core->version >= 6;

    if (leaf > LEAF_LAST_OF_QEMU && leaf <= LEAF_PERFMON_EXTENDED)
        *id = (struct cpuid){0};
    if (leaf == LEAF_HIGHEST && machine.is_hybrid)
        id->ax = is_extended ? LEAF_PERFMON_EXTENDED : LEAF_CORE_TYPE;
    if (leaf == LEAF_FEATURES && !core->is_virtual)
        id->cx |= HAS_PERF_CAPABILITIES;
    if (leaf == LEAF_FEATURES && core->has_pebs) {
        id->cx |= HAS_64_BIT_STORE;
        id->dx |= HAS_DEBUG_STORE;
    }
    if (leaf == LEAF_MORE_FEATURES && subleaf == 0) {
        id->ax |= is_extended;
        id->dx |= machine.is_hybrid ? IS_HYBRID : 0;
    }
    if (leaf == LEAF_MORE_FEATURES && subleaf == 1 && is_extended)
        id->ax |= HAS_PERFMON_EXTENDED;
    if (leaf == LEAF_PERFMON)
        describe_perfmon(id);
    if (leaf == LEAF_CORE_TYPE && machine.is_hybrid)
        id->ax = core->is_atom ? TYPE_ATOM : TYPE_CORE;
    if (leaf == LEAF_PERFMON_EXTENDED && is_extended && subleaf == 0)
        *id = (struct cpuid){.ax = 1 | HAS_COUNTER_SUBLEAF, .bx = HAS_UMASK2_AND_EQ};
    if (leaf == LEAF_PERFMON_EXTENDED && is_extended && subleaf == 1)
        *id = (struct cpuid){.ax = (uint32_t)BIT(core->general) - 1, .bx = core->fixed};
}

/* Each field is a share of the slots since the register was written. The first four make a whole.
 */
static uint64_t read_metrics(const struct cpu *cpu)
{
    const double *slots = cpu->metric_slots;
    double all = slots[RETIRING] + slots[BAD_SPECULATION] + slots[FRONT_END] + slots[BACK_END];
    double sum = 0;
    uint64_t value = 0, given = 0;

    for (int share = 0; all > 0 && share < cpu->core->metrics; share++) {
        uint64_t field = (uint64_t)(WHOLE * slots[share] / all);

        if (share < LEVEL_1_SHARES) {
            sum += slots[share];
            field = (uint64_t)(WHOLE * sum / all + 0.501) - given;
            given += field;
        }
        value |= field << 8 * share;
    }
    return value;
}

static bool access_metrics(struct cpu *cpu, struct access *access)
{
    double slots = (double)cpu->counters[GENERAL_LIMIT + SLOTS_COUNTER].value;

    for (int share = 0; access->is_write && share < SHARES; share++)
        cpu->metric_slots[share] = slots * (double)(access->value >> 8 * share & WHOLE) / WHOLE;
    access->value = read_metrics(cpu);
    return true;
}

/* The counter that a register belongs to, in a row of them from `first` on; or NULL. */
static struct counter *general_at(struct cpu *cpu, uint32_t msr, uint32_t first, uint32_t step)
{
    uint32_t index = (msr - first) / step;

    return (msr - first) % step == 0 && index < (uint32_t)cpu->core->general ? &cpu->counters[index]
                                                                             : NULL;
}

static struct counter *fixed_at(struct cpu *cpu, uint32_t msr, uint32_t first, uint32_t step)
{
    uint32_t index = (msr - first) / step;

    return (msr - first) % step == 0 && index < FIXED_LIMIT && cpu->core->fixed & BIT(index)
               ? &cpu->counters[GENERAL_LIMIT + index]
               : NULL;
}

static bool access_counters(struct cpu *cpu, struct access *access)
{
    uint32_t msr = access->msr;
    struct counter *counter;

    if ((counter = general_at(cpu, msr, MSR_PMC0, 1))) {
        access->value = (uint64_t)(int32_t)access->value;
        return access_counter(access, counter);
    }
    if ((counter = general_at(cpu, msr, MSR_EVENT_SELECT0, 1)) ||
        (counter = general_at(cpu, msr, MSR_V6_COUNTER0 + 1, V6_STEP)))
        return access_register(access, &counter->select);
    if ((counter = general_at(cpu, msr, MSR_FULL_WIDTH_PMC0, 1)) ||
        (counter = general_at(cpu, msr, MSR_V6_COUNTER0, V6_STEP)) ||
        (counter = fixed_at(cpu, msr, MSR_FIXED_COUNTER0, 1)) ||
        (counter = fixed_at(cpu, msr, MSR_V6_FIXED_COUNTER0, V6_STEP)))
        return access_counter(access, counter);
    return false;
}

static bool give(struct access *access, uint64_t value)
{
    access->value = value;
    return true;
}

static bool access_msr(struct cpu *cpu, struct access *access)
{
    const struct core *core = cpu->core;

    switch (access->msr) {
    case MSR_GLOBAL_CONTROL:
        return access_register(access, &cpu->global_control);
    case MSR_GLOBAL_STATUS:
        return give(access, cpu->global_status);
    case MSR_GLOBAL_STATUS_RESET:
        cpu->global_status &= ~access->value;
        return true;
    case MSR_FIXED_CONTROL:
        return access_register(access, &cpu->fixed_control);
    case MSR_PERF_METRICS:
        return core->metrics && access_metrics(cpu, access);
    case MSR_PERF_CAPABILITIES:
        return give(access, CAN_WRITE_FULL_WIDTH | (core->metrics ? HAS_PERF_METRICS : 0) |
                                (core->has_pebs ? HAS_ADAPTIVE_PEBS : 0));
    case MSR_MISC_ENABLE:
        return give(access, FAST_STRINGS | NO_BRANCH_TRACE);
    case MSR_DEBUG_STORE:
        return access_register(access, &cpu->debug_store);
    case MSR_PEBS_ENABLE:
        return access_register(access, &cpu->pebs_enabled);
    case MSR_PEBS_DATA_CFG:
        return access_register(access, &cpu->pebs_groups);
    case MSR_OFFCORE_RESPONSE0:
    case MSR_OFFCORE_RESPONSE1:
        return access_register(access, &cpu->offcore[access->msr - MSR_OFFCORE_RESPONSE0]);
    case MSR_LOAD_LATENCY:
        return access_register(access, &cpu->load_latency);
    case MSR_FRONT_END:
        return access_register(access, &cpu->front_end);
    case MSR_RAPL_UNITS:
        return give(access, RAPL_UNITS);
    case MSR_PACKAGE_ENERGY:
    case MSR_DRAM_ENERGY:
        return !core->is_virtual && give(access, energy_used(cpu, access->msr == MSR_DRAM_ENERGY));
    default:
        return access_counters(cpu, access);
    }
}

static bool read_pmc(struct cpu *cpu, uint32_t index, uint64_t *value)
{
    struct counter *counter =
        index & RDPMC_FIXED ? fixed_at(cpu, index, RDPMC_FIXED, 1) : general_at(cpu, index, 0, 1);

    *value = counter ? counter->value : read_metrics(cpu);
    /* Real time does not stand still, and the driver saves no top-down state without a slot. */
    if (counter == &cpu->counters[GENERAL_LIMIT + SLOTS_COUNTER] && !*value &&
        cpu->fixed_control >> FIXED_CONTROL_BITS * SLOTS_COUNTER & FIXED_KERNEL)
        *value = 1;
    return counter || (index == RDPMC_METRICS && cpu->core->metrics);
}

/* What perf calls config1: the register that an event takes the rest of its encoding from. */
static uint64_t extra_register(const struct cpu *cpu, uint64_t select)
{
    switch (select & 0xffff) {
    case 0x01b7:
    case 0x012a:
        return cpu->offcore[0];
    case 0x01bb:
    case 0x02b7:
    case 0x012b:
        return cpu->offcore[1];
    case 0x01cd:
        return cpu->load_latency;
    case 0x01c6:
    case 0x03c6:
        return cpu->front_end;
    default:
        return 0;
    }
}

static void program(struct cpu *cpu)
{
    for (int i = 0; i < GENERAL_LIMIT; i++) {
        uint64_t select = cpu->global_control & BIT(i) ? cpu->counters[i].select : 0;

        program_counter(cpu, &cpu->counters[i], select & ~SELECT_ADAPTIVE,
                        extra_register(cpu, select));
    }
    for (int i = 0; i < FIXED_LIMIT; i++) {
        uint64_t control = cpu->fixed_control >> FIXED_CONTROL_BITS * i;
        uint64_t select = fixed_events[i] | (control & FIXED_KERNEL ? SELECT_KERNEL : 0) |
                          (control & FIXED_USER ? SELECT_USER : 0) |
                          (control & FIXED_INTERRUPT ? SELECT_INTERRUPT : 0);

        if (cpu->global_control & BIT(FIRST_FIXED_BIT + i) && cpu->core->fixed & BIT(i))
            select |= SELECT_ENABLE;
        program_counter(cpu, &cpu->counters[GENERAL_LIMIT + i], select, 0);
    }
}

const struct vendor intel = {amend_cpuid, access_msr, read_pmc, program};
