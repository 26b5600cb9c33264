/*
 * The returns and jumps of one function.
 *
 * A probe overwrites the first byte of an instruction, so one in data or inside an instruction
 * would corrupt the target. Code that is not plainly instructions from end to end yields nothing.
 */
#pragma once

#include "base/pool.h"
#include "callstat/code_file.h"

struct jump {
    uint64_t from, to;
    uint64_t otherwise; /* the next instruction, if it may not jump; or 0 */
};

struct body {
    CTR_LIST(uint64_t) returns;
    CTR_LIST(struct jump) jumps;
    uint64_t runs_into; /* its end, if its last instruction falls through; or 0 */
};

struct body body_read(struct ctr_pool *pool, const struct code_file *file, struct extent extent);
