/* A run's first line of JSON, as titled lines for people. */
#pragma once

#include <jansson.h>

/* A line that goes on from the one before has an empty title. */
typedef void ctr_fact_visitor(void *context, const char *title, const char *text);

void ctr_metadata_visit(const json_t *header, ctr_fact_visitor *visit, void *context);
