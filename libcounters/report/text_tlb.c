/*
 * trapstat's TLB table. Solaris's four pairs of count and time are here the misses that the
 * second-level TLB served and the page walks, for instructions and for data. Only walks are timed.
 */
#include "report/text.h"

#include <math.h>
#include <stdio.h>

enum {
    COUNT_WIDTH = 9,
    SHARE_WIDTH = 4,
    SIDES = 2
};

static const char *const sides[SIDES] = {"itlb", "dtlb"};

static const struct page_size {
    const char *name, *suffix;
    uint64_t bytes;
} any_size = {NULL, "", 0},
  page_sizes[] = {{"4k", "-4k", 4 << 10}, {"2m", "-2m", 2 << 20}, {"1g", "-1g", 1 << 30}};

/* The figures of one line, or of several added up. Not a number where there is none. */
struct figures {
    double served[SIDES], walks[SIDES], share[SIDES];
    struct ctr_caveats caveats;
};

static double figure_of(const struct ctr_run *run, const struct ctr_row *row, const char *key,
                        bool as_count, struct ctr_caveats *caveats)
{
    int event = ctr_set_find_event(ctr_set_of(run, row), key);

    if (event < 0 || !ctr_has_value(ctr_row_count(row, (size_t)event)))
        return NAN;
    ctr_caveats_note(caveats, ctr_row_count(row, (size_t)event));
    return as_count ? (double)ctr_row_count(row, (size_t)event)->value
                    : ctr_row_rate(row, (size_t)event);
}

static struct figures figures_of(const struct ctr_run *run, const struct ctr_row *row, char mode,
                                 const struct page_size *size)
{
    bool as_count = run->display.accumulates || run->display.shows_counts;
    const struct ctr_set *set = ctr_set_of(run, row);
    struct figures figures = {0};
    char key[64];

    for (size_t side = 0; side < SIDES; side++) {
        snprintf(key, sizeof key, "%s-l2hit%s:%c", sides[side], size->suffix, mode);
        figures.served[side] = figure_of(run, row, key, as_count, &figures.caveats);
        snprintf(key, sizeof key, "%s-miss%s:%c", sides[side], size->suffix, mode);
        figures.walks[side] = figure_of(run, row, key, as_count, &figures.caveats);
        snprintf(key, sizeof key, "%s_walk%s_%s_pct", sides[side], size->suffix,
                 mode == 'u' ? "user" : "kernel");

        int metric = ctr_set_find_metric(set, key);
        figures.share[side] = metric < 0 ? NAN : row->metrics[metric];
    }
    return figures;
}

static void add_bar(struct ctr_table *table, bool is_last)
{
    ctr_buffer_add(&table->text, "|");
    (is_last ? ctr_table_tight_cell : ctr_table_cell)(table, 1);
}

static void add_figures(struct ctr_table *table, const struct figures *figures, bool is_parsable)
{
    for (size_t side = 0; side < SIDES; side++) {
        if (!is_parsable)
            add_bar(table, false);
        ctr_table_fixed(table, figures->served[side], 0, COUNT_WIDTH);
        ctr_table_fixed(table, NAN, 1, SHARE_WIDTH);
        ctr_table_fixed(table, figures->walks[side], 0, COUNT_WIDTH);
        ctr_table_fixed(table, figures->share[side], 1, SHARE_WIDTH);
    }
    if (is_parsable) {
        ctr_table_line(table);
        return;
    }
    add_bar(table, true);
    ctr_buffer_add_fixed(&table->text, figures->share[0] + figures->share[1], 1);
    ctr_table_tight_cell(table, SHARE_WIDTH);
    ctr_table_comment(table, NULL, figures->caveats, 0);
}

static void add_rule(struct ctr_table *table, char fill)
{
    ctr_table_rule(table, fill, true);
    for (size_t bar = 0; bar <= SIDES; bar++) {
        ctr_buffer_add(&table->text, "+");
        ctr_table_rule(table, fill, bar == SIDES);
        for (size_t cell = 0; cell < (bar == SIDES ? 1 : 4); cell++)
            ctr_table_rule(table, fill, bar == SIDES);
    }
    ctr_table_line(table);
}

