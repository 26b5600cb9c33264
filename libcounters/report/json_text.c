#include "report/json_text.h"

#include <math.h>

json_t *ctr_json_string(const char *text)
{
    struct ctr_buffer valid = {0};

    if (!text)
        return json_null();
    ctr_buffer_add_utf8(&valid, text);

    json_t *string = json_string_nocheck(ctr_buffer_text(&valid));
    ctr_buffer_free(&valid);
    return string;
}

json_t *ctr_json_strings(const char *const *texts, size_t count)
{
    json_t *array = json_array();

    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, ctr_json_string(texts[i]));
    return array;
}

json_t *ctr_json_real(double number)
{
    return isfinite(number) ? json_real(number) : json_null();
}

const char *ctr_json_text(const json_t *object, const char *key, const char *otherwise)
{
    const char *text = json_string_value(json_object_get(object, key));

    return text ? text : otherwise;
}

double ctr_json_number(const json_t *object, const char *key, double otherwise)
{
    const json_t *member = json_object_get(object, key);

    return json_is_number(member) ? json_number_value(member) : otherwise;
}

int ctr_json_index(const json_t *object, const char *key, int otherwise)
{
    double number = ctr_json_number(object, key, -1);

    return number >= 0 && number <= INT32_MAX ? (int)number : otherwise;
}

bool ctr_record_is(const json_t *record, const char *type)
{
    return strcmp(ctr_json_text(record, "type", ""), type) == 0;
}

static int add_piece(const char *piece, size_t length, void *buffer)
{
    ctr_buffer_add_n(buffer, piece, length);
    return 0;
}

void ctr_buffer_add_json(struct ctr_buffer *buffer, const json_t *value)
{
    if (json_dump_callback(value, add_piece, buffer,
                           JSON_COMPACT | JSON_ENCODE_ANY | JSON_ENSURE_ASCII |
                               JSON_REAL_PRECISION(15)) != 0)
        ctr_out_of_memory();
}

void ctr_buffer_add_json_string(struct ctr_buffer *buffer, const char *text)
{
    size_t plain = 0;

    while (text[plain] >= ' ' && text[plain] <= '~' && text[plain] != '"' && text[plain] != '\\')
        plain++;
    if (text[plain]) {
        json_t *string = ctr_json_string(text);

        ctr_buffer_add_json(buffer, string);
        json_decref(string);
        return;
    }
    /* Nearly every key needs no escape, and keys are most of a tick. */
    ctr_buffer_add(buffer, "\"");
    ctr_buffer_add_n(buffer, text, plain);
    ctr_buffer_add(buffer, "\"");
}

void ctr_buffer_add_json_line(struct ctr_buffer *buffer, json_t *value)
{
    ctr_buffer_add_json(buffer, value);
    ctr_buffer_add(buffer, "\n");
    json_decref(value);
}
