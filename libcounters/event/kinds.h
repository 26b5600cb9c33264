/* Which kinds of core stand behind the only core PMU of a hybrid model. */
#pragma once

#include "event/catalog.h"

/* Once the tables are loaded: sets their lone kind, or the catalog's reason to doubt any one. */
void ctr_kinds_find(struct ctr_catalog *catalog);
/* Whether every kind of Intel core gives the encoding the same meaning. */
bool ctr_is_architectural(const struct ctr_encoding *encoding);
