/* A recording's header, as titled lines for people. */
#include "report/metadata.h"

#include "report/json_text.h"

static const struct field {
    const char *title, *object, *key;
} fields[] = {
    {"tool", NULL, "tool"},
    {"version", NULL, "version"},
    {"started", NULL, "started"},
    {"command line", NULL, "argv"},
    {"process", "program", "pid"},
    {"arguments", "program", "args"},
    {"executable", "program", "executable"},
    {"build id", "program", "build_id"},
    {"host", "machine", "host"},
    {"captured tree", "machine", "sysroot"},
    {"CPU", "machine", "cpu"},
    {"CPU id", "machine", "cpu_id"},
    {"CPUs online", "machine", "cpus_online"},
    {"core PMUs", "machine", "core_pmus"},
    {"nodes", "machine", "nodes"},
    {"memory", "machine", "memory_bytes"},
    {"load", "machine", "load"},
    {"kernel", "machine", "kernel"},
    {"distribution", "machine", "distribution"},
    {"hypervisor", "machine", "hypervisor"},
};

/* Quoted for a shell. */
static void add_word(struct ctr_buffer *text, const char *word)
{
    if (*word && !strpbrk(word, " \t\n'\"\\$`*?[]{}()<>|&;#~!")) {
        ctr_buffer_add(text, word);
        return;
    }
    ctr_buffer_add(text, "'");
    for (; *word; word++)
        ctr_buffer_add_n(text, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
    ctr_buffer_add(text, "'");
}

static void add_value(struct ctr_buffer *text, const json_t *value, bool is_bytes)
{
    json_t *item;
    size_t index;

    json_array_foreach (value, index, item) {
        ctr_buffer_add(text, index ? " " : "");
        if (json_is_string(item))
            add_word(text, json_string_value(item));
        else
            ctr_buffer_add_json(text, item);
    }
    if (json_is_string(value))
        ctr_buffer_add(text, json_string_value(value));
    else if (json_is_number(value))
        ctr_buffer_printf(text, is_bytes ? "%.0f MiB" : "%.0f",
                          json_number_value(value) / (is_bytes ? 1 << 20 : 1));
    else if (!text->length)
        ctr_buffer_add(text, "none");
}

static void add_event(struct ctr_buffer *text, const json_t *event)
{
    static const char *const words[] = {"config", "config1", "config2"};
    const char *missing = ctr_json_text(event, "missing", NULL);
    json_t *encoding;
    size_t index;

    ctr_buffer_printf(text, "%s: ", ctr_json_text(event, "key", ""));
    if (missing) {
        ctr_buffer_printf(text, "missing, as %s", missing);
        return;
    }
    ctr_buffer_printf(text, "mode %s, from %s", ctr_json_text(event, "mode", ""),
                      ctr_json_text(event, "source", ""));
    json_array_foreach (json_object_get(event, "encodings"), index, encoding) {
        ctr_buffer_add(text, index ? " + " : ", ");
        if (json_object_get(encoding, "weight"))
            ctr_buffer_printf(text, "%.0f * ", ctr_json_number(encoding, "weight", 1));
        ctr_buffer_printf(text, "%s type %.0f", ctr_json_text(encoding, "pmu", ""),
                          ctr_json_number(encoding, "attr_type", 0));
        for (size_t i = 0; i < CTR_LENGTH(words); i++)
            if (ctr_json_text(encoding, words[i], NULL))
                ctr_buffer_printf(text, " %s %s", words[i], ctr_json_text(encoding, words[i], ""));
    }
}

static void add_line(json_t *lines, const char *title, const char *text)
{
    json_array_append_new(lines, json_pack("[so]", title, ctr_json_string(text)));
}

static void add_set(json_t *lines, const json_t *set, struct ctr_buffer *text)
{
    json_t *item;
    size_t index;

    add_line(lines, "set", ctr_json_text(set, "label", ""));
    json_array_foreach (json_object_get(set, "events"), index, item) {
        text->length = 0;
        add_event(text, item);
        add_line(lines, "", ctr_buffer_text(text));
    }
    json_array_foreach (json_object_get(set, "metrics"), index, item) {
        text->length = 0;
        ctr_buffer_printf(text, "%s = %s", ctr_json_text(item, "name", ""),
                          ctr_json_text(item, "formula", "a sensor's reading"));
        add_line(lines, "", ctr_buffer_text(text));
    }
}

json_t *ctr_metadata_lines(const json_t *header)
{
    struct ctr_buffer text = {0};
    json_t *lines = json_array(), *item;
    size_t index;

    for (const struct field *field = fields; field < fields + CTR_LENGTH(fields); field++) {
        const json_t *value = json_object_get(
            field->object ? json_object_get(header, field->object) : header, field->key);

        text.length = 0;
        add_value(&text, value, strstr(field->key, "_bytes"));
        if (value)
            add_line(lines, field->title, ctr_buffer_text(&text));
    }
    json_array_foreach (json_object_get(header, "sets"), index, item)
        add_set(lines, item, &text);
    json_array_foreach (json_object_get(header, "notes"), index, item)
        if (json_is_string(item))
            add_line(lines, "note", json_string_value(item));
    ctr_buffer_free(&text);
    return lines;
}
