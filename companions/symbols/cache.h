/* What all address spaces share. */
#pragma once

#include "base/hash.h"
#include "symbols/sorted.h"
#include "symbols/symbols.h"

struct sym_cache {
    struct ctr_pool pool;
    CTR_LIST(struct sym_object *) objects;
    struct ctr_hash texts;
    struct ctr_hash files; /* the newest object for each hash of an identity */
    struct sym_object *vdso;
    struct sym_kernel *kernel;
};

/* The cache's one copy of a text, so that equal texts are equal pointers. NULL stays NULL. */
const char *sym_intern(struct sym_cache *cache, const char *text);
