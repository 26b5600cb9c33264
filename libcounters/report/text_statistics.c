/* cputrack's table for repeated runs: means with their confidence intervals, and comparisons. */
#include "report/json_text.h"
#include "report/text.h"

#include <math.h>

enum {
    NAME_WIDTH = 16,
    VALUE_WIDTH = 12,
    PERCENT_WIDTH = 8
};

static void add_percent(struct ctr_table *table, double percent, bool with_sign)
{
    if (isfinite(percent))
        ctr_buffer_printf(&table->text, with_sign ? "%+.2f%%" : "%.2f%%", percent);
    else
        ctr_buffer_add(&table->text, "-");
    ctr_table_cell(table, PERCENT_WIDTH);
}

static void add_mean(struct ctr_table *table, const json_t *figures)
{
    double mean = ctr_json_number(figures, "mean", NAN),
           margin = ctr_json_number(figures, "high", NAN) - mean;

    ctr_table_real(table, mean, VALUE_WIDTH);
    add_percent(table, margin == 0 ? 0 : 100 * margin / fabs(mean), false);
}

static void add_titles(struct ctr_table *table, const json_t *first)
{
    const json_t *other = json_object_get(first, "other");

    ctr_buffer_printf(&table->text, "# %.0f runs", ctr_json_number(first, "runs", 0));
    if (other)
        ctr_buffer_printf(&table->text, ", against %.0f of the other",
                          ctr_json_number(other, "runs", 0));
    ctr_buffer_add(&table->text, "; +- is the 95% confidence interval");
    ctr_table_line(table);
    ctr_table_word(table, "event", -NAME_WIDTH);
    ctr_table_word(table, "mean", VALUE_WIDTH);
    ctr_table_word(table, "+-", PERCENT_WIDTH);
    ctr_table_word(table, other ? "other" : "min", VALUE_WIDTH);
    ctr_table_word(table, other ? "+-" : "max", other ? PERCENT_WIDTH : VALUE_WIDTH);
    if (other) {
        ctr_table_word(table, "change", PERCENT_WIDTH);
        ctr_table_word(table, "+-", PERCENT_WIDTH);
    }
    ctr_table_line(table);
}

static void add_line(struct ctr_table *table, const json_t *record, bool compares)
{
    const char *verdict = ctr_json_text(record, "verdict", NULL);

    ctr_table_word(table, ctr_json_text(record, "event", ""), -NAME_WIDTH);
    add_mean(table, record);
    if (compares) {
        add_mean(table, json_object_get(record, "other"));
        add_percent(table, ctr_json_number(record, "change_pct", NAN), true);
        add_percent(table, ctr_json_number(record, "change_margin_pct", NAN), false);
    } else {
        ctr_table_real(table, ctr_json_number(record, "min", NAN), VALUE_WIDTH);
        ctr_table_real(table, ctr_json_number(record, "max", NAN), VALUE_WIDTH);
    }
    if (json_is_true(json_object_get(record, "estimated")))
        ctr_buffer_add(&table->text, "  # estimated");
    else if (verdict)
        ctr_buffer_add(&table->text, "  #");
    if (verdict) {
        ctr_buffer_printf(&table->text, " limit %+g%%: ", ctr_json_number(record, "limit_pct", 0));
        ctr_buffer_add_printable(&table->text, verdict);
    }
    ctr_table_line(table);
}

void ctr_text_statistics(const json_t *records, struct ctr_table *table)
{
    const json_t *first = NULL;
    json_t *record;
    size_t index;

    json_array_foreach (records, index, record) {
        if (!ctr_record_is(record, "statistics"))
            continue;
        if (!first)
            add_titles(table, first = record);
        add_line(table, record, json_object_get(first, "other"));
    }
}
