/* --info: what a recording says of its run. */
#include "cli/replay.h"

#include "base/clock.h"
#include "cli/listing.h"
#include "report/header.h"
#include "report/json_text.h"
#include "report/metadata.h"
#include "report/reader.h"
#include "report/text.h"

static void keep_record(void *records, json_t *record)
{
    json_array_append(records, record);
}

static void keep_summary(void *records, json_t *record)
{
    if (ctr_record_is(record, "summary"))
        json_array_append(records, record);
}

static void add_field(struct ctr_table *table, const char *title, const char *text)
{
    ctr_buffer_add_printable(&table->text, title);
    ctr_buffer_add(&table->text, *title ? ":" : "");
    ctr_table_cell(table, -1);
    ctr_table_word(table, text, -1);
    ctr_table_line(table);
}

static void add_summary(struct ctr_listing *listing, json_t *summary)
{
    const char *key;
    json_t *value;

    json_object_foreach (summary, key, value)
        if (json_is_integer(value))
            add_field(&listing->table, key,
                      ctr_pool_printf(&listing->session->pool, "%lld", json_integer_value(value)));
}

static void add_text(struct ctr_listing *listing, const json_t *header, const json_t *records,
                     const struct ctr_ending *ending)
{
    struct ctr_pool *pool = &listing->session->pool;
    json_t *lines = ctr_metadata_lines(header), *line;
    size_t index;

    json_array_foreach (lines, index, line)
        add_field(&listing->table, json_string_value(json_array_get(line, 0)),
                  json_string_value(json_array_get(line, 1)));
    json_decref(lines);
    add_field(&listing->table, "length",
              ctr_pool_printf(pool, "%.3f s, %zu lines%s", ctr_seconds(ending->time), ending->lines,
                              ending->is_cut_off ? "; it was cut off" : ""));
    if (!listing->session->run.layout)
        add_summary(listing, json_array_get(records, 0));
    if (ending->status >= 0)
        add_field(&listing->table, "exit status", ctr_pool_printf(pool, "%d", ending->status));
    ctr_table_write(&listing->table, &listing->output.text);
    ctr_text_records(records, &listing->output.text);
}

static void add_json(struct ctr_listing *listing, json_t *header, const json_t *records,
                     const struct ctr_ending *ending)
{
    json_t *record, *end = ctr_end_record(ending->status);
    size_t index;

    ctr_listing_add(listing, json_incref(header), "");
    json_array_foreach (records, index, record)
        ctr_listing_add(listing, json_incref(record), "");
    json_object_update_new(end, json_pack("{sf sb}", "time", ctr_seconds(ending->time), "cut_off",
                                          ending->is_cut_off));
    ctr_listing_add(listing, end, "");
}

bool ctr_describe_recording(struct ctr_session *session)
{
    struct ctr_reader *reader = ctr_session_open_recording(session);
    json_t *records = json_array();
    struct ctr_listing listing;
    struct ctr_ending ending;
    const struct ctr_visitor visitor = {.context = records,
                                        .record = session->run.layout ? keep_record : keep_summary};
    bool is_well = reader && ctr_reader_read(reader, &visitor, &ending, &session->error) &&
                   ctr_listing_open(&listing, session);

    if (is_well && listing.is_json)
        add_json(&listing, session->run.metadata, records, &ending);
    else if (is_well)
        add_text(&listing, session->run.metadata, records, &ending);
    json_decref(records);
    ctr_reader_close(reader);
    return is_well && ctr_listing_close(&listing);
}
