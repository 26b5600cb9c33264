#include "callstat/repair.h"

#include "machine/process.h"
#include "symbols/object.h"

#include <fcntl.h>
#include <unistd.h>

#if defined(__x86_64__)
typedef uint8_t opcode;
#define BREAKPOINT 0xcc
#else
typedef uint32_t opcode;
#define BREAKPOINT 0xd42000a0
#endif

static int open_memory(pid_t pid)
{
    return open(CTR_PROC_PATH(pid, "mem"), O_RDWR | O_CLOEXEC);
}

void repair_mapping(pid_t pid, const struct ctr_mapping *mapping, const struct code_file *file)
{
    int memory = open_memory(pid);
    opcode found[4096 / sizeof(opcode)], wanted[CTR_LENGTH(found)];

    for (uint64_t at = mapping->start; at < mapping->end; at += sizeof found) {
        ssize_t size = pread(sym_object_fd(file->object), wanted, sizeof wanted,
                             (off_t)(at - mapping->start + mapping->offset));

        if (size <= 0 || pread(memory, found, (size_t)size, (off_t)at) != size)
            break;
        for (size_t i = 0; i < (size_t)size / sizeof(opcode); i++)
            if (found[i] != wanted[i] && found[i] != BREAKPOINT &&
                pwrite(memory, &wanted[i], sizeof(opcode), (off_t)(at + i * sizeof(opcode))) < 0)
                break;
    }
    close(memory);
}

/* The first executable one that has this offset; with any, the first of all. */
static const GElf_Phdr *code_segment(const struct sym_object *object, uint64_t offset, bool is_any)
{
    CTR_EACH (segment, object->segments)
        if (segment->p_flags & PF_X && (is_any || offset - segment->p_offset < segment->p_filesz))
            return segment;
    return NULL;
}

bool repair_moved_program(pid_t pid, const struct sym_space *space, const struct sites *sites)
{
    struct sym_object *object = sites->file.object;
    uint64_t start = ctr_live_stat(pid, 0).fields[CTR_STAT_CODE_START];
    const GElf_Phdr *first = code_segment(object, 0, true);
    bool has_moved = false;
    int memory = -1;

    if (!first || start <= 1) /* stat shows 1 without ptrace access */
        return false;
    CTR_EACH (site, sites->settled) {
        const GElf_Phdr *code = code_segment(object, site->offset, false);
        uint64_t address =
            code ? start - first->p_vaddr + code->p_vaddr + site->offset - code->p_offset : 0;
        const struct ctr_mapping *mapping = sym_space_mapping_at(space, address);
        opcode found, wanted;

        if (!mapping || mapping->inode == object->origin.mapping.inode)
            continue;
        if (!has_moved)
            memory = open_memory(pid);
        has_moved = true;
        if (pread(memory, &found, sizeof found, (off_t)address) > 0 && found == BREAKPOINT &&
            sym_object_read(object, site->offset, &wanted, sizeof wanted) &&
            pwrite(memory, &wanted, sizeof wanted, (off_t)address) < 0)
            break;
    }
    if (memory >= 0)
        close(memory);
    return has_moved;
}
