/* What the command line has set so far, so that no later option silently undoes it. */
#pragma once

#include "base/error.h"

#include <getopt.h>

struct ctr_given {
    int setting;       /* options that decide the same thing share one */
    const char *value; /* what it makes of the setting */
    const char *words; /* to quote */
};

typedef CTR_LIST(struct ctr_given) ctr_givens;

/* "--name" or "-x", and any value. */
const char *ctr_option_words(struct ctr_pool *pool, const struct option *known, int option,
                             const char *value);
/* Fails if the setting already has another value. */
bool ctr_give(struct ctr_pool *pool, ctr_givens *givens, struct ctr_given given,
              struct ctr_error *error);
