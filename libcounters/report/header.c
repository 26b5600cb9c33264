#include "report/header.h"

#include "base/clock.h"
#include "event/build.h"
#include "report/json_text.h"

#include <inttypes.h>
#include <linux/perf_event.h>

enum field_type {
    TEXT,
    NUMBER,
    FLAG
};

struct field {
    const char *key;
    enum field_type type;
    size_t offset;
};

#define DISPLAY(key, type, member)                      \
    {                                                   \
        key, type, offsetof(struct ctr_display, member) \
    }

static const struct field display_fields[] = {
    DISPLAY("cpus", TEXT, cpus),
    DISPLAY("by", TEXT, by),
    DISPLAY("sort", TEXT, sort),
    DISPLAY("only", TEXT, only),
    DISPLAY("stamp", TEXT, stamp),
    DISPLAY("bins", NUMBER, bins),
    DISPLAY("top", NUMBER, top),
    DISPLAY("mean", FLAG, mean),
    DISPLAY("no_header", FLAG, no_header),
    DISPLAY("accumulate", FLAG, accumulates),
    DISPLAY("counts", FLAG, shows_counts),
    DISPLAY("parsable", FLAG, is_parsable),
    DISPLAY("names", FLAG, with_names),
    DISPLAY("pid", FLAG, with_pid),
    DISPLAY("threads", FLAG, with_threads),
    DISPLAY("summary", FLAG, with_summary),
    DISPLAY("fractions", FLAG, has_fractions),
};

static const char *const combine_names[] = {
    [CTR_HIGHEST] = "highest", [CTR_SUM_OF_SOCKETS] = "sum-of-sockets"};

static void write_flag(json_t *object, const char *key, bool is_set)
{
    if (is_set)
        json_object_set_new(object, key, json_true());
}

/* Fields that are not set are left out. */
static json_t *write_display(const struct ctr_display *display)
{
    json_t *object = json_object();

    for (size_t i = 0; i < CTR_LENGTH(display_fields); i++) {
        const struct field *field = &display_fields[i];
        const void *member = (const char *)display + field->offset;

        if (field->type == TEXT && *(const char *const *)member)
            json_object_set_new(object, field->key, ctr_json_string(*(const char *const *)member));
        else if (field->type == NUMBER && *(const int *)member)
            json_object_set_new(object, field->key, json_integer(*(const int *)member));
        else if (field->type == FLAG)
            write_flag(object, field->key, *(const bool *)member);
    }
    return object;
}

static void read_display(const json_t *object, struct ctr_display *display)
{
    for (size_t i = 0; i < CTR_LENGTH(display_fields); i++) {
        const struct field *field = &display_fields[i];
        void *member = (char *)display + field->offset;

        if (field->type == TEXT && !*(const char **)member)
            *(const char **)member = ctr_json_text(object, field->key, NULL);
        else if (field->type == NUMBER && !*(int *)member)
            *(int *)member = ctr_json_index(object, field->key, 0);
        else if (field->type == FLAG)
            *(bool *)member |= json_is_true(json_object_get(object, field->key));
    }
}

json_t *ctr_encoding_json(const struct ctr_encoding *encoding)
{
    static const char *const words[] = {"config", "config1", "config2"};
    const char *pmu = encoding->pmu                            ? encoding->pmu->name
                      : encoding->type == PERF_TYPE_TRACEPOINT ? "tracepoint"
                                                               : "software";
    json_t *object =
        json_pack("{so si}", "pmu", ctr_json_string(pmu), "attr_type", (int)encoding->type);

    for (size_t i = 0; i < CTR_CONFIG_WORDS; i++)
        if (i == 0 || encoding->config[i])
            json_object_set_new(object, words[i], json_sprintf("0x%" PRIx64, encoding->config[i]));
    if (encoding->weight > 1)
        json_object_set_new(object, "weight", json_integer((json_int_t)encoding->weight));
    return object;
}

static json_t *write_event(const struct ctr_event *event)
{
    json_t *encodings = json_array();
    json_t *object =
        json_pack("{so ss ss}", "key", ctr_json_string(event->key), "mode",
                  ctr_mode_names[event->mode], "source", ctr_source_names[event->source]);

    CTR_EACH (encoding, event->encodings)
        if (encoding->weight && event->source == CTR_FROM_PERF)
            json_array_append_new(encodings, ctr_encoding_json(encoding));
    json_object_set_new(object, "encodings", encodings);
    if (event->column >= 0)
        json_object_set_new(object, "pic", json_integer(event->column));
    write_flag(object, "hidden", event->is_hidden);
    if (event->missing)
        json_object_set_new(object, "missing", ctr_json_string(event->missing));
    return object;
}

