#include "machine/interrupts.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    CHUNK = 64 << 10,
    LINE_LENGTH_LIMIT = 4 << 20,
    LINE_LIMIT = 1 << 16,
    NAMED_LINE_LIMIT = 1024,
    CELL_LIMIT = 1 << 27,
    DIGIT_LIMIT = 19
};

struct parser {
    struct ctr_irq_table *table;
    size_t cursor; /* lines keep their order, so the next is usually here */
    size_t named_lines;
    bool has_header;
    struct ctr_error *error;
};

static bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

static bool is_blank(char letter)
{
    return letter == ' ' || letter == '\t' || letter == '\r';
}

static char *skip_blanks(char *text)
{
    while (is_blank(*text))
        text++;
    return text;
}

const struct ctr_irq_slot *ctr_irq_slot_of(const struct ctr_irq_table *table, int cpu)
{
    size_t place = (size_t)cpu < table->cpu_end ? table->slot_of_cpu[cpu] : 0;

    return place && table->slots.items[place - 1].read == table->reads
               ? &table->slots.items[place - 1]
               : NULL;
}

static bool add_column(struct ctr_irq_table *table, size_t cpu)
{
    if (cpu >= table->cpu_end)
        CTR_RESERVE(&table->pool, table->slot_of_cpu, table->cpu_end = cpu + 1);
    if (!table->slot_of_cpu[cpu]) {
        CTR_APPEND(&table->pool, table->slots) = (struct ctr_irq_slot){(int)cpu, table->reads, 0};
        table->slot_of_cpu[cpu] = table->slots.count;
    }
    size_t slot = table->slot_of_cpu[cpu] - 1;
    bool is_repeat = table->slots.items[slot].read == table->reads;

    table->slots.items[slot].read = table->reads;
    CTR_APPEND(&table->pool, table->columns) = slot;
    return !is_repeat;
}

static bool parse_header(struct parser *parser, char *text)
{
    parser->has_header = true;
    parser->table->columns.count = 0;
    for (text = skip_blanks(text); *text; text = skip_blanks(text)) {
        unsigned long cpu = strncmp(text, "CPU", 3) == 0 && is_digit(text[3])
                                ? strtoul(text + 3, &text, 10)
                                : CTR_CPU_LIMIT;

        if (cpu >= CTR_CPU_LIMIT || !add_column(parser->table, cpu))
            return ctr_fail(parser->error, EINVAL,
                            "its first line must name each CPU once, as in CPU0 CPU1");
    }
    return true;
}

/* Labels repeat on some machines, so this takes the first line with the label that this read has
 * not matched yet. */
static struct ctr_irq_line *find_line(struct parser *parser, const char *label)
{
    struct ctr_irq_table *table = parser->table;

    for (size_t step = 0; table->reads > 1 && step < table->lines.count; step++) {
        size_t index = (parser->cursor + step) % table->lines.count;
        struct ctr_irq_line *line = &table->lines.items[index];

        if (line->read != table->reads && strcmp(line->label, label) == 0) {
            parser->cursor = index + 1;
            return line;
        }
    }
    CTR_APPEND(&table->pool, table->lines) =
        (struct ctr_irq_line){.label = ctr_pool_copy(&table->pool, label), .description = ""};
    return &table->lines.items[table->lines.count - 1];
}

/* A step back of more than half the range is a wrap. A smaller one is a counter that was reset. */
static uint64_t delta_between(uint64_t before, uint64_t now)
{
    if (now >= before)
        return now - before;
    return before <= UINT32_MAX && before - now > UINT32_MAX / 2 ? (uint32_t)(now - before)
                                                                 : CTR_NO_DELTA;
}

static void set_cell(struct ctr_irq_table *table, struct ctr_irq_line *line, size_t slot,
                     uint64_t value)
{
    if (slot >= line->slots)
        CTR_RESERVE(&table->pool, line->cells, line->slots = table->slots.count);

    struct ctr_irq_cell *cell = &line->cells[slot];
    uint64_t delta = delta_between(cell->last, value), before = table->keeps_base ? cell->delta : 0;

    cell->last = value;
    cell->delta = delta == CTR_NO_DELTA || before == CTR_NO_DELTA ? CTR_NO_DELTA : before + delta;
}

