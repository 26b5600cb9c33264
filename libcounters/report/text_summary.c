/* cputrack's --summary: what the command used, and with -f what each process of it cost. */
#include "report/json_text.h"
#include "report/text.h"

#include <math.h>
#include <stdlib.h>

enum {
    VALUE_WIDTH = 9,
    COUNT_WIDTH = 4,
    DEPTH_LIMIT = 32,
    ARGS_SHOWN = 160
};

static void add_usage(struct ctr_table *table, const json_t *usage)
{
    static const struct {
        const char *key, *title, *unit;
        double divisor;
        unsigned decimals;
    } lines[] = {
        {"real_seconds", "real", "s", 1, 6},
        {"user_seconds", "user", "s", 1, 6},
        {"system_seconds", "system", "s", 1, 6},
        {"wait_seconds", "run-queue wait", "s", 1, 6},
        {"main_thread_wait_seconds", "run-queue wait", "s, of the first thread", 1, 6},
        {"peak_memory_bytes", "peak memory", "KiB, of the largest process", 1024, 0},
        {"minor_faults", "minor faults", "", 1, 0},
        {"major_faults", "major faults", "", 1, 0},
        {"voluntary_switches", "voluntary switches", "", 1, 0},
        {"involuntary_switches", "involuntary switches", "", 1, 0},
        {"read_bytes", "read", "bytes", 1, 0},
        {"written_bytes", "written", "bytes", 1, 0},
        {"disk_read_bytes", "read from disk", "bytes", 1, 0},
        {"disk_written_bytes", "written to disk", "bytes", 1, 0},
        {"status", "exit status", "", 1, 0},
        {"signal", "killed by signal", "", 1, 0},
    };

    ctr_table_line(table);
    for (size_t i = 0; i < CTR_LENGTH(lines); i++) {
        double number = ctr_json_number(usage, lines[i].key, NAN);
        bool is_bound = strcmp(lines[i].key, "peak_memory_bytes") == 0 &&
                        json_object_get(usage, "peak_memory_is_bound");

        if (isnan(number))
            continue;
        ctr_table_word(table, lines[i].title, -1);
        ctr_table_fixed(table, number / lines[i].divisor, lines[i].decimals, VALUE_WIDTH);
        ctr_table_word(table, is_bound ? "KiB at most" : lines[i].unit, -1);
        ctr_table_line(table);
    }
}

/* A process, or all that ran one program. */
struct node {
    const json_t *record;
    const char *name;
    struct node *first_child, *next_sibling, *parent;
    size_t depth, runs;
    double order, cpu, *counts;
};

typedef CTR_LIST(struct node) nodes;

struct summary {
    struct ctr_pool pool;
    struct ctr_table table;
    ctr_names keys;
    nodes processes; /* in order of creation */
};

static int compare_order(const void *a, const void *b)
{
    const struct node *left = a, *right = b;

    return (left->order > right->order) - (left->order < right->order);
}

static int compare_programs(const void *a, const void *b)
{
    return strcmp(((const struct node *)a)->name, ((const struct node *)b)->name);
}

static int compare_costs(const void *a, const void *b)
{
    const struct node *left = a, *right = b;
    double first = isnan(left->cpu) ? 0 : left->cpu, second = isnan(right->cpu) ? 0 : right->cpu;

    return first != second ? first < second ? 1 : -1 : compare_programs(a, b);
}

static void gather(struct summary *summary, const json_t *records)
{
    json_t *record, *count;
    const char *key;
    size_t index;

    json_array_foreach (records, index, record) {
        if (!ctr_record_is(record, "process"))
            continue;
        if (!summary->processes.count)
            json_object_foreach (json_object_get(record, "counts"), key, count)
                CTR_APPEND(&summary->pool, summary->keys) = key;

        double *counts = CTR_NEW(&summary->pool, double, summary->keys.count);
        for (size_t i = 0; i < summary->keys.count; i++)
            counts[i] =
                ctr_json_number(json_object_get(record, "counts"), summary->keys.items[i], NAN);
        CTR_APPEND(&summary->pool, summary->processes) =
            (struct node){.record = record,
                          .name = ctr_json_text(record, "name", ""),
                          .runs = 1,
                          .order = ctr_json_number(record, "order", 0),
                          .cpu = ctr_json_number(record, "cpu_seconds", NAN),
                          .counts = counts};
    }
}

