/* What one needs to know to trust a run months later. The environment is never part of it. */
#pragma once

#include "machine/machine.h"

#include <jansson.h>

/* The release, the words of the command line that made the run, and the machine. */
json_t *ctr_metadata_new(struct ctr_machine *machine, const char *const *words, size_t count);
/* Leaves out a text that is NULL or empty. */
void ctr_metadata_set(json_t *object, const char *key, const char *text);
/* A recording's header for people: [title, text] pairs. A continuation has an empty title. */
json_t *ctr_metadata_lines(const json_t *header);
