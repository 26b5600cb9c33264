/* jansson, made safe for users' text and for numbers that are not finite. */
#pragma once

#include "base/buffer.h"

#include <jansson.h>

/* null for NULL. Bytes that are not UTF-8 become U+FFFD. */
json_t *ctr_json_string(const char *text);
json_t *ctr_json_strings(const char *const *texts, size_t count);
/* null unless it is finite. */
json_t *ctr_json_real(double number);

/* Members of an object, or the default where there is none of that type. */
const char *ctr_json_text(const json_t *object, const char *key, const char *otherwise);
double ctr_json_number(const json_t *object, const char *key, double otherwise);
/* A number from 0 up that fits an int. */
int ctr_json_index(const json_t *object, const char *key, int otherwise);

/* Whether its "type" is this. */
bool ctr_record_is(const json_t *record, const char *type);

/* On one line, and in ASCII, so that nothing in it can drive a terminal. */
void ctr_buffer_add_json(struct ctr_buffer *buffer, const json_t *value);
void ctr_buffer_add_json_string(struct ctr_buffer *buffer, const char *text);
/* Adds the value and a newline, and drops the reference. */
void ctr_buffer_add_json_line(struct ctr_buffer *buffer, json_t *value);
