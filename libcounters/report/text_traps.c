/* trapstat's table: a line for each trap and a column for each CPU, wrapped to the terminal. */
#include "report/text.h"

#include "base/parse.h"

#include <math.h>
#include <stdlib.h>

enum {
    VECTOR_WIDTH = 3,
    NAME_WIDTH = 20,
    VALUE_WIDTH = 8,
    COLUMNS_IN_A_FILE = 6
};

static void add_value(const struct ctr_run *run, const struct ctr_row *row, size_t event,
                      struct ctr_buffer *text)
{
    const struct ctr_count *count = ctr_row_count(row, event);
    double rate = ctr_row_rate(row, event);

    if (!ctr_has_value(count))
        ctr_buffer_add(text, "-");
    else if (!count->value || run->display.accumulates || run->display.shows_counts || isnan(rate))
        ctr_buffer_add_count(text, count->value);
    else /* what did happen must not round to 0 */
        ctr_buffer_add_fixed(text, rate, rate >= 0.5 ? 0 : rate >= 0.05 ? 1 : 4);
}

/* A program's total is shown if it ended, or if nothing else was. */
bool ctr_text_shows_traps(struct ctr_text *text, const struct ctr_row *row)
{
    text->has_shown_exit |= row->type == CTR_EXIT;
    if (row->type == CTR_TICK)
        text->titled = text->run->sets.items[0];
    return row->type == CTR_TICK || (row->type == CTR_TOTAL && !text->run->layout->totals &&
                                     (text->has_shown_exit || !text->titled));
}

enum trap_kind { /* in the order shown */
    COUNTED,
    NAMED_IRQ,
    NUMBERED_IRQ,
    SOFT_IRQ
};

static enum trap_kind kind_of(const struct ctr_event *event)
{
    if (event->source != CTR_FROM_PROC)
        return COUNTED;
    if (ctr_after(event->key, "softirq-"))
        return SOFT_IRQ;
    return ctr_irq_of_key(event->key) == CTR_NONE ? NAMED_IRQ : NUMBERED_IRQ;
}

static int compare_traps(const void *a, const void *b, void *context)
{
    const struct ctr_event *events = context, *left = &events[*(const size_t *)a],
                           *right = &events[*(const size_t *)b];
    enum trap_kind kind = kind_of(left), other = kind_of(right);

    if (kind != other)
        return kind < other ? -1 : 1;
    return kind == COUNTED ? (int)(left - right) : strverscmp(left->key, right->key);
}

/* A trap is shown from the time it first fires, or at once if it was asked for or is missing. */
static void choose_traps(struct ctr_text *text, ctr_rows rows)
{
    const struct ctr_run *run = text->run;
    const struct ctr_set *set = run->sets.items[0];
    bool *is_shown = CTR_RESERVE(&text->sink->pool, text->is_shown.items, set->events.count);

    for (size_t i = text->is_shown.count; run->display.only && i < set->events.count; i++)
        is_shown[i] = ctr_key_is_shown(&run->display, set->events.items[i].key);
    text->is_shown.count = set->events.count;
    CTR_EACH (row, rows)
        for (size_t i = 0; !run->display.only && i < (*row)->width; i++)
            is_shown[i] |= (*row)->counts[i].value ||
                           ((*row)->counts[i].quality == CTR_MISSING && !run->layout->totals);
    text->traps.count = 0;
    for (size_t i = 0; i < set->events.count; i++) {
        is_shown[i] |= !run->display.only && set->events.items[i].missing;
        if (is_shown[i] && !set->events.items[i].is_hidden)
            CTR_APPEND(&text->sink->pool, text->traps) = i;
    }
    if (text->traps.count)
        qsort_r(text->traps.items, text->traps.count, sizeof(size_t), compare_traps,
                set->events.items);
}

static void add_vector(struct ctr_buffer *text, const char *key)
{
    int irq = ctr_irq_of_key(key);

    if (irq == CTR_NONE)
        ctr_buffer_add(text, "-");
    else
        ctr_buffer_add_count(text, (uint64_t)irq);
}

static void start_parsable(struct ctr_buffer *line, const struct ctr_row *row, const char *name)
{
    ctr_buffer_add_count(line, (uint64_t)row->time);
    ctr_buffer_add(line, " ");
    ctr_subject_add_id(&row->subject, line);
    ctr_buffer_add(line, " ");
    add_vector(line, name);
    ctr_buffer_add(line, " ");
    ctr_buffer_add_printable(line, name);
    ctr_buffer_add(line, " ");
}