/* One count a column and no more, as a chip's name may start with digits. NULL if too few. */
static char *parse_cells(struct ctr_irq_table *table, struct ctr_irq_line *line, char *text,
                         const char *end)
{
    static const char zero[] = "          0 ";

    for (size_t column = 0; column < table->columns.count; column++) {
        uint64_t value = 0;

        /* Nearly every cell of a large machine is this one. */
        if (end - text >= (ptrdiff_t)strlen(zero) && memcmp(text, zero, strlen(zero)) == 0) {
            text += strlen(zero) - 1;
        } else {
            const char *digits = text = skip_blanks(text);

            for (; is_digit(*text) && text - digits < DIGIT_LIMIT; text++)
                value = value * 10 + (uint64_t)(*text - '0');
            if (text == digits || (*text && !is_blank(*text)))
                return NULL;
        }
        if (value || line->cells)
            set_cell(table, line, table->columns.items[column], value);
    }
    return text;
}

/* These count the whole machine's errors in one number, which on one CPU looks like a column. */
static bool is_machine_wide(const char *label)
{
    return strcmp(label, "ERR") == 0 || strcmp(label, "MIS") == 0 || strcmp(label, "Err") == 0 ||
           strcmp(label, "BAD") == 0;
}

static bool parse_line(struct parser *parser, char *text, char *end)
{
    struct ctr_irq_table *table = parser->table;

    while (end > text && is_blank(end[-1]))
        end--;
    *end = '\0';
    if (text == end)
        return true;
    if (!parser->has_header)
        return parse_header(parser, text);

    /* A ten-digit count can touch the colon. */
    char *label = skip_blanks(text), *colon = strchr(label, ':');
    if (!colon || colon == label)
        return true;
    *colon = '\0';
    if (is_machine_wide(label))
        return true;
    parser->named_lines += !is_digit(*label);
    if (table->lines.count >= LINE_LIMIT || parser->named_lines > NAMED_LINE_LIMIT ||
        table->lines.count * table->slots.count > CELL_LIMIT)
        return ctr_fail(parser->error, E2BIG,
                        "it has more than %d lines, %d named lines or %d counts", LINE_LIMIT,
                        NAMED_LINE_LIMIT, CELL_LIMIT);

    struct ctr_irq_line *line = find_line(parser, label);
    bool lacks_baseline =
        !line->read && table->reads > 1 && ctr_names_have(&table->older_irqs, label);
    char *description = parse_cells(table, line, colon + 1, end);
    line->read = table->reads;
    line->is_left_out = !description;
    for (size_t slot = 0; lacks_baseline && slot < line->slots; slot++)
        line->cells[slot].delta = line->cells[slot].delta ? CTR_NO_DELTA : 0;
    if (description && strcmp(line->description, skip_blanks(description)) != 0) {
        line->description = ctr_pool_copy(&table->pool, skip_blanks(description));
        line->version++;
    }
    return true;
}

/* s390 has a line EXT that adds up those whose descriptions start "[EXT]". */
static void leave_out_summaries(struct ctr_irq_table *table)
{
    CTR_EACH (summary, table->lines) {
        size_t length = strlen(summary->label);

        if (*summary->description || is_digit(*summary->label))
            continue;
        CTR_EACH (detail, table->lines)
            if (*detail->description == '[' &&
                strncmp(detail->description + 1, summary->label, length) == 0 &&
                detail->description[length + 1] == ']')
                summary->is_left_out = true;
    }
}

/* Takes the whole lines out of the buffer. */
static bool parse_lines(struct parser *parser, struct ctr_buffer *text)
{
    char *next = text->data, *end = text->data + text->length;

    for (char *newline; (newline = memchr(next, '\n', (size_t)(end - next))); next = newline + 1)
        if (!parse_line(parser, next, newline))
            return false;
    text->length = (size_t)(end - next);
    memmove(text->data, next, text->length);
    return text->length <= LINE_LENGTH_LIMIT ||
           ctr_fail(parser->error, E2BIG, "it has a line of more than %d bytes", LINE_LENGTH_LIMIT);
}

bool ctr_irq_table_read(struct ctr_irq_table *table, int fd, struct ctr_error *error)
{
    struct parser parser = {.table = table, .error = error};
    struct ctr_buffer *text = &table->text;
    off_t offset = 0;

    if (!table->keeps_base)
        table->base_read = table->reads;
    table->reads++;
    text->length = 0;
    for (ssize_t got = 1; got > 0; offset += got) {
        got = pread(fd, ctr_buffer_room(text, CHUNK), CHUNK, offset);
        if (got < 0)
            return ctr_fail(error, errno, "%s", strerror(errno));
        text->length += (size_t)got;
        if (got == 0)
            ctr_buffer_add(text, "\n");
        if (!parse_lines(&parser, text))
            return false;
    }
    leave_out_summaries(table);
    return parser.has_header ||
           ctr_fail(error, ENODATA,
                    "it is empty, as container runtimes often make it; run outside the container");
}

void ctr_irq_table_free(struct ctr_irq_table *table)
{
    ctr_buffer_free(&table->text);
    ctr_pool_free(&table->pool);
}
