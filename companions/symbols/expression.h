/* The DWARF expressions that CFI uses for PLT entries, signal frames and realigned stacks. */
#pragma once

#include "symbols/machine.h"

#include <elfutils/libdw.h>
#include <string.h>

/* The frame that is being unwound. */
struct sym_state {
    const struct sym_memory *memory;
    struct sym_registers registers;
    uint64_t cfa;
    bool was_unreadable; /* a read of memory failed */
};

static inline bool sym_state_register(const struct sym_state *state, uint64_t number,
                                      uint64_t *value)
{
    if (number >= SYM_REGISTER_COUNT || !(state->registers.known & SYM_BIT(number)))
        return false;
    *value = state->registers.value[number];
    return true;
}

static inline bool sym_state_load(struct sym_state *state, uint64_t address, uint64_t *value)
{
    const struct sym_memory *memory = state->memory;
    uint64_t offset = address - memory->stack_address;

    if (offset < memory->stack_size && memory->stack_size - offset >= sizeof *value) {
        memcpy(value, (const char *)memory->stack + offset, sizeof *value);
        return true;
    }
    if (memory->read && memory->read(memory->context, address, value, sizeof *value))
        return true;
    state->was_unreadable = true;
    return false;
}

bool sym_evaluate(struct sym_state *state, const Dwarf_Op *ops, size_t count, uint64_t *result);
