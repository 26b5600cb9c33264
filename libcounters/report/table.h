/* Lines of cells in columns that widen to fit and never shrink. */
#pragma once

#include "view/run.h"

/* Ready when zeroed. */
struct ctr_table {
    struct ctr_pool pool;
    struct ctr_buffer text; /* add a cell's text here, then end the cell */
    CTR_LIST(struct ctr_cell) cells;
    CTR_LIST(size_t) widths;
    size_t column;
};

/* Ends a cell. As in printf, a negative width aligns left. A blank follows each but the last. */
void ctr_table_cell(struct ctr_table *table, int width);
/* Ends a cell that no blank follows. */
void ctr_table_tight_cell(struct ctr_table *table, int width);
/* Ends a cell that is all one character, as wide as its column, with one more for its blank. */
void ctr_table_rule(struct ctr_table *table, char fill, bool is_tight);
/* Ends the line. Text added since the last cell stands after it, unaligned. */
void ctr_table_line(struct ctr_table *table);
/* Moves the lines, laid out, to the output. */
void ctr_table_write(struct ctr_table *table, struct ctr_buffer *output);
void ctr_table_free(struct ctr_table *table);

/* Smaller numbers get more decimals; "-" if it is not a number. */
void ctr_buffer_add_figure(struct ctr_buffer *text, double number);

/* Whole cells. */
void ctr_table_word(struct ctr_table *table, const char *word, int width);
void ctr_table_number(struct ctr_table *table, uint64_t number, int width);
/* "-" if it has no value. */
void ctr_table_count(struct ctr_table *table, const struct ctr_count *count, int width);
void ctr_table_real(struct ctr_table *table, double number, int width);
void ctr_table_fixed(struct ctr_table *table, double number, unsigned decimals, int width);
void ctr_table_seconds(struct ctr_table *table, int64_t nanoseconds, int width);

/* What a line's comment must say of its counts. */
struct ctr_caveats {
    uint32_t least_coverage; /* 0 if all are exact */
    bool is_partial;
};

void ctr_caveats_note(struct ctr_caveats *caveats, const struct ctr_count *count);
/* Ends the line with "# LABEL ran 14% partial ~48%", or as much of it as applies. */
void ctr_table_comment(struct ctr_table *table, const char *label, struct ctr_caveats caveats,
                       uint32_t ran);
