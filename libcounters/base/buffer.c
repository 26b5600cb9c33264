#include "base/buffer.h"

#include "base/parse.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void ctr_buffer_grow(struct ctr_buffer *buffer, size_t extra)
{
    size_t capacity = 2 * (buffer->length + extra) + 64;
    char *data = realloc(buffer->data, capacity);

    if (!data)
        ctr_out_of_memory();
    buffer->data = data;
    buffer->capacity = capacity;
}

void ctr_buffer_free(struct ctr_buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct ctr_buffer){0};
}

/* These run for every cell of every tick, where printf would cost as much as the counters. */
void ctr_buffer_add_decimal(struct ctr_buffer *buffer, uint64_t scaled, unsigned decimals)
{
    char digits[48], *end = digits + sizeof digits, *first = end;

    for (unsigned place = 0; scaled || place <= decimals; place++, scaled /= 10) {
        if (place == decimals && decimals)
            *--first = '.';
        *--first = (char)('0' + scaled % 10);
    }
    ctr_buffer_add_n(buffer, first, (size_t)(end - first));
}

void ctr_buffer_add_count(struct ctr_buffer *buffer, uint64_t count)
{
    ctr_buffer_add_decimal(buffer, count, 0);
}

void ctr_buffer_add_fixed(struct ctr_buffer *buffer, double number, unsigned decimals)
{
    double scaled = __builtin_fabs(number);

    for (unsigned place = 0; place < decimals; place++)
        scaled *= 10;
    if (__builtin_isnan(number)) {
        ctr_buffer_add(buffer, "-");
    } else if (scaled >= 1e19) {
        ctr_buffer_printf(buffer, "%.9g", number);
    } else {
        if (number < 0 && scaled >= 0.5)
            ctr_buffer_add(buffer, "-");
        ctr_buffer_add_decimal(buffer, (uint64_t)(scaled + 0.5), decimals);
    }
}

void ctr_buffer_add_real(struct ctr_buffer *buffer, double number)
{
    double size = __builtin_fabs(number);
    unsigned decimals = 1;

    if (size != 0 && (size < 1e-6 || size >= 1e17)) {
        ctr_buffer_printf(buffer, "%.9e", number);
        return;
    }
    for (double digits = size * 10; digits != 0 && digits < 1e11; decimals++)
        digits *= 10;
    ctr_buffer_add_fixed(buffer, number, decimals);
    while (buffer->data[buffer->length - 1] == '0' && buffer->data[buffer->length - 2] != '.')
        buffer->length--;
}

void ctr_buffer_printf(struct ctr_buffer *buffer, const char *format, ...)
{
    locale_t callers = uselocale(ctr_c_locale());
    char *text;
    va_list values;

    va_start(values, format);
    int length = vasprintf(&text, format, values);
    va_end(values);
    uselocale(callers);
    if (length < 0)
        ctr_out_of_memory();
    ctr_buffer_add_n(buffer, text, (size_t)length);
    free(text);
}

/* The bytes in the character at text, or 0 if it is not UTF-8 by RFC 3629. */
static size_t character_length(const unsigned char *text)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    size_t length = (size_t)__builtin_clz(~((unsigned)text[0] << 24));

    if (length == 0)
        return 1;
    if (length == 1 || length > 4)
        return 0;
    uint32_t code = text[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3f);
    }
    return code < smallest[length] || code > 0x10ffff || (code >> 11) == 0x1b ? 0 : length;
}

/* Which control characters stay as they are. */
enum kept {
    KEEPS_NONE,
    KEEPS_NEWLINES,
    KEEPS_ALL
};

static void add_text(struct ctr_buffer *buffer, const char *text, enum kept kept)
{
    for (const unsigned char *next = (const unsigned char *)text; *next;) {
        size_t length = character_length(next);
        bool is_control =
            *next < ' ' || *next == 0x7f || (length == 2 && *next == 0xc2 && next[1] < 0xa0);

        if (length == 0)
            ctr_buffer_add(buffer, "\xef\xbf\xbd");
        else if (is_control && kept != KEEPS_ALL && (kept != KEEPS_NEWLINES || *next != '\n'))
            ctr_buffer_printf(buffer, "\\x%02x", next[length - 1]);
        else
            ctr_buffer_add_n(buffer, (const char *)next, length);
        next += length ? length : 1;
    }
}

void ctr_buffer_add_utf8(struct ctr_buffer *buffer, const char *text)
{
    add_text(buffer, text, KEEPS_ALL);
}

void ctr_buffer_add_printable(struct ctr_buffer *buffer, const char *text)
{
    add_text(buffer, text, KEEPS_NONE);
}

void ctr_buffer_add_printable_lines(struct ctr_buffer *buffer, const char *text)
{
    add_text(buffer, text, KEEPS_NEWLINES);
}

bool ctr_buffer_read(struct ctr_buffer *buffer, int fd, size_t limit)
{
    for (buffer->length = 0; buffer->length <= limit;) {
        char *room = ctr_buffer_room(buffer, 1024);
        ssize_t got = pread(fd, room, buffer->capacity - buffer->length - 1, (off_t)buffer->length);

        if (got <= 0) {
            *room = '\0';
            return got == 0;
        }
        buffer->length += (size_t)got;
    }
    errno = EFBIG;
    return false;
}

bool ctr_buffer_read_file(struct ctr_buffer *buffer, const char *path, size_t limit)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (fd < 0)
        return false;
    bool is_read = ctr_buffer_read(buffer, fd, limit);
    int cause = errno;
    close(fd);
    errno = cause;
    return is_read;
}
