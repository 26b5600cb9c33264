/* The places in one file where the chosen functions begin. */
#pragma once

#include "base/pool.h"
#include "callstat/code_file.h"

struct candidate {
    uint64_t address;
    const char *name;  /* interned */
    ctr_names aliases; /* whose calls arrive there too */
};

struct candidates {
    struct ctr_pool pool;
    CTR_LIST(struct candidate) places; /* each once, with equal names together */
    ctr_names unresolved, in_vdso;     /* chosen, but with no place for a probe */
    ctr_names inlined;                 /* with a place, but inlined elsewhere too */
};

/* Free its pool. */
struct candidates candidates_find(struct sym_cache *cache, const struct code_file *file);
/* Fills in `inlined`, from the file's own DWARF. The places must be sorted by address. */
void inlined_find(struct candidates *found, struct sym_cache *cache, const struct code_file *file);
