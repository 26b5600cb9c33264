/* Intel's precise sampling, with the adaptive records of format 4. Memory details read as zero. */
#include <string.h>

#include "model.h"

#define BUFFER_OVERFLOW BIT(62)

enum {
    WITH_MEMORY = 1, /* in PEBS_DATA_CFG */
    WITH_REGISTERS = 2,
    WITH_VECTORS = 4,

    BASIC_WORDS = 4,
    MEMORY_WORDS = 4,
    GENERAL_REGISTERS = 16,
    REGISTER_WORDS = 2 + GENERAL_REGISTERS,
    VECTOR_WORDS = 32,
    SIZE_SHIFT = 48,
    GENERAL_RESETS = 8,
};

struct debug_store {
    uint64_t branch_trace[4];
    uint64_t base, index, end, threshold;
    uint64_t resets[GENERAL_RESETS + FIXED_LIMIT];
};

/* Returns its size. */
static size_t fill_record(const struct cpu *cpu, int bit, uint64_t *record)
{
    uint64_t groups = cpu->pebs_groups & (WITH_MEMORY | WITH_REGISTERS | WITH_VECTORS);
    size_t words = BASIC_WORDS + (groups & WITH_MEMORY ? MEMORY_WORDS : 0);

    if (groups & WITH_REGISTERS) {
        record[words] = cpu->registers->flags;
        record[words + 1] = cpu->registers->ip;
        memcpy(&record[words + 2], cpu->registers, GENERAL_REGISTERS * sizeof *record);
        words += REGISTER_WORDS;
    }
    words += groups & WITH_VECTORS ? VECTOR_WORDS : 0;
    record[0] = groups | words * sizeof *record << SIZE_SHIFT;
    record[1] = cpu->registers->ip;
    record[2] = BIT(bit);
    record[3] = (uint64_t)cpu->time;
    return words * sizeof *record;
}

uint64_t take_precise_sample(struct cpu *cpu, int bit)
{
    uint64_t record[BASIC_WORDS + MEMORY_WORDS + REGISTER_WORDS + VECTOR_WORDS] = {0};
    size_t size = fill_record(cpu, bit, record);
    struct debug_store store;

    if (cpu_memory_rw_debug(cpu->vcpu, cpu->debug_store, &store, sizeof store, false))
        return 0;
    if (store.index + size <= store.end) {
        cpu_memory_rw_debug(cpu->vcpu, store.index, record, size, true);
        store.index += size;
        cpu_memory_rw_debug(cpu->vcpu, cpu->debug_store + offsetof(struct debug_store, index),
                            &store.index, sizeof store.index, true);
    }
    if (store.index >= store.threshold && !(cpu->global_status & BUFFER_OVERFLOW)) {
        cpu->global_status |= BUFFER_OVERFLOW;
        cpu->has_new_overflow = true;
    }
    return store.resets[bit < FIRST_FIXED_BIT ? bit : GENERAL_RESETS + bit - FIRST_FIXED_BIT] &
           COUNTER_MASK;
}
