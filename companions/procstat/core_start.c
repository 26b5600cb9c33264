/*
 * A core's notes keep only 80 bytes of the arguments, without their bounds. The whole of them is
 * where exec put it, at the top of the main stack. From low addresses to high:
 *
 *   argc, argv[], 0, envp[], 0, auxv[], AT_RANDOM's bytes, the strings, AT_EXECFN's string
 *
 * getopt and unsetenv rearrange the pointers, so those only say where the strings begin.
 */
#include "target.h"

#include <elf.h>

enum {
    AREA_LIMIT = 64 << 20, /* exec allows 6 MB */
    AUXV_SEARCH_WORDS = 512
};

/* The address of the stack's copy of the auxiliary vector, or 0. */
static uint64_t find_auxv(struct target *target, uint64_t random)
{
    size_t size = 0;
    const void *note = sym_core_note(target->core, NT_AUXV, &size);
    uint64_t address = random & -sizeof address;
    Elf64_auxv_t entry;

    for (int i = 0; note && size >= sizeof entry && i < AUXV_SEARCH_WORDS; i++) {
        address -= sizeof address;
        if (target_read_memory(target, address, &entry, sizeof entry) &&
            memcmp(&entry, note, sizeof entry) == 0)
            return address;
    }
    return 0;
}

bool core_strings(struct target *target, ctr_names *arguments, ctr_names *environment)
{
    uint64_t random = sym_core_auxv(target->core, AT_RANDOM),
             end = sym_core_auxv(target->core, AT_EXECFN);
    uint64_t auxv = find_auxv(target, random), address = auxv, start = end, word = 0;

    if (!auxv || end < random || end - random > AREA_LIMIT)
        return false;
    /* Going down, argc is the first word that is too small to be a pointer. */
    while (!word || word > (auxv - address) / sizeof word) {
        address -= sizeof word;
        if (auxv - address > AREA_LIMIT || !target_read_memory(target, address, &word, sizeof word))
            return false;
        if (word > random && word < start)
            start = word;
    }

    char *bytes = CTR_NEW(&target->pool, char, end - start);
    if (start == end || !target_read_memory(target, start, bytes, end - start))
        return false;

    ctr_names strings = split_strings(&target->pool, bytes, end - start);
    for (size_t i = 0; i < strings.count; i++) {
        ctr_names *list = i < word ? arguments : environment;

        CTR_APPEND(&target->pool, *list) = strings.items[i];
    }
    return true;
}
