/* The envelope of a recording: a header that describes the run, any records, and an end record. */
#pragma once

#include "view/run.h"

enum {
    CTR_SCHEMA = 1
};

json_t *ctr_header_write(const struct ctr_run *run);
/* The run takes a reference to the header as its metadata. Display options that are set are kept.
 */
bool ctr_header_read(struct ctr_pool *pool, json_t *header, struct ctr_run *run,
                     struct ctr_error *error);

/* A negative status is unknown. */
json_t *ctr_end_record(int status);

json_t *ctr_encoding_json(const struct ctr_encoding *encoding);
