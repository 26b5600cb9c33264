/* Walks a stack by applying one rule for each frame. */
#include "symbols/expression.h"
#include "symbols/rule.h"
#include "symbols/space.h"

#include <sys/mman.h>

/* No frame is this large, so a frame pointer further up the stack is only some other value. */
#define LARGEST_FRAME (UINT64_C(1) << 20)

static bool follow(struct sym_state *state, const struct sym_recipe *recipe, uint64_t *value)
{
    uint64_t address;

    switch (recipe->kind) {
    case SYM_IN_REGISTER:
        if (!sym_state_register(state, recipe->base, value))
            return false;
        *value += recipe->offset;
        return true;
    case SYM_EXPRESSION:
        return sym_evaluate(state, recipe->ops, recipe->op_count, value);
    case SYM_SAVED_AT_EXPRESSION:
        if (!sym_evaluate(state, recipe->ops, recipe->op_count, &address))
            return false;
        break;
    default:
        address = state->cfa + recipe->offset;
    }
    if (sym_state_load(state, address, value))
        return true;
    /* In an epilogue, CFI still points at slots that were popped, and that a sample lacks. */
    return recipe->target != SYM_PC && address < state->registers.value[SYM_SP] &&
           sym_state_register(state, recipe->target, value);
}

/* Makes the state its caller's, once its cfa is known. */
static bool restore_registers(struct sym_state *state, const struct sym_rule *rule)
{
    uint64_t values[SYM_REGISTER_COUNT], restored = 0, lost = 0;
    struct sym_registers *registers = &state->registers;

    for (size_t i = 0; i < rule->count; i++) {
        unsigned target = rule->recipes[i].target;
        if (follow(state, &rule->recipes[i], &values[target]))
            restored |= SYM_BIT(target);
        else
            lost |= SYM_BIT(target);
    }
    if (lost & (SYM_BIT(SYM_PC) | SYM_BIT(SYM_SP)))
        return false;
    registers->known = (registers->known & SYM_CALLEE_SAVED & ~lost) | restored | SYM_BIT(SYM_SP);
    registers->value[SYM_SP] = state->cfa;
    for (size_t i = 0; i < rule->count; i++) {
        unsigned target = rule->recipes[i].target;
        if (restored & SYM_BIT(target))
            registers->value[target] = values[target];
    }
    registers->value[SYM_PC] &= SYM_CODE_ADDRESS_BITS;
    return true;
}

/*
 * arm64 keeps the saved frame pointer anywhere in a frame, so following it does not give the
 * caller's stack pointer. The caller's own rule says how far its frame pointer is from its top.
 */
static bool cfa_from_frame_pointer(struct sym_state *state, const struct sym_rule *rule)
{
    for (const struct sym_recipe *recipe = rule->recipes; recipe < rule->recipes + rule->count;
         recipe++)
        if (recipe->target == SYM_FP && recipe->kind == SYM_SAVED_AT_CFA && !rule->is_signal &&
            sym_state_register(state, SYM_FP, &state->cfa)) {
            state->cfa -= recipe->offset;
            return true;
        }
    return false;
}

static bool is_code(const struct sym_region *region)
{
    return region && (region->mapping.protection & PROT_EXEC);
}

static bool has_frame_pointer(const struct sym_state *state)
{
    uint64_t pointer;

    return sym_state_register(state, SYM_FP, &pointer) && pointer % sizeof pointer == 0 &&
           pointer - state->registers.value[SYM_SP] < LARGEST_FRAME;
}

/* NULL if no rule applies. */
static const struct sym_rule *choose_rule(struct sym_space *space, const struct sym_state *state,
                                          uint64_t address, bool was_interrupted)
{
    struct sym_region *region = sym_region_at(space, address);
    const struct sym_rule *rule = NULL;

    if (region && sym_region_place(space, region))
        rule = sym_rule_at(region->object, address - region->bias);
    if (rule)
        return rule;
    /* A call through a bad pointer faults before anything else has changed. */
    if (was_interrupted && !is_code(region))
        return &sym_entry_rule;
    if (has_frame_pointer(state))
        return &sym_frame_pointer_rule;
    return was_interrupted ? &sym_entry_rule : NULL;
}

/* The stack pointer must rise, so that a corrupt stack cannot make the unwinder loop. */
static bool has_advanced(const struct sym_frame *frame, const struct sym_registers *caller)
{
    if (frame->is_signal)
        return true;
    if (caller->value[SYM_SP] == frame->sp)
        return frame->lookup == frame->pc && caller->value[SYM_PC] != frame->pc;
    return caller->value[SYM_SP] > frame->sp;
}

size_t sym_unwind(struct sym_space *space, const struct sym_registers *registers,
                  const struct sym_memory *memory, struct sym_frame *frames, size_t capacity,
                  enum sym_stack_end *end)
{
    struct sym_state state = {memory, *registers};
    const uint64_t *value = state.registers.value;
    const struct sym_rule *previous = NULL;
    size_t count = 0;

    *end = SYM_STACK_LOST;
    if (!(registers->known & SYM_BIT(SYM_PC)))
        return 0;
    while (count < capacity) {
        bool was_interrupted = !previous || previous->is_signal;
        struct sym_frame *frame = &frames[count++];

        *frame = (struct sym_frame){value[SYM_PC], value[SYM_SP], value[SYM_PC] - !was_interrupted,
                                    .is_guess = previous && previous->is_guess};
        const struct sym_rule *rule = choose_rule(space, &state, frame->lookup, was_interrupted);
        if (!rule)
            return count;
        if (rule->is_outermost) {
            *end = SYM_STACK_COMPLETE;
            return count;
        }
        frame->is_signal = rule->is_signal;
        if (rule->is_signal)
            frame->lookup = frame->pc;

        state.was_unreadable = false;
        bool has_cfa = (SYM_HAS_LINK_REGISTER && previous == &sym_frame_pointer_rule &&
                        cfa_from_frame_pointer(&state, rule)) ||
                       follow(&state, &rule->cfa, &state.cfa);
        if (!has_cfa || !restore_registers(&state, rule)) {
            *end = state.was_unreadable ? SYM_STACK_CUT : SYM_STACK_LOST;
            return count;
        }
        /* Some runtimes end a stack with a return address of zero. */
        if (!value[SYM_PC] && !rule->is_signal) {
            *end = rule->is_guess ? SYM_STACK_LOST : SYM_STACK_COMPLETE;
            return count;
        }
        if (!has_advanced(frame, &state.registers) ||
            (rule->is_guess && !is_code(sym_region_at(space, value[SYM_PC] - 1))))
            return count;
        previous = rule;
    }
    *end = SYM_STACK_TOO_DEEP;
    return count;
}
