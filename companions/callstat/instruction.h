/* As much of a machine instruction as it takes to follow the flow of control. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    LONGEST_INSTRUCTION = 15
};

enum effect {
    FALLS_THROUGH,
    CALLS,
    BRANCHES, /* to its target, or else falls through */
    JUMPS,
    RETURNS,
    ENDS, /* it jumps through a pointer, or traps */
};

struct instruction {
    enum effect effect;
    uint64_t target; /* of a branch or jump */
    uint64_t data;   /* an address that it takes as data, relative to its own; or 0 */
    size_t length;
    bool is_locked;       /* old code jumps past the prefix while it has only one thread */
    bool refuses_probe;   /* the kernel will not step over it, or does so wrongly */
    bool keeps_arguments; /* set only if it refuses: it writes no general register */
};

/* False if the bytes do not begin with one. */
bool decode_instruction(const unsigned char *bytes, size_t size, uint64_t address, bool is_32_bit,
                        struct instruction *instruction);
