#include "report/reader.h"

#include "base/parse.h"
#include "report/header.h"
#include "report/json_text.h"
#include "report/row_reader.h"

#include <fcntl.h>
#include <unistd.h>

enum {
    CHUNK = 64 << 10,
    LINE_LIMIT = 64 << 20,
    BATCH_LIMIT = 1 << 22
};

struct ctr_reader {
    struct ctr_pool pool;
    const char *path;
    int fd;
    struct ctr_buffer text;
    size_t next, line; /* where the next line starts in the text; the last one's number */
    bool is_at_end;
    struct ctr_row_reader rows;
    struct ctr_batch batch;
};

/* The next line, or NULL at the end. The last may lack its newline. */
static bool next_line(struct ctr_reader *reader, char **line, bool *has_newline,
                      struct ctr_error *error)
{
    struct ctr_buffer *text = &reader->text;
    char *newline = memchr(ctr_buffer_text(text) + reader->next, '\n', text->length - reader->next);

    while (!newline && !reader->is_at_end) {
        text->length -= reader->next;
        memmove(text->data, text->data + reader->next, reader->next ? text->length : 0);
        reader->next = 0;
        if (text->length > LINE_LIMIT)
            return ctr_fail(error, E2BIG,
                            "%s:%zu: the line is over %d MiB, so this is no recording",
                            reader->path, reader->line + 1, LINE_LIMIT >> 20);

        char *fresh = ctr_buffer_room(text, CHUNK);
        ssize_t got = read(reader->fd, fresh, CHUNK);
        if (got < 0)
            return ctr_fail(error, errno, "cannot read %s: %s", reader->path, strerror(errno));
        newline = memchr(fresh, '\n', (size_t)got);
        text->length += (size_t)got;
        reader->is_at_end = got == 0;
    }
    *line = newline || reader->next < text->length ? ctr_buffer_text(text) + reader->next : NULL;
    *has_newline = newline;
    reader->next = newline ? (size_t)(newline + 1 - text->data) : text->length;
    reader->line += *line != NULL;
    if (newline)
        *newline = '\0';
    return true;
}

static bool refuse_line(const struct ctr_reader *reader, int code, const char *fault,
                        struct ctr_error *error)
{
    return ctr_fail(error, code, "%s:%zu: %s; the lines before it are sound, so cut the file there",
                    reader->path, reader->line, fault);
}

/* The next object, or NULL at the end. The last line may have been cut short. */
static bool next_object(struct ctr_reader *reader, json_t **object, struct ctr_error *error)
{
    json_error_t problem;
    bool has_newline;
    char *line;

    *object = NULL;
    do {
        if (!next_line(reader, &line, &has_newline, error))
            return false;
        line = line ? ctr_trim(ctr_skip_mark(line)) : NULL;
    } while (line && !*line);
    *object = line ? json_loads(line, 0, &problem) : NULL;
    return *object || !line || !has_newline || refuse_line(reader, EILSEQ, problem.text, error);
}

static bool refuse_file(const struct ctr_reader *reader, struct ctr_error *error)
{
    static const struct {
        const char *magic, *program;
    } compressors[] = {{"\x1f\x8b", "gzip"},
                       {"\xfd"
                        "7zXZ",
                        "xz"},
                       {"\x28\xb5\x2f\xfd", "zstd"},
                       {"BZh", "bzip2"},
                       {"\x04\x22\x4d\x18", "lz4"}};
    const char *start = reader->text.length ? reader->text.data : "";

    for (size_t i = 0; i < CTR_LENGTH(compressors); i++)
        if (strncmp(start, compressors[i].magic, strlen(compressors[i].magic)) == 0)
            return ctr_fail(error, EINVAL,
                            "%s is compressed; unpack it with %s -dc, and pipe that to --replay -",
                            reader->path, compressors[i].program);
    return ctr_fail(error, EINVAL, "%s is %s; make one with --record or --format json",
                    reader->path,
                    ctr_after(start, "PERFILE2")
                        ? "perf's data, which perf report reads, and not a cpctools recording"
                        : "not a cpctools recording");
}

static bool check_header(const struct ctr_reader *reader, const json_t *header,
                         struct ctr_error *error)
{
    double schema = ctr_json_number(header, "schema", 0);

