/* procstat map, after Solaris's pmap. */
#include "cli/say.h"
#include "commands.h"
#include "pages.h"
#include "report/table.h"

#include <inttypes.h>

struct row {
    const struct mapping *mapping;
    struct page_run run;
};

struct map {
    const struct options *options;
    CTR_LIST(struct row) rows;
    uint64_t bytes;
    struct residence total;
    bool has_unknown_sizes;
};

static void add_row(struct map *map, struct ctr_pool *pool, struct row row)
{
    CTR_APPEND(pool, map->rows) = row;
    map->bytes += row.run.end - row.run.start;
    map->total.resident += row.run.sizes.resident;
    map->total.anonymous += row.run.sizes.anonymous;
    map->total.locked += row.run.sizes.locked;
    map->total.swapped += row.run.sizes.swapped;
    map->has_unknown_sizes |= row.run.page_size == PAGE_SIZE_UNKNOWN;
}

static bool read_rows(struct map *map, struct target *target)
{
    const struct options *options = map->options;
    bool splits = options->map.page_sizes || options->map.nodes;
    bool with_sizes = splits || options->map.residence || options->map.swap;
    struct page_reader pages;
    mappings all = {0};

    if (target->core && with_sizes)
        return ctr_fail(&target->error, EINVAL,
                        "%s is a core, which does not say where pages were; leave out -s, -x, -L "
                        "and -S",
                        target->operand->core_path);
    if (!mappings_read(target, &all) ||
        (splits && !pages_prepare(&pages, target, options->map.nodes)))
        return false;
    CTR_EACH (mapping, all) {
        if (mapping->end <= options->map.addresses.first ||
            mapping->start > options->map.addresses.last)
            continue;
        map->total.huge += mapping->sizes.huge;
        if (!splits) {
            add_row(map, &target->pool,
                    (struct row){mapping, {mapping->start, mapping->end, 0, -1, mapping->sizes}});
            continue;
        }
        if (!pages_read(&pages, mapping))
            return false;
        CTR_EACH (run, pages.runs)
            add_row(map, &target->pool, (struct row){mapping, *run});
    }
    return target_confirm(target);
}

static void add_kilobytes(struct ctr_table *table, uint64_t bytes)
{
    if (bytes)
        ctr_table_number(table, bytes / 1024, 10);
    else
        ctr_table_word(table, "-", 10);
}

static void add_sizes(struct ctr_table *table, const struct options *options, uint64_t bytes,
                      const struct residence *sizes)
{
    ctr_buffer_add_count(&table->text, bytes / 1024);
    ctr_buffer_add(&table->text, options->map.residence || options->map.swap ? "" : "K");
    ctr_table_cell(table, options->map.residence || options->map.swap ? 10 : 11);
    if (options->map.residence) {
        add_kilobytes(table, sizes->resident);
        add_kilobytes(table, sizes->anonymous);
        add_kilobytes(table, sizes->locked);
    }
    if (options->map.swap)
        add_kilobytes(table, sizes->swapped);
}

static void add_page_size(struct ctr_table *table, uint64_t size)
{
    const char *unit = "KMG";

    if (!size || size == PAGE_SIZE_UNKNOWN) {
        ctr_table_word(table, size ? "?" : "-", 4);
        return;
    }
    for (size /= 1024; size % 1024 == 0 && unit[1]; size /= 1024)
        unit++;
    ctr_buffer_add_count(&table->text, size);
    ctr_buffer_add_n(&table->text, unit, 1);
    ctr_table_cell(table, 4);
}

static void add_titles(struct ctr_table *table, const struct options *options)
{
    ctr_table_word(table, "Address", 16);
    ctr_table_word(table, options->map.residence || options->map.swap ? "Kbytes" : "Bytes", 10);
    if (options->map.residence) {
        ctr_table_word(table, "RSS", 10);
        ctr_table_word(table, "Anon", 10);
        ctr_table_word(table, "Locked", 10);
    }
    if (options->map.swap)
        ctr_table_word(table, "Swap", 10);
    if (options->map.page_sizes)
        ctr_table_word(table, "Pgsz", 4);
    ctr_table_word(table, "Mode", -6);
    if (options->map.nodes)
        ctr_table_word(table, "Node", 4);
    ctr_table_word(table, "Mapped File", -1);
    ctr_table_line(table);
}

