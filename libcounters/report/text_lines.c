/* A line for each row and a column for each event. */
#include "report/text.h"

#include "base/clock.h"

enum {
    TIME_WIDTH = 7,
    ID_WIDTH = 3,
    PID_WIDTH = 6,
    VALUE_WIDTH = 9
};

static bool has_column(const struct ctr_text *text, const struct ctr_column *column)
{
    if (column->shown == CTR_SHOWN_WITH_PID)
        return text->run->display.with_pid;
    return column->shown == CTR_SHOWN_ALWAYS || column->key & text->kept_columns;
}

/* Linux's thread ids are wider than Solaris's, and the header must not slip when one appears. */
static int width_of(const struct ctr_run *run, const struct ctr_column *column)
{
    return column->key == CTR_ID(CTR_TID) && run->display.with_threads ? PID_WIDTH : column->width;
}

static void add_subject_titles(struct ctr_text *text, const struct ctr_row *row)
{
    const struct ctr_layout *layout = text->run->layout;
    struct ctr_table *table = &text->table;

    if (!layout->columns)
        ctr_table_word(table, ctr_subject_title(&row->subject), ID_WIDTH);
    for (const struct ctr_column *column = layout->columns; column && column->key; column++)
        if (has_column(text, column))
            ctr_table_word(table, column->title, width_of(text->run, column));
    if (!layout->type_width)
        return;
    ctr_table_word(table, "event", layout->type_width);
    if (text->run->display.bins)
        ctr_table_word(table, "sze", ID_WIDTH);
}

static void add_header(struct ctr_text *text, const struct ctr_row *row, const struct ctr_set *set)
{
    struct ctr_table *table = &text->table;

    ctr_table_word(table, text->run->layout->shows_span ? "seconds" : "time", TIME_WIDTH);
    add_subject_titles(text, row);
    CTR_EACH (event, set->events) {
        if (event->is_hidden)
            continue;
        if (set->is_named || event->column < 0)
            ctr_buffer_add_printable(&table->text, event->key);
        else
            ctr_buffer_printf(&table->text, "pic%d", event->column);
        ctr_table_cell(table, VALUE_WIDTH);
    }
    CTR_EACH (metric, set->metrics)
        if (!metric->is_hidden)
            ctr_table_word(table, metric->name, VALUE_WIDTH);
    if (row->subject.label[CTR_CGROUP] || row->subject.label[CTR_REGION_PATH])
        ctr_buffer_add(&table->text, row->subject.label[CTR_CGROUP] ? " cgroup" : " region");
    if (text->run->display.with_names)
        ctr_buffer_add(&table->text, " name");
    ctr_table_line(table);
}

static bool has_named_columns(const struct ctr_set *set)
{
    CTR_EACH (metric, set->metrics)
        if (!metric->is_hidden && metric->formula)
            return true;
    CTR_EACH (event, set->events)
        if (!event->is_hidden && event->column < 0 && strchr(event->key, ':'))
            return true;
    return set->is_named;
}

/* picN titles fit every set, so they are printed once. Names fit only their own. */
static void title_if_needed(struct ctr_text *text, const struct ctr_row *row)
{
    const struct ctr_set *set = ctr_set_of(text->run, row);

    if (text->run->display.no_header || (text->titled && !set))
        return;
    set = set ? set : text->run->sets.items[0];
    if (!text->titled ||
        (set != text->titled && (has_named_columns(set) || has_named_columns(text->titled)))) {
        add_header(text, row, set);
        text->titled = set;
    }
}

static void add_stamp(struct ctr_text *text, const struct ctr_row *row)
{
    time_t seconds = (time_t)(text->run->started / CTR_SECOND +
                              (text->run->started % CTR_SECOND + row->time) / CTR_SECOND);
    char line[64] = "";
    struct tm date;

    if (localtime_r(&seconds, &date))
        strftime(line, sizeof line,
                 *text->run->display.stamp == 'u' ? "%s" : "%a %b %e %H:%M:%S %Z %Y", &date);
    ctr_buffer_add(&text->table.text, line);
    ctr_table_line(&text->table);
}

