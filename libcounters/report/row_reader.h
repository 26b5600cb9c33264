/* A row from its line of JSON. */
#pragma once

#include "base/hash.h"
#include "view/run.h"

struct ctr_row_reader {
    struct ctr_pool *pool;
    struct ctr_run *run;
    struct ctr_pool names;  /* of the rows in the batch */
    struct ctr_hash labels; /* one copy of each label and reason */
    json_t *columns;        /* for each set, its events' indexes by key */
};

/* Adds it to the batch. False, and nothing added, if it is damaged. */
bool ctr_row_read(struct ctr_row_reader *reader, json_t *object, enum ctr_row_type type,
                  struct ctr_batch *batch);
void ctr_row_reader_free(struct ctr_row_reader *reader);
/* Seconds as nanoseconds; -1 if they are absent or absurd. */
int64_t ctr_json_nanoseconds(const json_t *object, const char *key);
