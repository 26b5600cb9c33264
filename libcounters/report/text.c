#include "report/text.h"

static void add_rows(struct ctr_sink *sink, ctr_rows rows)
{
    static void (*const styles[])(struct ctr_text *, ctr_rows) = {
        [CTR_TEXT_LINES] = ctr_text_lines,   [CTR_TEXT_DEVICES] = ctr_text_devices,
        [CTR_TEXT_TRAPS] = ctr_text_traps,   [CTR_TEXT_TLB] = ctr_text_tlb,
        [CTR_TEXT_TLB_SIZES] = ctr_text_tlb,
    };
    struct ctr_text *text = sink->state;

    if (!text->run->layout->hides_rows)
        styles[text->run->layout->text](text, rows);
    ctr_table_write(&text->table, &sink->output.text);
}

static void begin(struct ctr_sink *sink)
{
    struct ctr_text *text = CTR_NEW(&sink->pool, struct ctr_text, 1);

    *text = (struct ctr_text){.run = sink->run,
                              .sink = sink,
                              .kept_columns = ctr_kept_columns(sink->run),
                              .records = json_array()};
    sink->state = text;
}

static void keep_record(struct ctr_sink *sink, json_t *record)
{
    const struct ctr_text *text = sink->state;

    if (sink->run->display.with_summary || sink->run->layout->hides_rows)
        json_array_append(text->records, record);
}

static void end(struct ctr_sink *sink, int status)
{
    struct ctr_text *text = sink->state;

    (void)status;
    ctr_text_records(text->records, &sink->output.text);
    json_decref(text->records);
    ctr_table_free(&text->table);
}

const struct ctr_format ctr_text_format = {
    .name = "text", .begin = begin, .rows = add_rows, .record = keep_record, .end = end};