static json_t *write_metric(const struct ctr_metric *metric)
{
    json_t *object = json_pack("{so}", "name", ctr_json_string(metric->name));

    if (metric->formula)
        json_object_set_new(object, "formula", ctr_json_string(metric->formula->text));
    else
        json_object_set_new(object, "combine", json_string(combine_names[metric->combine]));
    write_flag(object, "hidden", metric->is_hidden);
    return object;
}

/* A replay's events are passed on as recorded, since it does not read their encodings. */
static json_t *write_set(const struct ctr_set *set, const json_t *recorded)
{
    json_t *events = json_array(), *metrics = json_array();

    json_array_extend(events, json_object_get(recorded, "events"));
    for (size_t i = json_array_size(events); i < set->events.count; i++)
        json_array_append_new(events, write_event(&set->events.items[i]));
    CTR_EACH (metric, set->metrics)
        json_array_append_new(metrics, write_metric(metric));
    return json_pack("{so sb so so}", "label", ctr_json_string(set->label), "named", set->is_named,
                     "events", events, "metrics", metrics);
}

/* Readers of schema 1 need these keys in any recording that they replay, even one with no rows. */
static void write_row_description(json_t *header, const struct ctr_run *run)
{
    const struct ctr_layout *layout = run->layout ? run->layout : &ctr_layouts[CTR_LAYOUT_TASKS];
    json_t *sets = json_array(), *places = json_array();

    for (size_t i = 0; i < run->sets.count; i++)
        json_array_append_new(sets,
                              write_set(run->sets.items[i],
                                        json_array_get(json_object_get(run->metadata, "sets"), i)));
    CTR_EACH (place, run->topology.places)
        json_array_append_new(places, json_pack("{si si si si so}", "cpu", place->cpu, "core",
                                                place->core, "socket", place->socket, "node",
                                                place->node, "kind", ctr_json_string(place->kind)));
    json_object_set_new(header, "topology", places);
    json_object_set_new(header, "layout", json_string(layout->name));
    json_object_set_new(header, "display", write_display(&run->display));
    json_object_set_new(header, "notes", ctr_json_strings(run->notes.items, run->notes.count));
    json_object_set_new(header, "sets", sets);
    write_flag(header, "rotates", run->rotates);
    write_flag(header, "tasks", !layout->totals);
    write_flag(header, "sparse", layout->is_sparse);
    write_flag(header, "rates", layout->has_rates);
}

json_t *ctr_header_write(const struct ctr_run *run)
{
    time_t seconds = (time_t)(run->started / CTR_SECOND);
    char started[32] = "";
    struct tm date;

    if (gmtime_r(&seconds, &date))
        strftime(started, sizeof started, "%Y-%m-%dT%H:%M:%SZ", &date);

    json_t *header =
        json_pack("{ss si ss ss si}", "type", "run", "schema", CTR_SCHEMA, "tool", run->tool,
                  "started", started, "started_ns", (int)(run->started % CTR_SECOND));
    if (run->metadata)
        json_object_update_missing(header, run->metadata);
    if (run->read_by)
        json_object_set_new(header, "read_by", json_string(run->read_by));
    if (run->read_by || run->layout)
        write_row_description(header, run);
    else
        json_object_set_new(header, "notes", ctr_json_strings(run->notes.items, run->notes.count));
    return header;
}

json_t *ctr_end_record(int status)
{
    return json_pack("{ss so}", "type", "end", "status",
                     status < 0 ? json_null() : json_integer(status));
}

static bool read_event(struct ctr_pool *pool, const json_t *object, struct ctr_set *set)
{
    int mode = ctr_name_index(ctr_mode_names, CTR_LENGTH(ctr_mode_names),
                              ctr_json_text(object, "mode", NULL));
    int source = ctr_name_index(ctr_source_names, CTR_LENGTH(ctr_source_names),
                                ctr_json_text(object, "source", NULL));
    struct ctr_event event = {
        .key = ctr_json_text(object, "key", NULL),
        .mode = (enum ctr_mode)mode,
        .source = (enum ctr_source)source,
        .column = ctr_json_index(object, "pic", -1),
        .is_hidden = json_is_true(json_object_get(object, "hidden")),
        .missing = ctr_json_text(object, "missing", NULL),
    };

    if (!event.key || mode < 0 || source < 0)
        return false;
    CTR_APPEND(pool, set->events) = event;
    return true;
}

