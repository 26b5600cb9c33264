/* One process's mappings, and the objects behind them. */
#pragma once

#include "symbols/object.h"

struct sym_region {
    struct ctr_mapping mapping;
    struct sym_object *object; /* the file's, once it has been looked for */
    uint64_t bias;             /* an address here, less the address it was linked at */
    bool has_bias;
};

struct sym_space {
    struct ctr_pool pool;
    struct sym_cache *cache;
    pid_t pid;
    time_t dumped; /* when, for a core */
    CTR_LIST(struct sym_region) regions;
    struct sym_object *jit;
};

struct sym_region *sym_region_at(const struct sym_space *space, uint64_t address);
/* The file or vDSO that is mapped there, or NULL. */
struct sym_object *sym_region_object(struct sym_space *space, struct sym_region *region);
/* Fills in the bias. False if the region is no part of an ELF object that can be read. */
bool sym_region_place(struct sym_space *space, struct sym_region *region);
