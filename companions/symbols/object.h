/* One object, and the parts of it that are each read on first need. */
#pragma once

#include "symbols/image.h"

#include <elfutils/libdw.h>

/* The addresses that one name covers. */
struct sym_span {
    uint64_t start, size;
    const char *linked_name;
    const char *name; /* demangled on first need */
    size_t enclosing; /* 1 + the index of a span that goes on after this one; or 0 */
};

/* The process and mapping that a file is found through and checked against. */
struct sym_origin {
    pid_t pid;                  /* 0 for a core */
    struct ctr_mapping mapping; /* its strings are interned */
    time_t not_after;           /* for a core, when it was written */
};

struct sym_object {
    struct sym_cache *cache;
    const char *path, *build_id, *problem;
    struct sym_origin origin;
    struct sym_image image, debug_image;
    int fd;
    bool has_headers, has_debug_image, has_symbols, has_dwarf, has_units, has_eh_frame;

    CTR_LIST(GElf_Phdr) segments; /* the loaded ones */
    uint64_t entry;
    bool is_native; /* its machine is ours, and 64-bit */

    CTR_LIST(struct sym_symbol) symbols;
    CTR_LIST(struct sym_span) spans;

    Dwarf *dwarf;
    struct sym_image *dwarf_image;
    CTR_LIST(struct sym_unit) units;
    struct ctr_hash inlines; /* by address */

    Dwarf_CFI *eh_frame;
    struct ctr_hash rules; /* by address */

    struct sym_jit *jit;
};

/* object.c */
struct sym_object *sym_object_new(struct sym_cache *cache, const char *path);
struct sym_object *sym_object_of_bytes(struct sym_cache *cache, const char *path, const void *bytes,
                                       size_t size);
struct sym_object *sym_local_vdso(struct sym_cache *cache);
void sym_object_close(struct sym_object *object);
/* Fills in the segments and build id. False if it is not an ELF file that can be read. */
bool sym_object_read_headers(struct sym_object *object);
/* The segment that a mapping of the file is for, or NULL. */
const GElf_Phdr *sym_object_segment_for(struct sym_object *object,
                                        const struct ctr_mapping *mapping);
bool sym_object_covers(struct sym_object *object, uint64_t address);
bool sym_object_read(struct sym_object *object, uint64_t offset, void *bytes, size_t size);

/* mapped_file.c. Never NULL: a failure to open sets the object's `problem`. */
struct sym_object *sym_object_of_origin(struct sym_cache *cache, const struct sym_origin *origin);

/* debug_file.c */
Elf *sym_object_debug_elf(struct sym_object *object);
Dwarf *sym_object_dwarf(struct sym_object *object);

/* symbol_table.c */
bool sym_object_find(struct sym_object *object, uint64_t address, struct sym_location *location);
void sym_span_describe(struct sym_cache *cache, struct sym_span *span,
                       struct sym_location *location);

/* plt.c */
void sym_add_plt_symbols(struct sym_object *object, Elf *elf);
bool sym_is_in_plt(Elf *elf, uint64_t address);

/* jit.c */
struct sym_object *sym_jit_open(struct sym_cache *cache, pid_t pid);
/* If the file is a known runtime, adds to `problem` how to make it write its perf map. */
void sym_jit_advise(struct sym_object *object, const char *mapped_path);
void sym_jit_close(struct sym_jit *jit);
bool sym_jit_find(struct sym_object *object, uint64_t address, struct sym_location *location);
