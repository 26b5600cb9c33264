/*
 * JSON Lines, which is also the recording format. Rows are put together from strings that jansson
 * has escaped: building a tree for each would cost more than reading the counters.
 */
#include "report/format.h"
#include "report/header.h"
#include "report/json_text.h"

#include <math.h>

/* A member of the row that is an object, opened only when it gets its first member. */
struct group {
    struct ctr_buffer *text;
    const char *key;
    bool is_open;
};

static void add_key(struct ctr_buffer *text, const char *key)
{
    ctr_buffer_add(text, ",\"");
    ctr_buffer_add(text, key);
    ctr_buffer_add(text, "\":");
}

static void add_number(struct ctr_buffer *text, const char *key, int64_t number, unsigned decimals)
{
    add_key(text, key);
    ctr_buffer_add_decimal(text, (uint64_t)number, decimals);
}

static void add_string(struct ctr_buffer *text, const char *key, const char *string)
{
    if (!string)
        return;
    add_key(text, key);
    ctr_buffer_add_json_string(text, string);
}

static void add_real(struct ctr_buffer *text, double number)
{
    if (isfinite(number))
        ctr_buffer_add_real(text, number);
    else
        ctr_buffer_add(text, "null");
}

static void add_member(struct group *group, const char *key)
{
    if (!group->is_open)
        add_key(group->text, group->key);
    ctr_buffer_add(group->text, group->is_open ? "," : "{");
    ctr_buffer_add_json_string(group->text, key);
    ctr_buffer_add(group->text, ":");
    group->is_open = true;
}

static void close_group(struct group *group, bool even_if_empty)
{
    if (group->is_open) {
        ctr_buffer_add(group->text, "}");
    } else if (even_if_empty) {
        add_key(group->text, group->key);
        ctr_buffer_add(group->text, "{}");
    }
}

enum aspect {
    COUNTS,
    RATES,
    ESTIMATED,
    MISSING,
    PARTIAL
};

static bool has_aspect(const struct ctr_run *run, const struct ctr_count *count, enum aspect aspect)
{
    switch (aspect) {
    case ESTIMATED:
        return count->quality == CTR_ESTIMATED;
    case MISSING:
        return count->quality == CTR_MISSING;
    case PARTIAL:
        return count->missing_parts && ctr_has_value(count);
    default:
        return count->quality != CTR_UNUSED &&
               (!run->layout->is_sparse || count->value || count->quality != CTR_EXACT ||
                count->missing_parts);
    }
}

static void add_value(struct ctr_buffer *text, const struct ctr_row *row, size_t event,
                      enum aspect aspect)
{
    const struct ctr_count *count = &row->counts[event];

    if (aspect == COUNTS && ctr_has_value(count)) {
        ctr_buffer_add_count(text, count->value);
    } else if (aspect == COUNTS || aspect == RATES) {
        add_real(text, ctr_row_rate(row, event));
    } else if (aspect == ESTIMATED) {
        ctr_buffer_add(text, "{\"raw\":");
        ctr_buffer_add_count(text, count->raw);
        add_number(text, "coverage", count->coverage, 6);
        ctr_buffer_add(text, "}");
    } else {
        ctr_buffer_add_json_string(text, count->reason);
    }
}

static void add_aspect(struct ctr_sink *sink, const struct ctr_row *row, enum aspect aspect)
{
    static const char *const keys[] = {"counts", "rates", "estimated", "missing", "partial"};
    const struct ctr_set *set = ctr_set_of(sink->run, row);
    struct group group = {&sink->output.text, keys[aspect], false};

    for (size_t i = 0; i < row->width; i++) {
        if (!has_aspect(sink->run, &row->counts[i], aspect) ||
            (sink->run->display.only &&
             !ctr_key_is_shown(&sink->run->display, set->events.items[i].key)))
            continue;
        add_member(&group, set->events.items[i].key);
        add_value(group.text, row, i, aspect);
    }
    close_group(&group, aspect <= RATES);
}

static void add_figures(struct ctr_sink *sink, const struct ctr_row *row)
{
    const struct ctr_set *set = ctr_set_of(sink->run, row);
    struct group metrics = {&sink->output.text, "metrics", false};
    bool is_all_exact = true;

    add_number(metrics.text, "set", row->set, 0);
    if (row->ran)
        add_number(metrics.text, "ran", row->ran, 6);
    add_aspect(sink, row, COUNTS);
    if (sink->run->layout->has_rates)
        add_aspect(sink, row, RATES);
    for (size_t i = 0; i < set->metrics.count; i++) {
        if (!ctr_row_has_metric(row, &set->metrics.items[i]))
            continue;
        add_member(&metrics, set->metrics.items[i].name);
        add_real(metrics.text, row->metrics[i]);
    }
    close_group(&metrics, false);
    for (size_t i = 0; i < row->width; i++)
        is_all_exact &= row->counts[i].quality != CTR_ESTIMATED && !row->counts[i].missing_parts;
    for (enum aspect aspect = ESTIMATED; !is_all_exact && aspect <= PARTIAL; aspect++)
        add_aspect(sink, row, aspect);
}

static void add_row(struct ctr_sink *sink, const struct ctr_row *row)
{
    struct ctr_buffer *text = &sink->output.text;

    ctr_buffer_add(text, "{\"type\":");
    ctr_buffer_add_json_string(text, ctr_row_type_names[row->type]);
    add_number(text, "time", row->time, 9);
    if (row->set != CTR_NONE)
        add_number(text, "seconds", row->span, 9);
    for (size_t i = 0; i < CTR_LABELS; i++)
        add_string(text, ctr_label_names[i], row->subject.label[i]);
    for (size_t i = 0; i < CTR_IDS; i++)
        if (row->subject.id[i] != CTR_NONE)
            add_number(text, ctr_id_names[i], row->subject.id[i], 0);
    add_string(text, "name", row->name);
    if (row->members)
        add_number(text, "members", row->members, 0);
    if (row->child)
        add_number(text, "child", row->child, 0);
    add_string(text, "args", row->args);
    if (row->set != CTR_NONE)
        add_figures(sink, row);
    ctr_buffer_add(text, "}\n");
}

static void begin(struct ctr_sink *sink)
{
    ctr_buffer_add_json_line(&sink->output.text, ctr_header_write(sink->run));
}

static void add_rows(struct ctr_sink *sink, ctr_rows rows)
{
    CTR_EACH (row, rows)
        add_row(sink, *row);
}

static void add_record(struct ctr_sink *sink, json_t *record)
{
    ctr_buffer_add_json_line(&sink->output.text, json_incref(record));
}

static void end(struct ctr_sink *sink, int status)
{
    ctr_buffer_add_json_line(&sink->output.text, ctr_end_record(status));
}

const struct ctr_format ctr_json_format = {
    .name = "json",
    .shows_metadata = true,
    .keeps_quiet = true,
    .begin = begin,
    .rows = add_rows,
    .record = add_record,
    .end = end,
};
