#include "report/row_reader.h"

#include "base/clock.h"
#include "report/json_text.h"

#include <math.h>

enum {
    SPARSE_KEY_LIMIT = 1 << 17
};

int64_t ctr_json_nanoseconds(const json_t *object, const char *key)
{
    double seconds = ctr_json_number(object, key, -1);

    return seconds >= 0 && seconds < 4e9 ? (int64_t)(seconds * (double)CTR_SECOND + 0.5) : -1;
}

static const char *intern(struct ctr_row_reader *reader, const char *text)
{
    return ctr_intern(&reader->labels, reader->pool, text);
}

void ctr_row_reader_free(struct ctr_row_reader *reader)
{
    ctr_hash_clear(&reader->labels);
    json_decref(reader->columns);
    ctr_pool_free(&reader->names);
}

static json_t *columns_of(struct ctr_row_reader *reader, int index)
{
    if (!reader->columns) {
        reader->columns = json_array();
        CTR_EACH (set, reader->run->sets) {
            json_t *columns = json_object();

            for (size_t i = 0; i < (*set)->events.count; i++)
                json_object_set_new(columns, (*set)->events.items[i].key,
                                    json_integer((json_int_t)i));
            json_array_append_new(reader->columns, columns);
        }
    }
    return json_array_get(reader->columns, (size_t)index);
}

/* Valid until the next call. A sparse set learns its keys as they come. */
static struct ctr_count *count_for(struct ctr_row_reader *reader, struct ctr_batch *batch,
                                   struct ctr_row *row, const char *key)
{
    struct ctr_set *set = reader->run->sets.items[row->set];
    json_t *columns = columns_of(reader, row->set), *index = json_object_get(columns, key);

    if (index)
        return &row->counts[json_integer_value(index)];
    if (!reader->run->layout->is_sparse || set->events.count >= SPARSE_KEY_LIMIT)
        return NULL;
    json_object_set_new(columns, key, json_integer((json_int_t)set->events.count));
    CTR_APPEND(reader->pool, set->events) = (struct ctr_event){
        .key = intern(reader, key), .mode = CTR_BOTH_MODES, .source = CTR_FROM_PROC, .column = -1};
    ctr_row_widen(&batch->pool, row, set);
    return &row->counts[row->width - 1];
}

static uint32_t share_of(const json_t *object, const char *key)
{
    double share = ctr_json_number(object, key, 0);

    return share > 0 ? ctr_share(share, 1) : 0;
}

/* Programs that filter a recording may write 812 as 812.0, or a large count as 1e+17. */
static bool read_integer(const json_t *value, uint64_t *integer)
{
    double number = json_number_value(value);

    if (!json_is_number(value) || number < 0 || (json_is_real(value) && number >= 0x1p63))
        return false;
    *integer = json_is_integer(value) ? (uint64_t)json_integer_value(value) : (uint64_t)number;
    return (double)*integer == number;
}

static bool read_count(struct ctr_row_reader *reader, const json_t *object, const char *key,
                       const json_t *value, bool has_caveats, struct ctr_count *count)
{
    uint64_t integer;

    if (json_is_null(value)) {
        *count = ctr_missing(intern(reader, ctr_json_text(json_object_get(object, "missing"), key,
                                                          "the recording gives no reason")));
        return true;
    }
    if (!read_integer(value, &integer))
        return false;
    *count = ctr_exact(integer);
    if (!has_caveats)
        return true;

    const json_t *estimate = json_object_get(json_object_get(object, "estimated"), key);
    count->reason = intern(reader, ctr_json_text(json_object_get(object, "partial"), key, NULL));
    count->missing_parts = count->reason != NULL;
    if (estimate) {
        count->quality = CTR_ESTIMATED;
        count->raw = read_integer(json_object_get(estimate, "raw"), &integer) ? integer : 0;
        count->coverage = share_of(estimate, "coverage");
    }
    return true;
}

static bool read_figures(struct ctr_row_reader *reader, json_t *object, struct ctr_batch *batch,
                         struct ctr_row *row)
{
    const struct ctr_set *set = ctr_set_of(reader->run, row);
    bool has_caveats = json_object_get(object, "estimated") || json_object_get(object, "partial");
    const char *key;
    json_t *value;

    for (size_t i = 0; !reader->run->layout->is_sparse && i < row->width; i++)
        row->counts[i] = ctr_unused();
    json_object_foreach (json_object_get(object, "counts"), key, value) {
        struct ctr_count *count = count_for(reader, batch, row, key);

        if (!count || !read_count(reader, object, key, value, has_caveats, count))
            return false;
    }
    for (size_t i = 0; i < set->metrics.count; i++)
        if (!set->metrics.items[i].formula)
            row->metrics[i] = ctr_json_number(json_object_get(object, "metrics"),
                                              set->metrics.items[i].name, NAN);
    row->span = ctr_json_nanoseconds(object, "seconds");
    row->ran = share_of(object, "ran");
    return row->span >= 0;
}

static void read_subject(struct ctr_row_reader *reader, const json_t *object, struct ctr_row *row)
{
    const char *name = ctr_json_text(object, "name", NULL),
               *args = ctr_json_text(object, "args", NULL);

    for (size_t i = 0; i < CTR_LABELS; i++)
        row->subject.label[i] = intern(reader, ctr_json_text(object, ctr_label_names[i], NULL));
    for (size_t i = 0; i < CTR_IDS; i++)
        row->subject.id[i] = ctr_json_index(object, ctr_id_names[i], CTR_NONE);
    row->name = name ? ctr_pool_copy(&reader->names, name) : NULL;
    row->args = args ? ctr_pool_copy(&reader->names, args) : NULL;
    row->members = (uint32_t)ctr_json_index(object, "members", 0);
    row->child = ctr_json_index(object, "child", 0);
}

bool ctr_row_read(struct ctr_row_reader *reader, json_t *object, enum ctr_row_type type,
                  struct ctr_batch *batch)
{
    const struct ctr_run *run = reader->run;
    int set = ctr_json_index(object, "set", CTR_NONE);
    int64_t time = ctr_json_nanoseconds(object, "time");
    bool is_marker = type == CTR_FORK || type == CTR_EXEC;

    if (time < 0 || (set == CTR_NONE ? !is_marker : (size_t)set >= run->sets.count) ||
        (!run->layout->has_life_events && type > CTR_TOTAL))
        return false;

    struct ctr_row *row =
        ctr_batch_add(batch, type, set == CTR_NONE ? NULL : run->sets.items[set], set);
    row->time = time;
    read_subject(reader, object, row);
    if (set == CTR_NONE || read_figures(reader, object, batch, row))
        return true;
    batch->rows.count--;
    return false;
}
