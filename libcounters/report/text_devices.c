/* busstat's lines: each device with its events' names beside their counts. */
#include "report/text.h"

#include "base/clock.h"

enum {
    TIME_WIDTH = 4,
    DEVICE_WIDTH = 6,
    NAME_WIDTH = 20,
    VALUE_WIDTH = 11
};

static size_t shown_columns(const struct ctr_set *set)
{
    size_t columns = 0;

    CTR_EACH (event, set->events)
        columns += !event->is_hidden;
    CTR_EACH (metric, set->metrics)
        columns += !metric->is_hidden;
    return columns;
}

static void add_header(struct ctr_text *text)
{
    struct ctr_table *table = &text->table;
    size_t widest = 0;

    CTR_EACH (set, text->run->sets)
        widest = shown_columns(*set) > widest ? shown_columns(*set) : widest;
    ctr_table_word(table, "time", -TIME_WIDTH);
    ctr_table_word(table, "dev", -DEVICE_WIDTH);
    for (size_t i = 0; i < widest; i++) {
        ctr_buffer_printf(&table->text, "event%zu", i);
        ctr_table_cell(table, -NAME_WIDTH);
        ctr_buffer_printf(&table->text, "pic%zu", i);
        ctr_table_cell(table, -VALUE_WIDTH);
    }
    ctr_table_line(table);
}

static void add_line(struct ctr_text *text, const struct ctr_row *row)
{
    const struct ctr_set *set = ctr_set_of(text->run, row);
    struct ctr_table *table = &text->table;
    struct ctr_caveats caveats = {0};

    if (text->run->display.has_fractions)
        ctr_table_seconds(table, row->time, -TIME_WIDTH);
    else
        ctr_table_number(table, (uint64_t)((row->time + CTR_SECOND / 2) / CTR_SECOND), -TIME_WIDTH);
    ctr_subject_add_word(&row->subject, &table->text);
    ctr_table_cell(table, -DEVICE_WIDTH);
    for (size_t i = 0; i < set->events.count; i++) {
        ctr_caveats_note(&caveats, ctr_row_count(row, i));
        if (set->events.items[i].is_hidden)
            continue;
        ctr_table_word(table, set->events.items[i].key, -NAME_WIDTH);
        ctr_table_count(table, ctr_row_count(row, i), -VALUE_WIDTH);
    }
    for (size_t i = 0; i < set->metrics.count; i++) {
        if (set->metrics.items[i].is_hidden)
            continue;
        ctr_table_word(table, set->metrics.items[i].name, -NAME_WIDTH);
        ctr_table_real(table, row->metrics[i], -VALUE_WIDTH);
    }
    ctr_table_comment(table, NULL, caveats, 0);
}

void ctr_text_devices(struct ctr_text *text, ctr_rows rows)
{
    if (rows.items[0]->type != CTR_TICK)
        return;
    if (!text->titled && !text->run->display.no_header)
        add_header(text);
    text->titled = text->run->sets.items[0];
    CTR_EACH (row, rows)
        add_line(text, *row);
}