static void add_titles(struct summary *summary, const char *first, const char *second,
                       const char *last)
{
    ctr_table_line(&summary->table);
    ctr_table_word(&summary->table, first, 7);
    ctr_table_word(&summary->table, second, VALUE_WIDTH);
    ctr_table_word(&summary->table, "cpu", VALUE_WIDTH);
    CTR_EACH (key, summary->keys)
        ctr_table_word(&summary->table, *key, VALUE_WIDTH);
    ctr_buffer_printf(&summary->table.text, "  %s", last);
    ctr_table_line(&summary->table);
}

static void add_costs(struct summary *summary, const struct node *node, const char *name,
                      size_t depth)
{
    struct ctr_table *table = &summary->table;
    const char *shown = ctr_pool_printf(&summary->pool, "%.*s%s", ARGS_SHOWN, name,
                                        strlen(name) > ARGS_SHOWN ? "..." : "");

    ctr_table_fixed(table, node->cpu, 3, VALUE_WIDTH);
    for (size_t i = 0; i < summary->keys.count; i++)
        ctr_table_fixed(table, node->counts[i], 0, COUNT_WIDTH);
    ctr_buffer_repeat(&table->text, ' ', 2 + 2 * (depth < DEPTH_LIMIT ? depth : DEPTH_LIMIT));
    ctr_buffer_add_printable(&table->text, shown);
    ctr_table_line(table);
}

/* Pids are reused, so a record names its parent by order of creation. */
static void link_tree(nodes *processes, struct node *root)
{
    qsort(processes->items, processes->count, sizeof *processes->items, compare_order);
    for (size_t i = processes->count; i-- > 0;) {
        struct node *node = &processes->items[i];
        const struct node parent = {.order = ctr_json_number(node->record, "parent_order", -1)};

        node->parent = bsearch(&parent, processes->items, i, sizeof *node, compare_order);
        node->parent = node->parent ? node->parent : root;
        node->next_sibling = node->parent->first_child;
        node->parent->first_child = node;
    }
}

static void add_tree(struct summary *summary)
{
    struct node root = {0};

    link_tree(&summary->processes, &root);
    add_titles(summary, "pid", "real", "process");
    for (struct node *node = root.first_child; node;) {
        node->depth = node->parent == &root ? 0 : node->parent->depth + 1;
        ctr_table_fixed(&summary->table, ctr_json_number(node->record, "pid", NAN), 0, COUNT_WIDTH);
        ctr_table_fixed(&summary->table, ctr_json_number(node->record, "real_seconds", NAN), 3,
                        VALUE_WIDTH);
        add_costs(summary, node, ctr_json_text(node->record, "args", ""), node->depth);
        if (node->first_child) {
            node = node->first_child;
            continue;
        }
        while (node && !node->next_sibling)
            node = node->parent;
        node = node ? node->next_sibling : NULL;
    }
}

static void add_programs(struct summary *summary)
{
    nodes programs = {0};
    double cpu = 0;

    qsort(summary->processes.items, summary->processes.count, sizeof(struct node),
          compare_programs);
    CTR_EACH (process, summary->processes) {
        struct node *last = programs.count ? &programs.items[programs.count - 1] : NULL;

        cpu += isnan(process->cpu) ? 0 : process->cpu;
        if (!last || compare_programs(last, process) != 0) {
            CTR_APPEND(&summary->pool, programs) = *process;
            continue;
        }
        last->runs++;
        last->cpu += process->cpu;
        for (size_t i = 0; i < summary->keys.count; i++)
            last->counts[i] += process->counts[i];
    }
    if (programs.count)
        qsort(programs.items, programs.count, sizeof(struct node), compare_costs);
    add_titles(summary, "runs", "%cpu", "command");
    CTR_EACH (program, programs) {
        ctr_table_fixed(&summary->table, (double)program->runs, 0, COUNT_WIDTH);
        ctr_table_fixed(&summary->table, 100 * program->cpu / cpu, 1, VALUE_WIDTH);
        add_costs(summary, program, program->name, 0);
    }
}

/* Each table has its own column widths. */
static void finish_table(struct ctr_table *table, struct ctr_buffer *output)
{
    ctr_table_write(table, output);
    ctr_table_free(table);
}

void ctr_text_records(const json_t *records, struct ctr_buffer *output)
{
    struct summary summary = {0};
    json_t *record;
    size_t index;

    ctr_text_statistics(records, &summary.table);
    finish_table(&summary.table, output);
    gather(&summary, records);
    if (summary.processes.count) {
        add_tree(&summary);
        add_programs(&summary);
    }
    finish_table(&summary.table, output);
    json_array_foreach (records, index, record)
        if (ctr_record_is(record, "usage"))
            add_usage(&summary.table, record);
    finish_table(&summary.table, output);
    ctr_pool_free(&summary.pool);
}
