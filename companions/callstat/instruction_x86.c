#include "callstat/instruction.h"

#ifdef __x86_64__

#include <Zydis/Zydis.h>
#include <string.h>

static enum effect effect_of(const ZydisDecodedInstruction *decoded)
{
    bool is_direct = decoded->raw.imm[0].is_relative;

    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_RET:
        return decoded->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ? ENDS : RETURNS;
    case ZYDIS_MNEMONIC_CALL:
        return CALLS;
    case ZYDIS_MNEMONIC_JMP:
        return is_direct ? JUMPS : ENDS;
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_UD2:
        return ENDS;
    default:
        return is_direct ? BRANCHES : FALLS_THROUGH;
    }
}

static bool refuses_probe(const ZydisDecodedInstruction *decoded)
{
    static const uint8_t refused[] = {0x26, 0x2e, 0x36, 0x3e, 0xf0}; /* four segments, and lock */

    for (size_t i = 0; i < decoded->raw.prefix_count; i++)
        if (memchr(refused, decoded->raw.prefixes[i].value, sizeof refused))
            return true;
    /* Many kernels go by the opcode's last byte alone, and take some vector ones for jumps. */
    return decoded->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY;
}

static bool keeps_general_registers(const ZydisDecoder *decoder, const ZydisDecoderContext *context,
                                    const ZydisDecodedInstruction *decoded)
{
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];

    if (ZYAN_FAILED(ZydisDecoderDecodeOperands(decoder, context, decoded, operands,
                                               decoded->operand_count)))
        return false;
    for (const ZydisDecodedOperand *operand = operands; operand < operands + decoded->operand_count;
         operand++) {
        if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
            !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            continue;

        ZydisRegisterClass class = ZydisRegisterGetClass(operand->reg.value);
        if (class >= ZYDIS_REGCLASS_GPR8 && class <= ZYDIS_REGCLASS_GPR64)
            return false;
    }
    return true;
}

bool decode_instruction(const unsigned char *bytes, size_t size, uint64_t address, bool is_32_bit,
                        struct instruction *instruction)
{
    ZydisDecoder decoder;
    ZydisDecoderContext context;
    ZydisDecodedInstruction decoded;

    ZydisDecoderInit(&decoder,
                     is_32_bit ? ZYDIS_MACHINE_MODE_LONG_COMPAT_32 : ZYDIS_MACHINE_MODE_LONG_64,
                     is_32_bit ? ZYDIS_STACK_WIDTH_32 : ZYDIS_STACK_WIDTH_64);
    if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, &context, bytes, size, &decoded)))
        return false;

    uint64_t next = address + decoded.length;
    bool has_relative_data =
        decoded.attributes & ZYDIS_ATTRIB_IS_RELATIVE && !decoded.raw.imm[0].is_relative;

    *instruction = (struct instruction){
        .effect = effect_of(&decoded),
        .target = next + decoded.raw.imm[0].value.u,
        .data = has_relative_data ? next + (uint64_t)decoded.raw.disp.value : 0,
        .length = decoded.length,
        .is_locked = *bytes == 0xf0,
        .refuses_probe = refuses_probe(&decoded),
    };
    instruction->keeps_arguments =
        instruction->refuses_probe && keeps_general_registers(&decoder, &context, &decoded);
    return true;
}

#endif
