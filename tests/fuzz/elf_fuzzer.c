/* A program: its build id, symbols and PLT, and the rules that unwind its code. */
#include "input.h"
#include "machine/elf_notes.h"
#include "symbols/object.h"

#include <sys/mman.h>

enum {
    BASE = 1 << 20,
    SYMBOL_LIMIT = 64
};

static void unwind_from(struct sym_space *space, uint64_t pc)
{
    const uint64_t stack[] = {pc + 1, pc + 8, pc + 16, pc + 24};
    struct sym_registers registers = {.value[SYM_PC] = pc, .known = UINT64_MAX};
    struct sym_location location;
    struct sym_frame frames[4];
    enum sym_stack_end end;

    sym_space_find(space, pc, &location);
    sym_unwind(space, &registers, &(struct sym_memory){stack, 0, sizeof stack}, frames,
               CTR_LENGTH(frames), &end);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct sym_cache *cache = sym_cache_new();
    struct sym_space *space = sym_space_new(cache, 0);
    size_t count = 0;

    ctr_file_build_id(fuzz_file(bytes, size), (char[CTR_BUILD_ID_SIZE]){0});
    sym_space_map(space, &(struct ctr_mapping){BASE, BASE + size, 0, "/proc/self/cwd/input",
                                               .protection = PROT_EXEC});

    struct sym_object *object = sym_space_object_at(space, BASE);
    const struct sym_symbol *symbols = object ? sym_object_symbols(object, &count) : NULL;
    for (size_t i = 0; i < count && i < SYMBOL_LIMIT; i++) {
        struct sym_source sources[4];

        sym_object_inlines(object, symbols[i].address, sources, CTR_LENGTH(sources));
        unwind_from(space, BASE + symbols[i].address + symbols[i].size / 2);
    }
    sym_space_free(space);
    sym_cache_free(cache);
    return 0;
}
