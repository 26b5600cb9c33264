#include "report/table.h"

#include "base/clock.h"

#include <math.h>
#include <stdlib.h>

struct ctr_cell {
    uint32_t end; /* of its text */
    bool is_left, is_tight, ends_line;
    char fill; /* of a rule, or 0 */
};

/* Counts characters, not bytes. */
static size_t shown_width(const char *text, size_t length)
{
    size_t width = 0;

    for (size_t i = 0; i < length; i++)
        width += (text[i] & 0xc0) != 0x80;
    return width;
}

static void end_cell(struct ctr_table *table, int width, bool is_tight, char fill)
{
    size_t start = table->cells.count ? table->cells.items[table->cells.count - 1].end : 0;
    size_t length = shown_width(ctr_buffer_text(&table->text) + start, table->text.length - start);
    size_t wanted = length > (size_t)abs(width) ? length : (size_t)abs(width);

    if (table->column == table->widths.count)
        CTR_APPEND(&table->pool, table->widths) = 0;
    if (wanted > table->widths.items[table->column])
        table->widths.items[table->column] = wanted;
    table->column++;
    CTR_APPEND(&table->pool, table->cells) =
        (struct ctr_cell){(uint32_t)table->text.length, width < 0, is_tight, false, fill};
}

void ctr_table_cell(struct ctr_table *table, int width)
{
    end_cell(table, width, false, 0);
}

void ctr_table_tight_cell(struct ctr_table *table, int width)
{
    end_cell(table, width, true, 0);
}

void ctr_table_rule(struct ctr_table *table, char fill, bool is_tight)
{
    end_cell(table, 0, is_tight, fill);
}

void ctr_table_line(struct ctr_table *table)
{
    CTR_APPEND(&table->pool, table->cells) =
        (struct ctr_cell){.end = (uint32_t)table->text.length, .ends_line = true};
    table->column = 0;
}

void ctr_table_write(struct ctr_table *table, struct ctr_buffer *output)
{
    const char *text = ctr_buffer_text(&table->text);
    size_t start = 0, column = 0, line_start = output->length;

    CTR_EACH (cell, table->cells) {
        size_t length = cell->end - start;

        if (cell->ends_line) {
            while (output->length > line_start && output->data[output->length - 1] == ' ')
                output->length--;
            ctr_buffer_add_n(output, text + start, length);
            ctr_buffer_add(output, "\n");
            line_start = output->length;
            column = 0;
        } else {
            size_t padding = table->widths.items[column++] - shown_width(text + start, length);
            char fill = (char)(cell->fill ? cell->fill : ' ');

            ctr_buffer_repeat(output, fill, cell->is_left ? 0 : padding);
            ctr_buffer_add_n(output, text + start, length);
            ctr_buffer_repeat(output, fill, (cell->is_left ? padding : 0) + !cell->is_tight);
        }
        start = cell->end;
    }
    table->cells.count = table->text.length = 0;
}

void ctr_table_free(struct ctr_table *table)
{
    ctr_buffer_free(&table->text);
    ctr_pool_free(&table->pool);
    *table = (struct ctr_table){0};
}

void ctr_table_word(struct ctr_table *table, const char *word, int width)
{
    ctr_buffer_add_printable(&table->text, word);
    ctr_table_cell(table, width);
}

void ctr_table_number(struct ctr_table *table, uint64_t number, int width)
{
    ctr_buffer_add_count(&table->text, number);
    ctr_table_cell(table, width);
}

void ctr_table_count(struct ctr_table *table, const struct ctr_count *count, int width)
{
    if (ctr_has_value(count))
        ctr_table_number(table, count->value, width);
    else
        ctr_table_word(table, "-", width);
}

void ctr_buffer_add_figure(struct ctr_buffer *text, double number)
{
    double size = fabs(number);

    if (!isfinite(number))
        ctr_buffer_add(text, "-");
    else if (size >= 1e4)
        ctr_buffer_add_fixed(text, number, 0);
    else if (size >= 0.1 || size == 0)
        ctr_buffer_add_fixed(text, number, 2);
    else if (size >= 1e-4)
        ctr_buffer_add_fixed(text, number, 5);
    else
        ctr_buffer_printf(text, "%.2e", number);
}

void ctr_table_real(struct ctr_table *table, double number, int width)
{
    ctr_buffer_add_figure(&table->text, number);
    ctr_table_cell(table, width);
}

void ctr_table_fixed(struct ctr_table *table, double number, unsigned decimals, int width)
{
    ctr_buffer_add_fixed(&table->text, number, decimals);
    ctr_table_cell(table, width);
}

void ctr_table_seconds(struct ctr_table *table, int64_t nanoseconds, int width)
{
    ctr_buffer_add_decimal(&table->text,
                           (uint64_t)(nanoseconds + CTR_MILLISECOND / 2) / CTR_MILLISECOND, 3);
    ctr_table_cell(table, width);
}

void ctr_caveats_note(struct ctr_caveats *caveats, const struct ctr_count *count)
{
    uint32_t coverage = count->coverage ? count->coverage : 1;

    if (count->quality == CTR_ESTIMATED &&
        (!caveats->least_coverage || coverage < caveats->least_coverage))
        caveats->least_coverage = coverage;
    caveats->is_partial |= count->missing_parts && ctr_has_value(count);
}

static void add_percent(struct ctr_buffer *text, const char *prefix, uint32_t share)
{
    uint32_t percent = (share + CTR_WHOLE / 200) / (CTR_WHOLE / 100);

    ctr_buffer_add(text, prefix);
    if (percent)
        ctr_buffer_add_count(text, percent);
    else /* 0% would say that nothing was counted */
        ctr_buffer_add(text, "<1");
    ctr_buffer_add(text, "%");
}

void ctr_table_comment(struct ctr_table *table, const char *label, struct ctr_caveats caveats,
                       uint32_t ran)
{
    struct ctr_buffer *text = &table->text;

    if (label || caveats.least_coverage || caveats.is_partial || ran)
        ctr_buffer_add(text, "  #");
    if (label) {
        ctr_buffer_add(text, " ");
        ctr_buffer_add_printable(text, label);
    }
    if (ran)
        add_percent(text, " ran ", ran);
    if (caveats.is_partial)
        ctr_buffer_add(text, " partial");
    if (caveats.least_coverage)
        add_percent(text, " ~", caveats.least_coverage);
    ctr_table_line(table);
}