static void add_cell(struct ctr_text *text, const struct ctr_row *row,
                     const struct ctr_column *column)
{
    int index = __builtin_ctz(column->key), width = width_of(text->run, column);
    const char *label = index < CTR_LABELS ? row->subject.label[index] : NULL;
    int id = index < CTR_LABELS ? CTR_NONE : row->subject.id[index - CTR_LABELS];

    /* A program's total has the pid of its first process, but covers them all. */
    if (id == CTR_NONE || (row->type == CTR_TOTAL && column->shown == CTR_SHOWN_WITH_PID))
        ctr_table_word(&text->table, label ? label : "all", width);
    else
        ctr_table_number(&text->table, (uint64_t)id, width);
}

static void add_subject(struct ctr_text *text, const struct ctr_row *row)
{
    const struct ctr_layout *layout = text->run->layout;
    struct ctr_table *table = &text->table;

    if (layout->columns) {
        for (const struct ctr_column *column = layout->columns; column->key; column++)
            if (has_column(text, column))
                add_cell(text, row, column);
    } else if (row->type == CTR_TOTAL) {
        ctr_table_number(table, row->members, ID_WIDTH);
    } else {
        ctr_subject_add_id(&row->subject, &table->text);
        ctr_table_cell(table, ID_WIDTH);
    }
    if (!layout->type_width)
        return;
    ctr_table_word(table, ctr_row_type_names[row->type], layout->type_width);
    if (text->run->display.bins)
        ctr_table_number(table, row->members, ID_WIDTH);
}

static void start_line(struct ctr_text *text, const struct ctr_row *row)
{
    if (text->run->layout->shows_span) {
        ctr_buffer_add_decimal(&text->table.text, (uint64_t)(row->span / CTR_MICROSECOND), 6);
        ctr_table_cell(&text->table, TIME_WIDTH);
    } else {
        ctr_table_seconds(&text->table, row->time, TIME_WIDTH);
    }
    add_subject(text, row);
}

static void add_trailing_name(struct ctr_table *table, const char *name)
{
    if (!name)
        return;
    ctr_buffer_add(&table->text, " ");
    ctr_buffer_add_printable(&table->text, name);
}

static void add_values(struct ctr_text *text, const struct ctr_row *row)
{
    const struct ctr_set *set = ctr_set_of(text->run, row);
    struct ctr_table *table = &text->table;
    struct ctr_caveats caveats = {0};

    start_line(text, row);
    for (size_t i = 0; i < set->events.count; i++) {
        ctr_caveats_note(&caveats, ctr_row_count(row, i));
        if (!set->events.items[i].is_hidden)
            ctr_table_count(table, ctr_row_count(row, i), VALUE_WIDTH);
    }
    for (size_t i = 0; i < set->metrics.count; i++)
        if (!set->metrics.items[i].is_hidden)
            ctr_table_real(table, row->metrics[i], VALUE_WIDTH);
    add_trailing_name(table, row->subject.label[CTR_CGROUP]);
    add_trailing_name(table, row->subject.label[CTR_REGION_PATH]);
    add_trailing_name(table, text->run->display.with_names ? row->name : NULL);
    ctr_table_comment(table, text->run->sets.count > 1 ? set->label : NULL, caveats, row->ran);
}

static void add_marker(struct ctr_text *text, const struct ctr_row *row)
{
    struct ctr_buffer *comment = &text->table.text;

    start_line(text, row);
    ctr_buffer_repeat(comment, ' ',
                      2 * (VALUE_WIDTH + 1) + 1); /* two empty fields, as on Solaris */
    if (row->args) {
        ctr_buffer_add(comment, "# '");
        ctr_buffer_add_printable(comment, row->args);
        ctr_buffer_add(comment, "'");
    } else {
        ctr_buffer_printf(comment, "# %d", row->child);
    }
    ctr_table_line(&text->table);
}

static bool is_shown(struct ctr_text *text, const struct ctr_row *row)
{
    if (row->type != CTR_TOTAL) {
        /* Where one row covers the whole command, its exit is the total. */
        text->has_shown_exit |= row->type == CTR_EXIT && !text->run->display.with_threads;
        return true;
    }
    return text->run->layout->type_width && !text->has_shown_exit;
}

void ctr_text_lines(struct ctr_text *text, ctr_rows rows)
{
    CTR_EACH (next, rows) {
        const struct ctr_row *row = *next;

        if (!is_shown(text, row))
            continue;
        title_if_needed(text, row);
        if (text->run->display.stamp && row->type == CTR_TICK)
            add_stamp(text, row);
        if (row->set != CTR_NONE)
            add_values(text, row);
        if (row->args || row->child)
            add_marker(text, row);
    }
}
