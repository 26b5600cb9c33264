#pragma once

#include "base/pool.h"

/* The file that exec would run, or NULL. */
const char *ctr_find_program(struct ctr_pool *pool, const char *name);
