/* Growing text. Numbers are written the same in every locale. */
#pragma once

#include "base/pool.h"

#include <stdint.h>
#include <string.h>

/* Ready for use when zeroed. */
struct ctr_buffer {
    char *data;
    size_t length, capacity;
};

void ctr_buffer_grow(struct ctr_buffer *buffer, size_t extra);
void ctr_buffer_free(struct ctr_buffer *buffer);

/* Room for extra bytes and a NUL after the text. */
static inline char *ctr_buffer_room(struct ctr_buffer *buffer, size_t extra)
{
    if (!buffer->data || buffer->length + extra >= buffer->capacity)
        ctr_buffer_grow(buffer, extra);
    return buffer->data + buffer->length;
}

static inline char *ctr_buffer_text(struct ctr_buffer *buffer)
{
    *ctr_buffer_room(buffer, 0) = '\0';
    return buffer->data;
}

static inline void ctr_buffer_add_n(struct ctr_buffer *buffer, const char *bytes, size_t length)
{
    memcpy(ctr_buffer_room(buffer, length), bytes, length);
    buffer->length += length;
}

static inline void ctr_buffer_add(struct ctr_buffer *buffer, const char *text)
{
    ctr_buffer_add_n(buffer, text, strlen(text));
}

static inline void ctr_buffer_repeat(struct ctr_buffer *buffer, char byte, size_t times)
{
    memset(ctr_buffer_room(buffer, times), byte, times);
    buffer->length += times;
}

void ctr_buffer_add_count(struct ctr_buffer *buffer, uint64_t count);
/* scaled / 10^decimals, with all its decimals. */
void ctr_buffer_add_decimal(struct ctr_buffer *buffer, uint64_t scaled, unsigned decimals);
/* Rounded to the decimals; "-" if it is not a number. */
void ctr_buffer_add_fixed(struct ctr_buffer *buffer, double number, unsigned decimals);
/* A finite number, to nine significant digits or more, as JSON writes it. */
void ctr_buffer_add_real(struct ctr_buffer *buffer, double number);
CTR_PRINTF(2, 3) void ctr_buffer_printf(struct ctr_buffer *buffer, const char *format, ...);

/* Users' text, with U+FFFD for each byte that is not UTF-8. */
void ctr_buffer_add_utf8(struct ctr_buffer *buffer, const char *text);
/* The same, and control characters are spelled \xNN, so that it is safe on a terminal. */
void ctr_buffer_add_printable(struct ctr_buffer *buffer, const char *text);
/* The same, but newlines stay. */
void ctr_buffer_add_printable_lines(struct ctr_buffer *buffer, const char *text);

/* Replaces the text with a file's, from its start. False, with errno, past the limit too. */
bool ctr_buffer_read(struct ctr_buffer *buffer, int fd, size_t limit);
bool ctr_buffer_read_file(struct ctr_buffer *buffer, const char *path, size_t limit);
