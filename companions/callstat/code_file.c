#include "callstat/code_file.h"

#include "symbols/object.h"

#include <dwarf.h>

bool code_is_go(const struct code_file *file)
{
    return sym_object_has_section(file->object, ".go.buildinfo") ||
           sym_object_has_section(file->object, ".note.go.buildid") ||
           sym_object_has_section(file->object, ".gopclntab");
}

bool code_is_32_bit(const struct code_file *file)
{
    GElf_Half machine;

    return sym_object_read(file->object, offsetof(GElf_Ehdr, e_machine), &machine,
                           sizeof machine) &&
           (machine == EM_386 || machine == EM_ARM);
}

bool code_read(const struct code_file *file, uint64_t address, void *bytes, size_t size)
{
    uint64_t offset;

    return sym_object_file_offset(file->object, address, &offset) &&
           sym_object_read(file->object, offset, bytes, size);
}

static bool extent_of_symbol(const struct code_file *file, uint64_t address, struct extent *extent)
{
    size_t count;
    const struct sym_symbol *symbols = sym_object_symbols(file->object, &count);
    size_t below = count ? sym_count_up_to(&symbols->address, count, sizeof *symbols, address) : 0;

    for (size_t i = below; i-- && symbols[i].address == symbols[below - 1].address;) {
        if (symbols[i].is_function && address - symbols[i].address < symbols[i].size) {
            *extent = (struct extent){symbols[i].address, symbols[i].address + symbols[i].size,
                                      symbols[i].is_plt ? symbols[i].name : NULL};
            return true;
        }
    }
    return false;
}

/* A stripped file still has the unwinder's sorted index, to which libdw gives no access. */
static bool extent_of_frame(const struct code_file *file, uint64_t address, struct extent *extent)
{
    struct {
        uint8_t version, pointer_encoding, count_encoding, entry_encoding;
        uint32_t pointer, count;
    } index;
    struct {
        int32_t start, description; /* from the index */
    } entry, found = {0};
    struct {
        uint32_t length, common;
        int32_t start; /* from this field */
        uint32_t size;
    } description;
    GElf_Shdr section;

    if (!sym_elf_section(sym_image_elf(&file->object->image), ".eh_frame_hdr", &section) ||
        !code_read(file, section.sh_addr, &index, sizeof index) || index.version != 1 ||
        index.pointer_encoding != (DW_EH_PE_pcrel | DW_EH_PE_sdata4) ||
        index.count_encoding != DW_EH_PE_udata4 ||
        index.entry_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return false;
    for (uint64_t low = 0, high = index.count; low < high;) {
        uint64_t middle = (low + high) / 2;

        if (!code_read(file, section.sh_addr + sizeof index + middle * sizeof entry, &entry,
                       sizeof entry))
            return false;
        if (section.sh_addr + entry.start <= address) {
            found = entry;
            low = middle + 1;
        } else {
            high = middle;
        }
    }

    uint64_t start = section.sh_addr + found.start, at = section.sh_addr + found.description;
    /* If its own start agrees with the index, it has the usual encoding. */
    if (!found.description || !code_read(file, at, &description, sizeof description) ||
        at + offsetof(__typeof__(description), start) + description.start != start)
        return false;
    *extent = (struct extent){start, start + description.size};
    return address < extent->end;
}

bool code_extent(const struct code_file *file, uint64_t address, struct extent *extent)
{
    return (extent_of_symbol(file, address, extent) || extent_of_frame(file, address, extent)) &&
           extent->end - extent->start <= file->object->image.size;
}
