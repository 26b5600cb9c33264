/* A file whose code the target has mapped, and where its functions begin and end. */
#pragma once

#include "callstat/instruction.h"
#include "symbols/symbols.h"

struct code_file {
    struct sym_object *object;
    const char *name; /* without its directory */
    const char *path; /* that leads to it from here, whatever namespace it is in */
    bool is_program;
};

/* All addresses are as linked. */
struct extent {
    uint64_t start, end;
    const char *stub; /* "NAME@plt", if all that it does is jump to another file's function */
};

bool code_is_go(const struct code_file *file);
bool code_is_32_bit(const struct code_file *file);
bool code_read(const struct code_file *file, uint64_t address, void *bytes, size_t size);
/* The function, or detached part of one, that has this address. It need not have a name. */
bool code_extent(const struct code_file *file, uint64_t address, struct extent *extent);
