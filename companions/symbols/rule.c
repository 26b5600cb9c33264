#include "symbols/rule.h"

#include "symbols/machine.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_ENTRY_CODE = 96
};

static const struct sym_rule no_rule, outermost_rule = {.is_outermost = true};

const struct sym_rule sym_frame_pointer_rule = {
    .is_guess = true,
    .cfa = {SYM_IN_REGISTER, .base = SYM_FP, .offset = 16},
    .count = 2,
    .recipes = (const struct sym_recipe[]){{SYM_SAVED_AT_CFA, SYM_PC, .offset = (uint64_t)-8},
                                           {SYM_SAVED_AT_CFA, SYM_FP, .offset = (uint64_t)-16}},
};

const struct sym_rule sym_entry_rule = {
    .is_guess = true,
    .cfa = {SYM_IN_REGISTER, .base = SYM_SP, .offset = SYM_HAS_LINK_REGISTER ? 0 : 8},
    .count = 1,
    .recipes =
        &(const struct sym_recipe){SYM_HAS_LINK_REGISTER ? SYM_IN_REGISTER : SYM_SAVED_AT_CFA,
                                   SYM_PC, SYM_RETURN_COLUMN,
                                   .offset = SYM_HAS_LINK_REGISTER ? 0 : (uint64_t)-8},
};

static const struct sym_rule *keep_rule(struct ctr_pool *pool, const struct sym_rule *rule)
{
    size_t size = rule->count * sizeof *rule->recipes;
    struct sym_rule *kept = ctr_pool_reserve(pool, NULL, 1, sizeof *kept + size);

    *kept = *rule;
    kept->recipes = memcpy(kept + 1, rule->recipes, size);
    return kept;
}

static struct sym_recipe recipe_of(struct ctr_pool *pool, const Dwarf_Op *ops, size_t count,
                                   bool is_value)
{
    if (count == 1 && ops->number < SYM_REGISTER_COUNT &&
        (ops->atom == DW_OP_regx || (is_value && ops->atom == DW_OP_bregx)))
        return (struct sym_recipe){SYM_IN_REGISTER, .base = (uint8_t)ops->number,
                                   .offset = ops->atom == DW_OP_bregx ? ops->number2 : 0};
    if (!is_value && ops->atom == DW_OP_call_frame_cfa &&
        (count == 1 || (count == 2 && ops[1].atom == DW_OP_plus_uconst)))
        return (struct sym_recipe){SYM_SAVED_AT_CFA, .offset = count == 2 ? ops[1].number : 0};
    if (ops[count - 1].atom == DW_OP_stack_value) {
        is_value = true;
        count--;
    }
    return (struct sym_recipe){
        is_value ? SYM_EXPRESSION : SYM_SAVED_AT_EXPRESSION, .op_count = (uint16_t)count,
        .ops = memcpy(CTR_NEW(pool, Dwarf_Op, count), ops, count * sizeof *ops)};
}

static const struct sym_rule *rule_of_frame(struct ctr_pool *pool, Dwarf_Frame *frame)
{
    struct sym_recipe recipes[SYM_REGISTER_COUNT];
    struct sym_rule rule = {.recipes = recipes, .count = 1};
    int return_column = dwarf_frame_info(frame, NULL, NULL, &rule.is_signal);
    Dwarf_Op room[3], *ops;
    size_t count;

    if (return_column < 0 || return_column >= SYM_REGISTER_COUNT ||
        dwarf_frame_register(frame, return_column, room, &ops, &count) != 0)
        return NULL;
    if (!count && ops)
        return &outermost_rule;
    recipes[0] = count ? recipe_of(pool, ops, count, false)
                       : (struct sym_recipe){SYM_IN_REGISTER, .base = (uint8_t)return_column};
    recipes[0].target = SYM_PC;
    if (dwarf_frame_cfa(frame, &ops, &count) != 0 || !count)
        return NULL;
    rule.cfa = recipe_of(pool, ops, count, true);

    for (int number = 0; number < SYM_PC; number++) {
        bool matters = rule.is_signal || (SYM_CALLEE_SAVED & SYM_BIT(number)) || number == SYM_SP;
        if (!matters || dwarf_frame_register(frame, number, room, &ops, &count) != 0 || !count)
            continue;
        /* The default rule, SP = CFA, is not stored. */
        if (number == SYM_SP && count == 2 && ops[0].atom == DW_OP_call_frame_cfa &&
            ops[1].atom == DW_OP_stack_value)
            continue;
        recipes[rule.count] = recipe_of(pool, ops, count, false);
        recipes[rule.count++].target = (uint8_t)number;
    }
    return keep_rule(pool, &rule);
}