static void add_header(struct ctr_table *table, const struct ctr_subject *subject, bool by_size)
{
    ctr_buffer_printf(&table->text, "%s m%s", ctr_subject_title(subject), by_size ? " size" : "");
    ctr_table_tight_cell(table, 0);
    for (size_t side = 0; side < SIDES; side++) {
        add_bar(table, false);
        for (size_t pair = 0; pair < 2; pair++) {
            ctr_buffer_printf(&table->text, "%s-%s", sides[side], pair ? "walk" : "l2");
            ctr_table_cell(table, COUNT_WIDTH);
            ctr_table_word(table, "%cyc", SHARE_WIDTH);
        }
    }
    add_bar(table, true);
    ctr_table_word(table, "%cyc", SHARE_WIDTH);
    ctr_table_line(table);
    add_rule(table, '-');
}

static void start_line(struct ctr_text *text, const struct ctr_row *row, char mode,
                       const struct page_size *size)
{
    struct ctr_table *table = &text->table;

    if (text->run->display.is_parsable)
        ctr_table_number(table, (uint64_t)row->time, 0);
    ctr_subject_add_id(&row->subject, &table->text);
    ctr_buffer_printf(&table->text, " %c", mode);
    if (size->name && text->run->display.is_parsable)
        ctr_buffer_printf(&table->text, " %7llu", (unsigned long long)size->bytes);
    else if (size->name)
        ctr_buffer_printf(&table->text, " %4s", size->name);
    (text->run->display.is_parsable ? ctr_table_cell : ctr_table_tight_cell)(table, 5);
}

/* A figure that some lines lack is the sum of the others, and the comment says so. */
static void add_to_sum(double *sum, double figure, bool is_first, struct ctr_caveats *caveats)
{
    caveats->is_partial |= !is_first && isnan(*sum) != isnan(figure);
    if (is_first || isnan(*sum))
        *sum = figure;
    else if (!isnan(figure))
        *sum += figure;
}

static void add_to_total(struct figures *total, const struct figures *line, bool is_first,
                         size_t subjects)
{
    for (size_t side = 0; side < SIDES; side++) {
        add_to_sum(&total->served[side], line->served[side], is_first, &total->caveats);
        add_to_sum(&total->walks[side], line->walks[side], is_first, &total->caveats);
        add_to_sum(&total->share[side], line->share[side] / (double)subjects, is_first,
                   &total->caveats);
    }
    total->caveats.is_partial |= line->caveats.is_partial;
    if (line->caveats.least_coverage)
        ctr_caveats_note(&total->caveats,
                         &(struct ctr_count){.quality = CTR_ESTIMATED,
                                             .coverage = line->caveats.least_coverage});
}

void ctr_text_tlb(struct ctr_text *text, ctr_rows rows)
{
    bool by_size = text->run->layout->text == CTR_TEXT_TLB_SIZES,
         is_parsable = text->run->display.is_parsable, is_first = true;
    const struct page_size *sizes = by_size ? page_sizes : &any_size,
                           *end = sizes + (by_size ? CTR_LENGTH(page_sizes) : 1);
    struct ctr_table *table = &text->table;
    struct figures total = {0};

    if (!ctr_text_shows_traps(text, rows.items[0]))
        return;
    if (!is_parsable)
        add_header(table, &rows.items[0]->subject, by_size);
    CTR_EACH (row, rows) {
        for (const char *mode = "uk"; *mode; mode++) {
            for (const struct page_size *size = sizes; size < end; size++, is_first = false) {
                struct figures line = figures_of(text->run, *row, *mode, size);

                start_line(text, *row, *mode, size);
                add_figures(table, &line, is_parsable);
                add_to_total(&total, &line, is_first, rows.count);
            }
        }
        if (!is_parsable)
            add_rule(table, row + 1 < rows.items + rows.count ? '-' : '=');
    }
    if (is_parsable)
        return;
    ctr_buffer_add(&table->text, "ttl ");
    ctr_table_tight_cell(table, 0);
    add_figures(table, &total, false);
    ctr_table_line(table);
}
