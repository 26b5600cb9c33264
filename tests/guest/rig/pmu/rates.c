/* Counts per second of running time. ../rates.bash gives tests the same figures: change both. */
#include "rigpmu.h"

/* The largest prime below 2^16: nearly every event and umask pair keeps a rate of its own. */
#define SPREAD 65521
#define STEP 1000

struct known_rate {
    u64 config, rate;
};

/* Events that formulas combine get plausible, round rates. */
static const struct known_rate uncore_rates[] = {
    /* Skylake-SP reads and writes */
    {0x0304, 3000000},
    {0x0c04, 1000000},
    /* Ice Lake-SP reads and writes, then the same traffic on the free-running counters */
    {0x0f04, 4000000},
    {0x3004, 1500000},
    {0x20ff, 4000000},
    {0x21ff, 1500000},
    /* Client reads and writes, then the free-running writes and total */
    {0x0022, 4000000},
    {0x0023, 1500000},
    {0x30ff, 1500000},
    {0x10ff, 5500000},
    /* From Sapphire Rapids on: reads, then writes, of each sub-channel */
    {0xcf05, 5000000},
    {0xcf06, 6000000},
    {0xf005, 2000000},
    {0xf006, 2500000},
    {},
};

/* Any other encoding gets a multiple of STEP, so that a wrong bit shows as a wrong count. */
static u64 rate_of(u64 config, u64 config1)
{
    const struct known_rate *known;

    for (known = uncore_rates; known->rate && !config1; known++) {
        if (known->config == config)
            return known->rate;
    }
    return STEP * (1 + (config % SPREAD + 3 * (config1 % SPREAD)) % SPREAD);
}

u64 rig_uncore_rate(const struct perf_event_attr *attr, int box, int socket)
{
    return rate_of(attr->config, attr->config1) * (1 + box + 10 * socket);
}
