/* The text format. A style adds lines to the table, which the format then writes. */
#pragma once

#include "report/format.h"
#include "report/subject.h"
#include "report/table.h"

struct ctr_text {
    const struct ctr_run *run;
    struct ctr_sink *sink;
    struct ctr_table table;
    unsigned kept_columns;
    const struct ctr_set *titled; /* the set whose header was printed last, or NULL */
    void *state;                  /* of a tool's own style, from the sink's pool */
    bool has_shown_exit;
    json_t *records; /* kept for the end */
};

/* The format's options: how a tool draws the layouts whose text_by names it. */
struct ctr_text_style {
    void (*add_rows)(struct ctr_text *text, ctr_rows rows);
};

void ctr_text_lines(struct ctr_text *text, ctr_rows rows);
/* Adds the rows in the run's style to the output. */
void ctr_text_rows(struct ctr_text *text, ctr_rows rows);

/* From an array of records, of which each takes the types that it knows. */
void ctr_text_records(const json_t *records, struct ctr_buffer *output);
void ctr_text_usage(const json_t *records, struct ctr_buffer *output);
void ctr_text_processes(const json_t *records, struct ctr_buffer *output);
void ctr_text_statistics(const json_t *records, struct ctr_buffer *output);
