/*
 * Names for PLT entries, which have no symbols. Linkers order them in many ways, so each
 * entry's jump is decoded, and the relocation of the GOT slot that it goes through names it.
 */
#include "symbols/object.h"

#include <string.h>

static const char *const plt_sections[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};

struct got_slot {
    uint64_t address;
    const char *name;
};

struct plt_reader {
    struct sym_object *object;
    struct ctr_pool scratch;
    CTR_LIST(struct got_slot) slots;
};

#if defined(__x86_64__)
enum {
    JUMP_SLOT = R_X86_64_JUMP_SLOT,
    GLOBAL_DATA = R_X86_64_GLOB_DAT,
    INDIRECT = R_X86_64_IRELATIVE,
    ENTRY_ALIGNMENT = 8,
    SHORTEST_ENTRY = 8,
    USUAL_ENTRY = 16
};

/* [endbr64] [bnd] jmp *slot(%rip) */
static uint64_t slot_of_entry(const unsigned char *code, size_t size, uint64_t address)
{
    size_t at = memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0;
    int32_t distance;

    at += code[at] == 0xf2;
    if (at + 6 > size || code[at] != 0xff || code[at + 1] != 0x25)
        return 0;
    memcpy(&distance, code + at + 2, sizeof distance);
    return address + at + 6 + (uint64_t)distance;
}
#else
enum {
    JUMP_SLOT = R_AARCH64_JUMP_SLOT,
    GLOBAL_DATA = R_AARCH64_GLOB_DAT,
    INDIRECT = R_AARCH64_IRELATIVE,
    ENTRY_ALIGNMENT = 4,
    SHORTEST_ENTRY = 16,
    USUAL_ENTRY = 16
};

/* [bti c] adrp x16, page; ldr x17, [x16, offset] */
static uint64_t slot_of_entry(const unsigned char *code, size_t size, uint64_t address)
{
    uint32_t words[3];

    (void)size;
    memcpy(words, code, sizeof words);

    size_t at = words[0] == 0xd503245f;
    uint32_t adrp = words[at], load = words[at + 1];
    if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
        return 0;

    uint64_t pages = ((adrp >> 5) & 0x7ffff) << 2 | ((adrp >> 29) & 3), sign = 1 << 20;
    return (((address + 4 * at) >> 12) + (pages ^ sign) - sign) * 4096 +
           (uint64_t)((load >> 10) & 0xfff) * 8;
}
#endif

static const char *indirect_function_at(const struct sym_object *object, uint64_t address)
{
    const char *best = NULL;

    CTR_EACH (symbol, object->symbols)
        if (symbol->address == address && symbol->is_indirect &&
            (!best || strspn(symbol->name, "_") < strspn(best, "_")))
            best = symbol->name;
    return best;
}

static void add_slots(struct plt_reader *reader, Elf *elf, Elf_Data *relocations,
                      size_t table_index)
{
    Elf_Scn *table = elf_getscn(elf, table_index);
    Elf_Data *symbols = elf_getdata(table, NULL);
    GElf_Shdr header;
    GElf_Rela relocation;
    GElf_Sym symbol;

    if (!gelf_getshdr(table, &header))
        return;
    for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
        uint64_t type = GELF_R_TYPE(relocation.r_info);
        const char *name = NULL;

        if (type == INDIRECT)
            name = indirect_function_at(reader->object, (uint64_t)relocation.r_addend);
        else if ((type == JUMP_SLOT || type == GLOBAL_DATA) &&
                 gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol))
            name = elf_strptr(elf, header.sh_link, symbol.st_name);
        if (name && *name)
            CTR_APPEND(&reader->scratch, reader->slots) =
                (struct got_slot){relocation.r_offset, name};
    }
}

static void add_entries(struct plt_reader *reader, const GElf_Shdr *header, const Elf_Data *data)
{
    struct sym_object *object = reader->object;
    struct ctr_pool *pool = &object->cache->pool;
    size_t size = header->sh_entsize == SHORTEST_ENTRY ? SHORTEST_ENTRY : USUAL_ENTRY;

    for (size_t at = 0; data && data->d_buf && at + size <= data->d_size;) {
        uint64_t address = header->sh_addr + at;
        uint64_t slot = slot_of_entry((const unsigned char *)data->d_buf + at, size, address);
        const struct got_slot *found = SYM_FLOOR(reader->slots, slot);

        if (!found || found->address != slot) {
            at += ENTRY_ALIGNMENT;
            continue;
        }
        CTR_APPEND(pool, object->symbols) = (struct sym_symbol){
            .name = ctr_pool_printf(pool, "%s@plt", found->name),
            .address = address,
            .size = size,
            .is_function = true,
            .is_plt = true,
        };
        at += size;
    }
}

void sym_add_plt_symbols(struct sym_object *object, Elf *elf)
{
    struct plt_reader reader = {object};
    GElf_Shdr header;

    if (!object->is_native)
        return;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA &&
            (header.sh_flags & SHF_ALLOC))
            add_slots(&reader, elf, elf_getdata(section, NULL), header.sh_link);
    SYM_SORT(reader.slots);
    for (size_t i = 0; reader.slots.items && i < CTR_LENGTH(plt_sections); i++) {
        Elf_Scn *section = sym_elf_section(elf, plt_sections[i], &header);
        if (section)
            add_entries(&reader, &header, elf_getdata(section, NULL));
    }
    ctr_pool_free(&reader.scratch);
}

bool sym_is_in_plt(Elf *elf, uint64_t address)
{
    GElf_Shdr header;

    for (size_t i = 0; i < CTR_LENGTH(plt_sections); i++)
        if (sym_elf_section(elf, plt_sections[i], &header) &&
            address - header.sh_addr < header.sh_size)
            return true;
    return false;
}