static const struct sym_rule *rule_from(struct sym_object *object, Dwarf_CFI *cfi, uint64_t address)
{
    Dwarf_Frame *frame;

    if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame) != 0)
        return NULL;

    const struct sym_rule *rule = rule_of_frame(&object->cache->pool, frame);
    free(frame);
    return rule;
}

/* Go, and C built without unwind tables, have only this. */
static Dwarf_CFI *debug_frame_of(struct sym_object *object)
{
    GElf_Shdr header;

    if (!sym_object_has_section(object, ".debug_frame") &&
        !sym_object_has_section(object, ".zdebug_frame") &&
        !sym_elf_section(sym_object_debug_elf(object), ".debug_frame", &header))
        return NULL;
    return dwarf_getcfi(sym_object_dwarf(object));
}

static bool is_sigreturn(struct sym_object *object, uint64_t address)
{
    const size_t size = sizeof SYM_SIGRETURN_CODE - 1;
    uint64_t offset;

    return sym_object_file_offset(object, address, &offset) && offset < object->image.size &&
           size <= object->image.size - offset &&
           memcmp(object->image.bytes + offset, SYM_SIGRETURN_CODE, size) == 0;
}

/* musl's signal trampoline has no CFI, and that of arm64's vDSO is absent or incomplete. */
static const struct sym_rule *trampoline_rule(struct sym_object *object, uint64_t address)
{
    struct sym_recipe recipes[SYM_REGISTER_COUNT];

    /* A return address is looked up one byte early. */
    if (!is_sigreturn(object, address) && !is_sigreturn(object, address + 1))
        return NULL;
    for (unsigned i = 0; i < SYM_REGISTER_COUNT; i++)
        recipes[i] =
            (struct sym_recipe){SYM_SAVED_AT_CFA, (uint8_t)i, .offset = sym_signal_frame_offset(i)};
    return keep_rule(&object->cache->pool,
                     &(struct sym_rule){.is_signal = true,
                                        .cfa = {SYM_IN_REGISTER, .base = SYM_SP},
                                        .count = SYM_REGISTER_COUNT,
                                        .recipes = recipes});
}

static const struct sym_rule *read_rule(struct sym_object *object, uint64_t address)
{
    Elf *elf = object->is_native ? sym_image_elf(&object->image) : NULL;

    if (!elf)
        return &no_rule;
    if (!object->has_eh_frame)
        object->eh_frame = dwarf_getcfi_elf(elf);
    object->has_eh_frame = true;

    const struct sym_rule *rule = SYM_HAS_LINK_REGISTER ? trampoline_rule(object, address) : NULL;
    if (rule || (rule = rule_from(object, object->eh_frame, address)) ||
        (rule = trampoline_rule(object, address)) ||
        (rule = rule_from(object, debug_frame_of(object), address)))
        return rule;
    if (sym_is_in_plt(elf, address))
        return &sym_entry_rule;
    /* The dynamic linker's entry point does not say that it is the outermost frame. */
    if (object->entry && address - object->entry < LONGEST_ENTRY_CODE)
        return &outermost_rule;
    return &no_rule;
}

const struct sym_rule *sym_rule_at(struct sym_object *object, uint64_t address)
{
    const struct sym_rule *rule = ctr_map_get(&object->rules, address);

    if (!rule) {
        rule = read_rule(object, address);
        ctr_map_put(&object->rules, address, rule);
    }
    return rule == &no_rule ? NULL : rule;
}
