/* The kinds of core that ../machines names. */
#include <err.h>
#include <string.h>

#include "model.h"

#define ONLY(share) {[share] = 1}, 1
#define ALL_SLOTS {1, 1, 1, 1}, 1
#define NEVER {0}, 1

/* Half of bad speculation is wasted operations, and half is cycles of recovery. */
static const struct slot_event skylake_events[] = {
    {0x02c2, ONLY(RETIRING)},
    {0x019c, ONLY(FRONT_END)},
    {0x010e, {[RETIRING] = 2, [BAD_SPECULATION] = 1}, 2}, /* UOPS_ISSUED.ANY */
    {0x010d, {[BAD_SPECULATION] = 1}, 8},                 /* INT_MISC.RECOVERY_CYCLES */
    {0x20010d, {[BAD_SPECULATION] = 1}, 8},               /* of either thread */
    {0x100010d, {[BAD_SPECULATION] = 1}, 8},              /* the same two as Linux encodes them */
    {0x120010d, {[BAD_SPECULATION] = 1}, 8},
    {0x100030d, {[BAD_SPECULATION] = 1}, 8}, /* and on Broadwell */
    {0x120030d, {[BAD_SPECULATION] = 1}, 8},
    {0x400019c, {[FETCH_LATENCY] = 1}, 4}, /* cycles with nothing delivered */
    {0},
};

static const struct slot_event cove_events[] = {
    {0x0400, ALL_SLOTS},
    {0x01a4, ALL_SLOTS},
    {0x02c2, ONLY(RETIRING)},
    {0x04a4, ONLY(BAD_SPECULATION)},
    {0x019c, ONLY(FRONT_END)},
    {0x02a4, ONLY(BACK_END)},
    {0x08a4, ONLY(MISPREDICTS)},
    {0x10a4, ONLY(MEMORY_BOUND)},
    {0x010e, {[RETIRING] = 1, [BAD_SPECULATION] = 1}, 1}, /* UOPS_ISSUED.ANY */
    {0x01ae, {[RETIRING] = 1, [BAD_SPECULATION] = 1}, 1}, /* the same from Golden Cove on */
    /* Intel's formulas correct PERF_METRICS by dropped operations and by clears. */
    {0x100d, NEVER},
    {0x10ad, NEVER},
    {0x104010d, NEVER},
    {0},
};

static const struct slot_event mont_events[] = {
    {0x00c2, ONLY(RETIRING)},  {0x0072, ONLY(RETIRING)}, {0x0073, ONLY(BAD_SPECULATION)},
    {0x0071, ONLY(FRONT_END)}, {0x0074, ONLY(BACK_END)}, {0},
};

static const struct slot_event skymont_events[] = {
    {0x02c2, ONLY(RETIRING)},
    {0x0073, ONLY(BAD_SPECULATION)},
    {0x019c, ONLY(FRONT_END)},
    {0x02a4, ONLY(BACK_END)},
    {0},
};

static const struct slot_event zen4_events[] = {
    {0x00c1, ONLY(RETIRING)},
    {0x07aa, {[RETIRING] = 1, [BAD_SPECULATION] = 1}, 1}, /* operations dispatched */
    {0x1000001a0, ONLY(FRONT_END)},
    {0x100001ea0, ONLY(BACK_END)},
    {0x1000060a0, NEVER}, /* slots that the other thread took */
    {0},
};

static const struct slot_event no_events[] = {{0}};

static const struct core cores[] = {
    {"broadwell", .version = 3, .general = 4, .fixed = 0x7, .width = 4, skylake_events},
    {"skylake", .version = 4, .general = 4, .fixed = 0x7, .width = 4, skylake_events},
    {"sunny-cove", .version = 5, .general = 8, .fixed = 0xf, .metrics = 4, .has_pebs = true,
     .width = 5, cove_events},
    {"sunny-cove-vm", .version = 2, .general = 4, .fixed = 0x7, .is_virtual = true, .width = 5,
     cove_events},
    {"golden-cove", .version = 5, .general = 8, .fixed = 0xf, .metrics = 8, .has_pebs = true,
     .width = 6, cove_events},
    {"lion-cove", .version = 6, .general = 10, .fixed = 0xf, .metrics = 8, .width = 8, cove_events},
    {"gracemont", .is_atom = true, .version = 5, .general = 6, .fixed = 0x7, .has_pebs = true,
     .width = 5, mont_events},
    {"crestmont", .is_atom = true, .version = 5, .general = 8, .fixed = 0x7, .has_pebs = true,
     .width = 6, mont_events},
    {"skymont", .is_atom = true, .version = 6, .general = 8, .fixed = 0x77, .width = 8,
     skymont_events},
    {"zen3", .is_amd = true, .version = 1, .general = 6, .width = 6, no_events},
    {"zen4", .is_amd = true, .version = 2, .general = 6, .width = 6, zen4_events},
    {"zen5", .is_amd = true, .version = 2, .general = 6, .width = 8, zen4_events},
};

const struct core *find_core(const char *name)
{
    for (size_t i = 0; i < LENGTH(cores); i++)
        if (!strcmp(cores[i].name, name))
            return &cores[i];
    errx(1, "the model has no core '%s'", name);
}
