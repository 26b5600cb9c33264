#include "callstat/variants.h"

#include "base/parse.h"
#include "report/output.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>

static void add_variant(struct variants *variants, struct ctr_pool *pool, uint64_t address)
{
    CTR_EACH (known, variants->addresses)
        if (*known == address)
            return;
    CTR_APPEND(pool, variants->addresses) = address;
}

/* If we have loaded the same file, our dynamic linker has resolved one of the variants. */
static void add_resolved_here(struct variants *variants, struct ctr_pool *pool,
                              const struct code_file *file, const char *name)
{
    void *library = dlopen(file->name, RTLD_LAZY | RTLD_NOLOAD);
    void *chosen = library ? dlsym(library, name) : NULL;
    struct link_map *owner;
    Dl_info info;

    if (chosen && dladdr1(chosen, &info, (void **)&owner, RTLD_DL_LINKMAP)) {
        if ((uintptr_t)info.dli_fbase == getauxval(AT_SYSINFO_EHDR))
            variants->is_in_vdso = true;
        else if (ctr_is_same_file(owner->l_name, file->path))
            add_variant(variants, pool, (uintptr_t)chosen - owner->l_addr);
    }
    if (library)
        dlclose(library);
}

/* The address that an instruction takes, or 0. Arm makes one from a page and an offset. */
static uint64_t address_taken(const struct instruction *instruction, const unsigned char *code,
                              uint64_t at, uint64_t pages[32])
{
#ifdef __aarch64__
    uint32_t word;

    memcpy(&word, code, sizeof word);
    if ((word & 0x1f000000) == 0x10000000) { /* adr, adrp */
        uint64_t sign = 1 << 20,
                 offset = (((word >> 3 & 0x1ffffc) | (word >> 29 & 3)) ^ sign) - sign;

        if (!(word >> 31))
            return at + offset;
        pages[word & 31] = (at & ~UINT64_C(0xfff)) + (offset << 12);
    } else if ((word & 0xffc00000) == 0x91000000 && pages[word >> 5 & 31]) { /* add */
        return pages[word >> 5 & 31] + (word >> 10 & 0xfff);
    }
#else
    uint32_t value;

    (void)at;
    (void)pages;
    if (instruction->length == 5 && (*code & 0xf8) == 0xb8) /* mov, in code with a fixed address */
        return memcpy(&value, code + 1, sizeof value), value;
#endif
    return instruction->data;
}

/* A resolver takes the address of each function it may return, or looks in the vDSO by name. */
static void read_resolver(struct variants *variants, struct ctr_pool *pool,
                          const struct code_file *file, uint64_t resolver)
{
    unsigned char code[LONGEST_INSTRUCTION];
    struct instruction instruction;
    struct extent extent, other;
    uint64_t pages[32] = {0};

    if (!code_extent(file, resolver, &extent))
        return;
    for (uint64_t at = resolver; at < extent.end; at += instruction.length) {
        char text[10] = "";

        if (!code_read(file, at, code, sizeof code) ||
            !decode_instruction(code, sizeof code, at, code_is_32_bit(file), &instruction))
            return;

        uint64_t address = address_taken(&instruction, code, at, pages);
        if (!address)
            continue;
        if (code_extent(file, address, &other) && other.start == address)
            add_variant(variants, pool, address);
        else if (code_read(file, address, text, sizeof text - 1))
            variants->is_in_vdso |= ctr_after(text, "__vdso_") || ctr_after(text, "__kernel_");
    }
}

struct variants variants_of(struct ctr_pool *pool, const struct code_file *file,
                            const struct sym_symbol *symbol)
{
    struct variants variants = {0};

    if (!symbol->is_indirect) {
        add_variant(&variants, pool, symbol->address);
        return variants;
    }
    read_resolver(&variants, pool, file, symbol->address);
    add_resolved_here(&variants, pool, file, symbol->name);
    if (variants.is_in_vdso)
        variants.addresses.count = 0;
    return variants;
}

/* Go's names have dots too, so only the compilers' own words are taken off. */
char *name_of_original(struct ctr_pool *pool, const char *linked_name)
{
    static const char *const words[] = {"constprop.", "isra.",   "part.",        "lto_priv.",
                                        "llvm.",      "__uniq.", "specialized.", "clone."};

    for (const char *dot = linked_name; (dot = strchr(dot, '.')); dot++) {
        for (size_t i = 0; i < CTR_LENGTH(words); i++) {
            const char *rest = ctr_after(dot + 1, words[i]);

            if (rest && *rest >= '0' && *rest <= '9')
                return ctr_pool_copy_n(pool, linked_name, (size_t)(dot - linked_name));
        }
    }
    return NULL;
}
