/* Where the calls of a symbol can arrive, which for an IFUNC each process chooses as it loads. */
#pragma once

#include "base/pool.h"
#include "callstat/code_file.h"

struct variants {
    CTR_LIST(uint64_t) addresses; /* none if they cannot be told */
    bool is_in_vdso;              /* which no probe can reach */
};

struct variants variants_of(struct ctr_pool *pool, const struct code_file *file,
                            const struct sym_symbol *symbol);
/* The name in the source, for a copy that the compiler made, such as f.constprop.0; or NULL. */
char *name_of_original(struct ctr_pool *pool, const char *linked_name);
