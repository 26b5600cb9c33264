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
    CTR_LIST(bool) is_shown;      /* for each event of a sparse run */
    CTR_LIST(size_t) traps;       /* those events, in the order shown */
    bool has_shown_exit;
    json_t *records; /* kept for the end */
};

void ctr_text_lines(struct ctr_text *text, ctr_rows rows);
void ctr_text_devices(struct ctr_text *text, ctr_rows rows);
void ctr_text_traps(struct ctr_text *text, ctr_rows rows);
void ctr_text_tlb(struct ctr_text *text, ctr_rows rows);
/* Whether the trap and TLB tables show rows of this type. */
bool ctr_text_shows_traps(struct ctr_text *text, const struct ctr_row *row);

/* The statistics, processes and resource usage that an array of records holds. */
void ctr_text_records(const json_t *records, struct ctr_buffer *output);
void ctr_text_statistics(const json_t *records, struct ctr_table *table);
