/*
 * How to get from a frame to its caller's. libdw runs a function's whole CFI program to answer
 * for one address, so each answer is kept, in a form that takes a few loads to apply.
 */
#pragma once

#include "symbols/object.h"

struct sym_recipe {
    enum {
        SYM_SAVED_AT_CFA, /* in memory, at the frame address plus offset */
        SYM_IN_REGISTER,  /* base's value plus offset */
        SYM_SAVED_AT_EXPRESSION,
        SYM_EXPRESSION,
    } kind;
    uint8_t target, base;
    uint16_t op_count;
    union {
        uint64_t offset;
        const Dwarf_Op *ops;
    };
};

struct sym_rule {
    bool is_outermost, is_signal, is_guess;
    struct sym_recipe cfa; /* the canonical frame address: the caller's stack pointer */
    size_t count;
    const struct sym_recipe *recipes; /* the caller's SYM_PC, and each register that was saved */
};

/* For a linked address; NULL where the object has no CFI. */
const struct sym_rule *sym_rule_at(struct sym_object *object, uint64_t address);

/* For code without CFI: with a frame pointer, and at a function's first instruction. */
extern const struct sym_rule sym_frame_pointer_rule, sym_entry_rule;