    if (!ctr_record_is(header, "run") || schema < 1)
        return refuse_file(reader, error);
    if (schema > CTR_SCHEMA)
        return ctr_fail(
            error, ENOTSUP,
            "%s has schema %.0f, and this release reads up to schema %d; use a newer cpctools",
            reader->path, schema, CTR_SCHEMA);
    return true;
}

static bool read_header(struct ctr_reader *reader, struct ctr_run *run, struct ctr_error *error)
{
    json_t *header;
    bool is_read = (next_object(reader, &header, error) || error->code == EILSEQ) &&
                   check_header(reader, header, error);

    if (is_read && !ctr_header_read(&reader->pool, header, run, error)) {
        ctr_error_prepend(error, "cannot read %s: ", reader->path);
        is_read = false;
    }
    json_decref(header);
    return is_read;
}

struct ctr_reader *ctr_reader_open(const char *path, struct ctr_run *run, struct ctr_error *error)
{
    struct ctr_pool pool = {0};
    struct ctr_reader *reader = CTR_NEW(&pool, struct ctr_reader, 1);

    reader->pool = pool;
    reader->path = path;
    reader->rows = (struct ctr_row_reader){.pool = &reader->pool, .run = run};
    reader->fd = strcmp(path, "-") == 0 ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    if (reader->fd < 0)
        ctr_error_set(error, errno, false, "cannot read %s: %s", path, strerror(errno));
    else if (read_header(reader, run, error))
        return reader;
    ctr_reader_close(reader);
    return NULL;
}

void ctr_reader_close(struct ctr_reader *reader)
{
    if (!reader)
        return;
    if (reader->fd > STDIN_FILENO)
        close(reader->fd);
    json_decref(reader->rows.run->metadata);
    reader->rows.run->metadata = NULL;
    ctr_row_reader_free(&reader->rows);
    ctr_buffer_free(&reader->text);
    ctr_pool_free(&reader->batch.pool);
    ctr_pool_free(&reader->pool);
}

static void deliver(struct ctr_reader *reader, const struct ctr_visitor *visitor)
{
    if (reader->batch.rows.count && visitor->rows)
        visitor->rows(visitor->context, reader->batch.rows);
    reader->batch.rows.count = 0;
    ctr_pool_free(&reader->rows.names);
}

static bool take_object(struct ctr_reader *reader, json_t *object,
                        const struct ctr_visitor *visitor, struct ctr_ending *ending,
                        struct ctr_error *error)
{
    const char *type_name = ctr_json_text(object, "type", "");
    int type = reader->rows.run->layout
                   ? ctr_name_index(ctr_row_type_names, CTR_ROW_TYPES, type_name)
                   : -1;
    int64_t time = ctr_json_nanoseconds(object, "time");

    if (type != CTR_TICK || time != ending->time || reader->batch.rows.count == BATCH_LIMIT)
        deliver(reader, visitor);
    if (strcmp(type_name, "run") == 0)
        return ctr_fail(error, EINVAL,
                        "%s:%zu: another run starts here; give each run its own file", reader->path,
                        reader->line);
    if (!*type_name)
        return refuse_line(reader, EINVAL, "the line has no type", error);
    if (type >= 0) {
        if (!ctr_row_read(&reader->rows, object, (enum ctr_row_type)type, &reader->batch))
            return refuse_line(reader, EINVAL, "the row is damaged", error);
        ending->time = time;
        if (type != CTR_TICK)
            deliver(reader, visitor);
    } else if (strcmp(type_name, "end") == 0) {
        double status = ctr_json_number(object, "status", -1);

        ending->is_cut_off = false;
        ending->status = status >= 0 && status < 256 ? (int)status : -1;
    } else {
        ending->time = time > ending->time ? time : ending->time;
        if (visitor->record)
            visitor->record(visitor->context, object);
    }
    return true;
}

bool ctr_reader_read(struct ctr_reader *reader, const struct ctr_visitor *visitor,
                     struct ctr_ending *ending, struct ctr_error *error)
{
    bool is_sound = true;
    json_t *object;

    *ending = (struct ctr_ending){.is_cut_off = true, .status = -1, .lines = reader->line};
    while (is_sound && !(visitor->wants_to_stop && *visitor->wants_to_stop) &&
           (is_sound = next_object(reader, &object, error)) && object) {
        is_sound = take_object(reader, object, visitor, ending, error);
        ending->lines = reader->line;
        json_decref(object);
    }
    deliver(reader, visitor);
    return is_sound;
}