static void add_parsable(struct ctr_text *text, const struct ctr_row *row)
{
    const struct ctr_set *set = text->run->sets.items[0];
    struct ctr_buffer *line = &text->sink->output.text;

    CTR_EACH (trap, text->traps) {
        start_parsable(line, row, set->events.items[*trap].key);
        add_value(text->run, row, *trap, line);
        ctr_buffer_add(line, "\n");
    }
    for (size_t i = 0; i < set->metrics.count; i++) {
        start_parsable(line, row, set->metrics.items[i].name);
        ctr_buffer_add_figure(line, row->metrics[i]);
        ctr_buffer_add(line, "\n");
    }
}

static void add_name(struct ctr_table *table, const char *name)
{
    ctr_buffer_add_printable(&table->text, name);
    ctr_table_tight_cell(table, -NAME_WIDTH);
    ctr_table_word(table, "|", 1);
}

static void add_header(struct ctr_table *table, ctr_rows columns)
{
    ctr_table_word(table, "vct", VECTOR_WIDTH);
    add_name(table, "name");
    CTR_EACH (row, columns) {
        ctr_subject_add_word(&(*row)->subject, &table->text);
        ctr_table_cell(table, VALUE_WIDTH);
    }
    ctr_table_line(table);
    ctr_table_rule(table, '-', false);
    ctr_table_rule(table, '-', true);
    ctr_buffer_add(&table->text, "+");
    ctr_table_rule(table, '-', false);
    for (size_t i = 0; i < columns.count; i++)
        ctr_table_rule(table, '-', i + 1 == columns.count);
    ctr_table_line(table);
}

/* With many tables, each leaves out the traps that did not fire on its CPUs. */
static bool fired_on(ctr_rows columns, size_t event)
{
    CTR_EACH (row, columns)
        if (ctr_row_count(*row, event)->value || ctr_row_count(*row, event)->missing_parts)
            return true;
    return false;
}

static void add_table(struct ctr_text *text, ctr_rows columns, bool is_one_of_many)
{
    const struct ctr_set *set = text->run->sets.items[0];
    struct ctr_table *table = &text->table;

    add_header(table, columns);
    CTR_EACH (trap, text->traps) {
        struct ctr_caveats caveats = {0};
        size_t i = *trap;

        if (is_one_of_many && !text->run->display.only && !fired_on(columns, i))
            continue;
        add_vector(&table->text, set->events.items[i].key);
        ctr_table_cell(table, VECTOR_WIDTH);
        add_name(table, set->events.items[i].key);
        CTR_EACH (row, columns) {
            ctr_caveats_note(&caveats, ctr_row_count(*row, i));
            add_value(text->run, *row, i, &table->text);
            ctr_table_cell(table, VALUE_WIDTH);
        }
        ctr_table_comment(table, NULL, caveats, 0);
    }
    for (size_t i = 0; i < set->metrics.count; i++) {
        ctr_table_word(table, "-", VECTOR_WIDTH);
        add_name(table, set->metrics.items[i].name);
        CTR_EACH (row, columns)
            ctr_table_real(table, (*row)->metrics[i], VALUE_WIDTH);
        ctr_table_line(table);
    }
    ctr_table_line(table);
    ctr_table_write(table, &text->sink->output.text);
}

static size_t columns_that_fit(struct ctr_text *text, ctr_rows rows)
{
    const struct ctr_set *set = text->run->sets.items[0];
    size_t width, height, name_width = NAME_WIDTH, value_width = VALUE_WIDTH;
    struct ctr_buffer *scratch = &text->table.text;

    if (!ctr_output_size(&text->sink->output, &width, &height))
        return COLUMNS_IN_A_FILE;
    CTR_EACH (trap, text->traps) {
        size_t i = *trap, length = strlen(set->events.items[i].key);

        name_width = length > name_width ? length : name_width;
        CTR_EACH (row, rows) {
            add_value(text->run, *row, i, scratch);
            value_width = scratch->length > value_width ? scratch->length : value_width;
            scratch->length = 0;
        }
    }
    size_t margin = VECTOR_WIDTH + name_width + 3;
    return width > margin + value_width ? (width - margin) / (value_width + 1) : 1;
}

void ctr_text_traps(struct ctr_text *text, ctr_rows rows)
{
    if (!ctr_text_shows_traps(text, rows.items[0]))
        return;
    choose_traps(text, rows);
    if (text->run->display.is_parsable) {
        CTR_EACH (row, rows)
            add_parsable(text, *row);
        return;
    }
    size_t fit = columns_that_fit(text, rows);
    for (size_t first = 0; first < rows.count; first += fit) {
        size_t left = rows.count - first;

        add_table(text, (ctr_rows){rows.items + first, left < fit ? left : fit},
                  rows.count > 2 * fit);
    }
}
