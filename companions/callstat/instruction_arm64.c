#include "callstat/instruction.h"

#include <string.h>

#ifdef __aarch64__

bool decode_instruction(const unsigned char *bytes, size_t size, uint64_t address, bool is_32_bit,
                        struct instruction *instruction)
{
    /* An offset, in words, has so many bits from that one up. */
    static const struct {
        uint32_t mask, value;
        enum effect effect;
        unsigned bits, shift;
    } forms[] = {
        {0xffffffff, 0xd65f03c0, RETURNS},              /* ret */
        {0xfffffbff, 0xd65f0bff, RETURNS},              /* retaa, retab */
        {0xfc000000, 0x14000000, JUMPS, 26, 0},         /* b */
        {0xff000000, 0x54000000, BRANCHES, 19, 5},      /* b.cond */
        {0x7e000000, 0x34000000, BRANCHES, 19, 5},      /* cbz, cbnz */
        {0x7e000000, 0x36000000, BRANCHES, 14, 5},      /* tbz, tbnz */
        {0xfc000000, 0x94000000, CALLS},                /* bl */
        {0xfeff0000, 0xd63f0000, CALLS},                /* blr, with or without authentication */
        {0xfe000000, 0xd6000000, ENDS},                 /* any other branch to a register */
        {0xffe0001f, 0xd4200000, ENDS},                 /* brk */
        {0xffff0000, 0x00000000, ENDS},                 /* udf */
        {0x3b000000, 0x18000000, FALLS_THROUGH, 19, 5}, /* ldr of a literal */
    };
    uint32_t word;

    if (is_32_bit || size < sizeof word)
        return false;
    memcpy(&word, bytes, sizeof word);
    *instruction = (struct instruction){.length = sizeof word};
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        if ((word & forms[i].mask) != forms[i].value)
            continue;

        uint64_t range = UINT64_C(1) << forms[i].bits, sign = range / 2;
        uint64_t words = (((word >> forms[i].shift) % range) ^ sign) - sign;
        instruction->effect = forms[i].effect;
        instruction->target = address + words * sizeof word;
        instruction->data = forms[i].effect == FALLS_THROUGH ? instruction->target : 0;
        break;
    }
    return true;
}

#endif
