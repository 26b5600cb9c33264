/* AMD's counters: of the core, the data fabric, the L3 cache and the memory controllers. And RAPL.
 */
#include "model.h"

/* In each row of counters, an event select comes before its count. */
#define MSR_CORE_COUNTERS 0xc0010200
#define MSR_L3_COUNTERS 0xc0010230
#define MSR_FABRIC_COUNTERS 0xc0010240
#define MSR_UMC_COUNTERS 0xc0010800
#define MSR_GLOBAL_STATUS 0xc0000300
#define MSR_GLOBAL_CONTROL 0xc0000301
#define MSR_GLOBAL_STATUS_CLEAR 0xc0000302
#define MSR_RAPL_UNITS 0xc0010299
#define MSR_PACKAGE_ENERGY 0xc001029b

#define LEAF_HIGHEST 0x80000000
#define LEAF_FEATURES 0x80000001
#define LEAF_POWER 0x80000007
#define LEAF_LAST_OF_QEMU 0x8000001e
#define LEAF_PERFMON 0x80000022

#define UMC_ENABLE BIT(31)
#define SELECT_GUEST_ONLY BIT(40)
#define SELECT_HOST_ONLY BIT(41)

enum {
    HAS_TOPOLOGY = 1 << 22, /* leaf 0x80000001, ECX */
    HAS_CORE_COUNTERS = 1 << 23,
    HAS_FABRIC_COUNTERS = 1 << 24,
    HAS_L3_COUNTERS = 1 << 28,
    HAS_RAPL = 1 << 14, /* leaf 0x80000007, EDX */

    FABRIC_COUNTERS_V1 = 4,
    UMCS = 2,
    /* RDPMC numbers the L3's counters between the fabric's first four and its others. */
    RDPMC_FABRIC = 6,
    RDPMC_L3 = RDPMC_FABRIC + FABRIC_COUNTERS_V1,
    RDPMC_MORE_FABRIC = RDPMC_L3 + L3_COUNTERS,
};

static bool has_v2(const struct cpu *cpu)
{
    return cpu->core->version >= 2;
}

static void amend_cpuid(const struct cpu *cpu, uint32_t leaf, uint32_t subleaf, struct cpuid *id)
{
    (void)subleaf;
    if (leaf > LEAF_LAST_OF_QEMU && leaf <= LEAF_PERFMON)
        *id = (struct cpuid){0};
    if (leaf == LEAF_HIGHEST && has_v2(cpu))
        id->ax = LEAF_PERFMON;
    if (leaf == LEAF_FEATURES)
        id->cx |= HAS_TOPOLOGY | HAS_CORE_COUNTERS | HAS_FABRIC_COUNTERS | HAS_L3_COUNTERS;
    if (leaf == LEAF_POWER)
        id->dx |= HAS_RAPL;
    if (leaf == LEAF_PERFMON && has_v2(cpu))
        *id = (struct cpuid){
            .ax = 1,
            .bx = (uint32_t)(cpu->core->general | FABRIC_LIMIT << 10 | UMC_COUNTERS << 16),
            .cx = BIT(UMCS) - 1,
        };
}

static void count_uncore(struct counter *counter, uint64_t enable, int box, int socket, int64_t ns)
{
    if (counter->select & enable)
        counter->value += gain(counter, uncore_rate(counter->select & ~enable, box, socket), ns);
    counter->value &= COUNTER_MASK;
}

/* A socket's counters keep the time of the CPU that uses them. */
static struct socket *update_socket(const struct cpu *cpu)
{
    struct socket *socket = &machine.sockets[cpu->socket];
    int64_t ns = cpu->time - socket->time;

    if (ns <= 0)
        return socket;
    socket->time = cpu->time;
    for (int i = 0; i < FABRIC_LIMIT; i++)
        count_uncore(&socket->fabric[i], SELECT_ENABLE, 0, cpu->socket, ns);
    for (int i = 0; i < L3_COUNTERS; i++)
        count_uncore(&socket->l3[i], SELECT_ENABLE, 0, cpu->socket, ns);
    for (int i = 0; i < UMC_COUNTERS; i++)
        count_uncore(&socket->umc[i], UMC_ENABLE, UMCS * cpu->socket + i / (UMC_COUNTERS / UMCS),
                     cpu->socket, ns);
    return socket;
}

static bool is_in_row(uint32_t msr, uint32_t first, int counters)
{
    return msr - first < 2 * (uint32_t)counters;
}

static bool access_row(struct access *access, uint32_t first, struct counter *row)
{
    struct counter *counter = &row[(access->msr - first) / 2];

    return access->msr % 2 ? access_counter(access, counter)
                           : access_register(access, &counter->select);
}

static bool access_msr(struct cpu *cpu, struct access *access)
{
    uint32_t msr = access->msr;

    if (is_in_row(msr, MSR_CORE_COUNTERS, cpu->core->general))
        return access_row(access, MSR_CORE_COUNTERS, cpu->counters);
    if (is_in_row(msr, MSR_L3_COUNTERS, L3_COUNTERS))
        return access_row(access, MSR_L3_COUNTERS, update_socket(cpu)->l3);
    if (is_in_row(msr, MSR_FABRIC_COUNTERS, has_v2(cpu) ? FABRIC_LIMIT : FABRIC_COUNTERS_V1))
        return access_row(access, MSR_FABRIC_COUNTERS, update_socket(cpu)->fabric);
    if (is_in_row(msr, MSR_UMC_COUNTERS, has_v2(cpu) ? UMC_COUNTERS : 0))
        return access_row(access, MSR_UMC_COUNTERS, update_socket(cpu)->umc);

    switch (msr) {
    case MSR_GLOBAL_CONTROL:
        return access_register(access, &cpu->global_control);
    case MSR_GLOBAL_STATUS:
        access->value = cpu->global_status;
        return true;
    case MSR_GLOBAL_STATUS_CLEAR:
        cpu->global_status &= ~access->value;
        return true;
    case MSR_RAPL_UNITS:
        access->value = RAPL_UNITS;
        return true;
    case MSR_PACKAGE_ENERGY:
        access->value = energy_used(cpu, false);
        return true;
    default:
        return false;
    }
}

static bool read_pmc(struct cpu *cpu, uint32_t index, uint64_t *value)
{
    if (index < RDPMC_FABRIC)
        *value = cpu->counters[index].value;
    else if (index < RDPMC_L3)
        *value = update_socket(cpu)->fabric[index - RDPMC_FABRIC].value;
    else if (index < RDPMC_MORE_FABRIC)
        *value = update_socket(cpu)->l3[index - RDPMC_L3].value;
    else if (has_v2(cpu) && index - RDPMC_FABRIC - L3_COUNTERS < FABRIC_LIMIT)
        *value = update_socket(cpu)->fabric[index - RDPMC_FABRIC - L3_COUNTERS].value;
    else
        return false;
    return true;
}

static void program(struct cpu *cpu)
{
    for (int i = 0; i < cpu->core->general; i++) {
        uint64_t select = cpu->counters[i].select;
        uint64_t where = select & (SELECT_GUEST_ONLY | SELECT_HOST_ONLY);

        if (where == SELECT_GUEST_ONLY || (has_v2(cpu) && !(cpu->global_control & BIT(i))))
            select = 0;
        program_counter(cpu, &cpu->counters[i], select & ~where, 0);
    }
}

const struct vendor amd = {amend_cpuid, access_msr, read_pmc, program};
