/* How a generic event is asked of one kind of core. */
#include "event/encode.h"

#include "base/parse.h"

#include <linux/perf_event.h>

#define HARDWARE(id) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id
#define CACHE_READ(cache, result) \
    PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_RESULT_##result << 16

/* Turns a generic event into the architected one that Arm's driver takes it for. */
static bool find_arm_code(struct ctr_machine *machine, const struct ctr_pmu *core, uint32_t type,
                          uint64_t *config)
{
    static const struct {
        uint32_t type;
        uint64_t generic;
        const char *alias;
    } twins[] = {
        {HARDWARE(CPU_CYCLES), "cpu_cycles"},
        {HARDWARE(INSTRUCTIONS), "inst_retired"},
        {HARDWARE(CACHE_REFERENCES), "l1d_cache"},
        {HARDWARE(CACHE_MISSES), "l1d_cache_refill"},
        {HARDWARE(BRANCH_INSTRUCTIONS), "br_retired"},
        {HARDWARE(BRANCH_INSTRUCTIONS), "pc_write_retired"},
        {HARDWARE(BRANCH_MISSES), "br_mis_pred"},
        {HARDWARE(BUS_CYCLES), "bus_cycles"},
        {HARDWARE(STALLED_CYCLES_FRONTEND), "stall_frontend"},
        {HARDWARE(STALLED_CYCLES_BACKEND), "stall_backend"},
        {CACHE_READ(L1D, ACCESS), "l1d_cache"},
        {CACHE_READ(L1D, MISS), "l1d_cache_refill"},
        {CACHE_READ(L1I, ACCESS), "l1i_cache"},
        {CACHE_READ(L1I, MISS), "l1i_cache_refill"},
        {CACHE_READ(DTLB, ACCESS), "l1d_tlb"},
        {CACHE_READ(DTLB, MISS), "l1d_tlb_refill"},
        {CACHE_READ(ITLB, ACCESS), "l1i_tlb"},
        {CACHE_READ(ITLB, MISS), "l1i_tlb_refill"},
        {CACHE_READ(LL, ACCESS), "ll_cache_rd"},
        {CACHE_READ(LL, MISS), "ll_cache_miss_rd"},
        {CACHE_READ(BPU, ACCESS), "br_pred"},
        {CACHE_READ(BPU, MISS), "br_mis_pred"},
    };
    struct ctr_alias alias;

    for (size_t i = 0; i < CTR_LENGTH(twins); i++) {
        if (twins[i].type != type || twins[i].generic != *config ||
            !ctr_pmu_alias(machine, core, twins[i].alias, &alias))
            continue;
        const char *code = ctr_after(alias.fields, "event=");
        return code && ctr_parse_count(code, 0, config);
    }
    return false;
}

struct ctr_encoding ctr_generic_encoding(struct ctr_machine *machine, const struct ctr_pmu *core,
                                         uint32_t type, uint64_t config)
{
    /* Without its PMU's type, a generic event counts on one kind of core only. Arm's driver
     * refused that type until Linux 6.6, and has always taken its own codes. */
    bool needs_type = type != PERF_TYPE_SOFTWARE && ctr_core_pmus(machine)->count > 1;
    /* Linux 6.1 takes branches for an event that many Arm cores lack. Their PMUs list CPUs. */
    bool may_be_mistaken = type == PERF_TYPE_HARDWARE &&
                           config == PERF_COUNT_HW_BRANCH_INSTRUCTIONS && core->cpus.count;

    if ((needs_type || may_be_mistaken) && find_arm_code(machine, core, type, &config))
        type = core->type;
    else if (needs_type)
        config |= (uint64_t)core->type << PERF_PMU_TYPE_SHIFT;
    return (struct ctr_encoding){.pmu = core, .type = type, .config = {config}, .weight = 1};
}

struct ctr_encoding ctr_timekeeper(struct ctr_machine *machine, const struct ctr_pmu *core)
{
    struct ctr_encoding encoding =
        ctr_generic_encoding(machine, core, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS);

    encoding.weight = 0;
    return encoding;
}
