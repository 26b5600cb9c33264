/* Which chosen functions also have bodies inside others, whose calls pass no probe. */
#pragma once

#include "callstat/candidates.h"

/* Fills in the inlined names, from the file's own debug information on the places' source files. */
void inlined_find(struct candidates *found, struct sym_cache *cache, const struct code_file *file);
