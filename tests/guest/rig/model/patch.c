/* Finds functions in QEMU's image and diverts them, before QEMU starts. Their code stays whole. */
#include <err.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>

#include "qemu.h"

enum {
    PAGE = 4096,
    LEA_SIZE = 7, /* REX, opcode, ModRM and a 32-bit distance */
    LEA_OPCODE = 0x8d,
    REX_W = 0x48,
    REX_R = 0x04,
    MODRM_REGISTER = 0x38,
    MODRM_RIP_RELATIVE = 0x05,
};

struct span {
    uint8_t *start, *end;
};

static struct span code, constants, data;
static uint8_t *next_stub;

static int note_segments(struct dl_phdr_info *program, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (int i = 0; i < program->dlpi_phnum; i++) {
        const ElfW(Phdr) *header = &program->dlpi_phdr[i];
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers */
        uint8_t *start = (uint8_t *)(program->dlpi_addr + header->p_vaddr);
        struct span span = {start, start + header->p_filesz};

        if (header->p_type != PT_LOAD)
            continue;
        if (header->p_flags & PF_X)
            code = span;
        else if (header->p_flags & PF_W)
            data = span;
        else
            constants = span;
        /* Below the image, so that a 32-bit distance reaches it. */
        if (!next_stub)
            next_stub = start - PAGE;
    }
    return 1; /* the program comes first */
}

static void unprotect(struct span span, int more)
{
    uint8_t *start = span.start - (uintptr_t)span.start % PAGE;

    if (mprotect(start, (size_t)(span.end - start), PROT_READ | PROT_WRITE | more))
        err(1, "cannot patch QEMU");
}

static void open_image(void)
{
    if (next_stub)
        return;
    dl_iterate_phdr(note_segments, NULL);
    unprotect(code, PROT_EXEC);
    unprotect(data, 0);
    if (mmap(next_stub, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) != next_stub)
        err(1, "cannot map a page next to QEMU");
}

static bool is_in(struct span span, const uint8_t *address)
{
    return address >= span.start && address < span.end;
}

/* Helpers are not exported, but QEMU's table of them has each address before its name. */
void *find_helper(const char *name)
{
    open_image();
    for (uint8_t **word = (uint8_t **)data.start; (uint8_t *)(word + 2) <= data.end; word++)
        if (is_in(code, word[0]) && is_in(constants, word[1]) && !strcmp((char *)word[1], name))
            return word[0];
    errx(1, "this QEMU has no helper '%s'; the model is made for QEMU 7.2", name);
}

static uint8_t *add_stub(void *target)
{
    static const uint8_t jump_to_next_word[] = {0xff, 0x25, 0, 0, 0, 0};
    uint8_t *stub = next_stub;

    next_stub = mempcpy(next_stub, jump_to_next_word, sizeof jump_to_next_word);
    next_stub = mempcpy(next_stub, &target, sizeof target);
    return stub;
}

static void replace_in_code(const uint8_t *function, const uint8_t *stub)
{
    for (uint8_t *at = code.start; at + LEA_SIZE <= code.end; at++) {
        uint8_t *next = at + LEA_SIZE;
        int32_t distance;

        if (at[1] != LEA_OPCODE || (at[0] & ~REX_R) != REX_W ||
            (at[2] & ~MODRM_REGISTER) != MODRM_RIP_RELATIVE)
            continue;
        memcpy(&distance, next - sizeof distance, sizeof distance);
        if (distance != function - next)
            continue;
        distance = (int32_t)(stub - next);
        memcpy(next - sizeof distance, &distance, sizeof distance);
    }
}

void *replace(void *function, void *replacement)
{
    open_image();

    uint8_t *stub = add_stub(replacement);
    replace_in_code(function, stub);
    for (void **word = (void **)data.start; (uint8_t *)(word + 1) <= data.end; word++)
        if (*word == function)
            *word = stub;
    return function;
}