static bool read_metric(const struct ctr_builder *builder, const json_t *object,
                        struct ctr_set *set)
{
    const char *name = ctr_json_text(object, "name", NULL),
               *formula = ctr_json_text(object, "formula", NULL);
    int combine = ctr_name_index(combine_names, CTR_LENGTH(combine_names),
                                 ctr_json_text(object, "combine", NULL));
    bool is_hidden = json_is_true(json_object_get(object, "hidden"));

    if (name && formula)
        return ctr_build_derived(builder, set, name, formula, is_hidden);
    if (!name || combine < 0 || set->metrics.count == CTR_METRIC_LIMIT)
        return false;
    CTR_APPEND(builder->pool, set->metrics) =
        (struct ctr_metric){name, NULL, (enum ctr_combine)combine, is_hidden};
    return true;
}

static bool read_set(const struct ctr_builder *builder, const json_t *object, ctr_sets *sets)
{
    struct ctr_set *set = ctr_build_empty(builder, ctr_json_text(object, "label", ""));
    json_t *item;
    size_t index;

    set->is_named = json_is_true(json_object_get(object, "named"));
    json_array_foreach (json_object_get(object, "events"), index, item)
        if (!read_event(builder->pool, item, set))
            return false;
    json_array_foreach (json_object_get(object, "metrics"), index, item)
        if (!read_metric(builder, item, set))
            return false;
    CTR_APPEND(builder->pool, *sets) = set;
    return true;
}

static bool read_place(struct ctr_pool *pool, const json_t *object, struct ctr_topology *topology)
{
    struct ctr_place place = {
        .cpu = ctr_json_index(object, "cpu", -1),
        .core = ctr_json_index(object, "core", 0),
        .socket = ctr_json_index(object, "socket", 0),
        .node = ctr_json_index(object, "node", 0),
        .kind = ctr_json_text(object, "kind", "cpu"),
    };

    CTR_APPEND(pool, topology->places) = place;
    return place.cpu > (topology->places.count > 1
                            ? topology->places.items[topology->places.count - 2].cpu
                            : -1);
}

static bool read_start(const json_t *header, int64_t *started)
{
    struct tm date = {0};

    if (!strptime(ctr_json_text(header, "started", ""), "%Y-%m-%dT%H:%M:%SZ", &date) ||
        date.tm_year < 70 || date.tm_year >= 300)
        return false;
    *started = timegm(&date) * CTR_SECOND + ctr_json_index(header, "started_ns", 0);
    return true;
}

static bool damaged(const char *key, struct ctr_error *error)
{
    return ctr_fail(error, EINVAL, "its description of the run is damaged, at \"%s\"", key);
}

bool ctr_header_read(struct ctr_pool *pool, json_t *header, struct ctr_run *run,
                     struct ctr_error *error)
{
    const struct ctr_builder builder = {.pool = pool, .error = error};
    json_t *item;
    size_t index;

    run->read_by = ctr_json_text(header, "read_by", NULL);
    if (!run->read_by && (json_object_get(header, "layout") || json_object_get(header, "sets"))) {
        run->layout = ctr_layout_find(ctr_json_text(header, "layout", ""),
                                      json_is_true(json_object_get(header, "tasks")));
        if (!run->layout)
            return damaged("layout", error);
    }
    if (!read_start(header, &run->started))
        return damaged("started", error);
    run->metadata = json_incref(header);
    run->tool = ctr_json_text(header, "tool", "");
    run->rotates = json_is_true(json_object_get(header, "rotates"));
    read_display(json_object_get(header, "display"), &run->display);
    json_array_foreach (json_object_get(header, "notes"), index, item)
        if (json_is_string(item))
            CTR_APPEND(pool, run->notes) = json_string_value(item);
    json_array_foreach (json_object_get(header, "topology"), index, item)
        if (!read_place(pool, item, &run->topology))
            return damaged("topology", error);
    json_array_foreach (json_object_get(header, "sets"), index, item)
        if (!read_set(&builder, item, &run->sets))
            return damaged("sets", error);
    if (run->layout && (!run->sets.count || (run->layout->has_one_set && run->sets.count > 1)))
        return damaged("sets", error);
    return true;
}