static void add_text_row(struct ctr_table *table, const struct options *options,
                         const struct row *row)
{
    const struct mapping *mapping = row->mapping;

    ctr_buffer_printf(&table->text, "%016" PRIX64, row->run.start);
    ctr_table_cell(table, 16);
    add_sizes(table, options, row->run.end - row->run.start, &row->run.sizes);
    if (options->map.page_sizes)
        add_page_size(table, row->run.page_size);
    ctr_table_word(table, mapping->mode, -6);
    if (options->map.nodes && row->run.node >= 0)
        ctr_table_number(table, (uint64_t)row->run.node, 4);
    else if (options->map.nodes)
        ctr_table_word(table, "-", 4);
    ctr_buffer_add(&table->text, mapping->label ? "  [ " : "");
    ctr_buffer_add_printable(&table->text, mapping->label           ? mapping->label
                                           : options->map.residence ? basename(mapping->path)
                                                                    : mapping->path);
    ctr_buffer_add(&table->text, mapping->label ? " ]" : "");
    ctr_table_cell(table, -1);
    ctr_table_line(table);
}

static void add_text(struct report *report, const struct map *map)
{
    const struct options *options = map->options;
    size_t size_columns = 1 + (options->map.residence ? 3 : 0) + options->map.swap;
    bool is_ruled = size_columns > 1;
    struct ctr_table table = {0};

    if (is_ruled || options->map.page_sizes || options->map.nodes)
        add_titles(&table, options);
    CTR_EACH (row, map->rows)
        add_text_row(&table, options, row);
    if (is_ruled) {
        for (size_t i = 0; i <= size_columns; i++) {
            ctr_buffer_repeat(&table.text, '-', i ? 10 : 16);
            ctr_table_cell(&table, 0);
        }
        ctr_table_line(&table);
    }
    ctr_table_word(&table, is_ruled ? "total Kb" : "total  ", 16);
    add_sizes(&table, options, map->bytes, &map->total);
    if (options->map.page_sizes)
        ctr_buffer_printf(&table.text, "  # %" PRIu64 "K in huge pages", map->total.huge / 1024);
    ctr_table_line(&table);
    ctr_table_write(&table, report->out);
    ctr_table_free(&table);
}

static json_t *sizes_json(const struct target *target, uint64_t bytes,
                          const struct residence *sizes)
{
    if (target->core)
        return json_pack("{sI}", "bytes", (json_int_t)bytes);
    return json_pack("{sI sI sI sI sI sI}", "bytes", (json_int_t)bytes, "resident_bytes",
                     (json_int_t)sizes->resident, "anonymous_bytes", (json_int_t)sizes->anonymous,
                     "locked_bytes", (json_int_t)sizes->locked, "swap_bytes",
                     (json_int_t)sizes->swapped, "huge_bytes", (json_int_t)sizes->huge);
}

static json_t *row_json(const struct options *options, const struct target *target,
                        const struct row *row)
{
    const struct mapping *mapping = row->mapping;
    const struct page_run *run = &row->run;
    json_t *members =
        json_pack("{so so ss so so}", "start", address_json(run->start), "end",
                  address_json(run->end), "mode", mapping->mode, "path",
                  ctr_json_string(mapping->path), "label", ctr_json_string(mapping->label));

    if (mapping->path)
        json_object_set_new(members, "offset",
                            unsigned_json(mapping->offset + run->start - mapping->start));
    json_object_update_new(members, sizes_json(target, run->end - run->start, &run->sizes));
    if (!target->core)
        json_object_set_new(members, "huge_eligible", json_boolean(mapping->may_be_huge));
    if (options->map.page_sizes)
        json_object_set_new(members, "page_size",
                            run->page_size == PAGE_SIZE_UNKNOWN
                                ? json_null()
                                : json_integer((json_int_t)run->page_size));
    if (options->map.nodes)
        json_object_set_new(members, "node", run->node < 0 ? json_null() : json_integer(run->node));
    return members;
}

bool report_map(struct report *report, struct target *target)
{
    struct map map = {.options = report->options};

    if (!read_rows(&map, target))
        return false;
    if (map.has_unknown_sizes && map.options->map.page_sizes)
        ctr_say("'?' is a mix of page sizes: placing them needs root, or Linux 6.7's PAGEMAP_SCAN");
    report_heading(report, target, false);
    if (!map.options->is_json) {
        add_text(report, &map);
        return true;
    }
    CTR_EACH (row, map.rows)
        report_record(report, target, "mapping", row_json(map.options, target, row));
    report_record(report, target, "total", sizes_json(target, map.bytes, &map.total));
    return true;
}
