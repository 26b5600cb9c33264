/* Counts per second. ../rates.bash gives tests the same figures: change both. */
#include "model.h"

#define MILLION 1000000ULL

enum {
    INTEL_CYCLES = 0x3c,
    AMD_CYCLES = 0x76,
    /* The largest prime below 2^16: nearly every event and umask pair keeps a rate of its own. */
    SPREAD = 65521,
    CORE_STEP = 4000,
    ATOM_STEP = 2000,
    UNCORE_STEP = 1000,
    PACKAGE_WATTS = 50,
    MEMORY_WATTS = 10,
};

/* Events that formulas combine get plausible, round rates. */
static const struct choice core_rates[] = {
    {0x003c, 2000 * MILLION},   /* cycles */
    {0x20003c, 2000 * MILLION}, /* of either thread */
    {0x00c0, 4000 * MILLION},   /* instructions */
    {0x4f2e, 80 * MILLION},     /* cache references */
    {0x412e, 20 * MILLION},     /* cache misses */
    {0x00c4, 800 * MILLION},    /* branches */
    {0x00c5, 16 * MILLION},     /* branch misses */
    {0x0300, 1000 * MILLION},   /* reference cycles */
    {0x013c, 1000 * MILLION},   /* the same on a general counter */
    {0x023c, 1000 * MILLION},   /* those with no other thread on the core */
    {0},
};

static const struct choice atom_rates[] = {
    {0x003c, 1000 * MILLION}, /* cycles */
    {0x00c0, 1000 * MILLION}, /* instructions */
    {0x4f2e, 40 * MILLION},   /* cache references */
    {0x412e, 8 * MILLION},    /* cache misses */
    {0x00c4, 200 * MILLION},  /* branches */
    {0x00c5, 10 * MILLION},   /* branch misses */
    {0x0300, 1000 * MILLION}, /* reference cycles */
    {0x013c, 1000 * MILLION}, /* the same on a general counter */
    {0},
};

static const struct choice amd_rates[] = {
    {0x0076, 2000 * MILLION}, /* cycles */
    {0x00c0, 4000 * MILLION}, /* instructions */
    {0xff60, 80 * MILLION},   /* cache references */
    {0x0964, 20 * MILLION},   /* cache misses */
    {0x00c2, 800 * MILLION},  /* branches */
    {0x00c3, 16 * MILLION},   /* branch misses */
    {0x00a9, 400 * MILLION},  /* front-end stalls */
    {0},
};

static const struct choice uncore_rates[] = {
    /* A memory controller's reads, writes and both */
    {0x010a, 7000000},
    {0x020a, 3500000},
    {0x000a, 10500000},
    /* The eight channels of the data fabric, up to Zen 3 */
    {0x000003807, 1000000},
    {0x000003847, 2000000},
    {0x000003887, 3000000},
    {0x0000038c7, 4000000},
    {0x100003807, 5000000},
    {0x100003847, 6000000},
    {0x100003887, 7000000},
    {0x1000038c7, 8000000},
    {0},
};

/* Any other encoding gets a multiple of step, so that a wrong bit shows as a wrong count. */
static uint64_t rate_of(const struct choice *known, uint64_t config, uint64_t config1,
                        uint64_t step)
{
    for (; known->rate && !config1; known++)
        if (known->config == config)
            return known->rate;
    return step * (1 + (config % SPREAD + 3 * (config1 % SPREAD)) % SPREAD);
}

static uint64_t plain_rate(const struct cpu *cpu, uint64_t config, uint64_t config1)
{
    if (cpu->core->is_atom)
        return rate_of(atom_rates, config, config1, ATOM_STEP);
    return rate_of(cpu->core->is_amd ? amd_rates : core_rates, config, config1, CORE_STEP);
}

static const struct choice *find_choice(const struct cpu *cpu, uint64_t config)
{
    for (int i = cpu->pose.choice_count - 1; i >= 0; i--)
        if (cpu->pose.choices[i].config == config)
            return &cpu->pose.choices[i];
    return NULL;
}

static uint64_t slot_rate(const struct cpu *cpu, const struct slot_event *event)
{
    uint64_t cycles = cpu->core->is_amd ? AMD_CYCLES : INTEL_CYCLES;
    const struct choice *choice = find_choice(cpu, cycles);
    uint64_t rate = choice ? choice->rate : plain_rate(cpu, cycles, 0);
    int percent = 0;

    for (int share = 0; share < SHARES; share++)
        percent += event->weights[share] * cpu->pose.split[share];
    return rate * (uint64_t)(cpu->core->width * percent) / (100 * (uint64_t)event->per);
}

uint64_t core_rate(const struct cpu *cpu, uint64_t config, uint64_t config1)
{
    const struct choice *choice = find_choice(cpu, config);

    if (choice)
        return choice->rate;
    if (config == CLOCK_EVENT)
        return BILLION;
    if (config == CAUSED_EVENT)
        return 0;
    for (const struct slot_event *event = cpu->core->slot_events; event->config; event++)
        if (event->config == config)
            return slot_rate(cpu, event);
    return plain_rate(cpu, config, config1);
}

uint64_t uncore_rate(uint64_t config, int box, int socket)
{
    return rate_of(uncore_rates, config, 0, UNCORE_STEP) * (uint64_t)(1 + box + 10 * socket);
}

uint32_t energy_used(const struct cpu *cpu, bool of_memory)
{
    int watts = (of_memory ? MEMORY_WATTS : PACKAGE_WATTS) * (1 + cpu->socket);

    return (uint32_t)(((unsigned __int128)(cpu->time * watts) << 16) / BILLION);
}
