/*
 * The bytes of an ELF file. Mapping it costs microseconds and no descriptor, and keeps it
 * readable after it is deleted or its mount namespace has gone. Parsing waits for the first need.
 */
#pragma once

#include "symbols/cache.h"

#include <gelf.h>
#include <sys/stat.h>

/* Empty when zeroed. */
struct sym_image {
    char *bytes;
    size_t size;
    const char *path; /* by which it was opened; NULL if the bytes are in the pool */
    struct stat status;
    char head[1024]; /* as it was when opened: the headers and, as a rule, the build id */
    bool is_rewritten;
    Elf *elf;
};

/* Refuses devices and FIFOs without opening them, since that can block or have effects. */
int sym_open_regular(const char *path, int flags, struct stat *status);
bool sym_same_file(const struct stat *a, const struct stat *b);

/* False, with errno. */
bool sym_image_open(struct sym_image *image, struct sym_cache *cache, const char *path);
void sym_image_close(struct sym_image *image);
/* False once the file has been written over in place: its pages are then wrong, or gone. */
bool sym_image_is_intact(struct sym_image *image);
/* NULL unless it is ELF and intact. */
Elf *sym_image_elf(struct sym_image *image);
const char *sym_image_build_id(struct sym_image *image, struct sym_cache *cache);

/* The section of that name, if it has contents. The Elf may be NULL. */
Elf_Scn *sym_elf_section(Elf *elf, const char *name, GElf_Shdr *header);
