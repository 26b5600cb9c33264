#include "profile/record_writer.h"

#include "report/json_text.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    STACKS_PER_WRITE = 256
};

static json_t *count_json(uint64_t count)
{
    return json_integer(count > INT64_MAX ? INT64_MAX : (json_int_t)count);
}

static json_t *summary_record(const struct profile *profile, const char *type)
{
    return json_pack(
        "{ss sf so so so so so* so* so* so* so* so sb}", "type", type, "time", profile->seconds,
        "samples", count_json(profile->samples), "lost", count_json(profile->lost), "throttles",
        count_json(profile->throttles), "elided", count_json(profile->elided), "set_id_programs",
        profile->set_id_programs ? count_json(profile->set_id_programs) : NULL, "short_tasks",
        profile->short_tasks ? count_json(profile->short_tasks) : NULL, "unsampled_percent",
        profile->short_tasks ? count_json(profile->unsampled_percent) : NULL, "no_counter_percent",
        profile->no_counter_percent ? count_json(profile->no_counter_percent) : NULL, "missed_cpus",
        profile->missed_cpus ? json_string(profile->missed_cpus) : NULL,
        profile->period ? "period" : "frequency",
        count_json(profile->period ? profile->period : profile->frequency), "chains",
        profile->has_chains);
}

static json_t *object_record(const struct profile *profile, uint32_t id)
{
    const struct object *object = ctr_hash_at(&profile->objects, id);

    return json_pack("{ss si so so sb}", "type", "object", "id", (int)id, "path",
                     ctr_json_string(object->key.path), "build_id",
                     ctr_json_string(object->key.build_id), "kernel", object->is_kernel);
}

/* For each function, its lines by file, or NULL. */
static json_t **lines_by_function(struct ctr_pool *pool, const struct profile *profile)
{
    json_t **files = CTR_NEW(pool, json_t *, profile->functions.count);

    for (uint32_t i = 0; i < profile->lines.count; i++) {
        const struct source_line *line = ctr_hash_at(&profile->lines, i);
        json_t **lines = &files[line->key.function], *file = ctr_json_string(line->key.file);
        const char *path = json_string_value(file);

        *lines = *lines ? *lines : json_object();
        if (!json_object_get(*lines, path))
            json_object_set_new(*lines, path, json_array());
        json_array_append_new(json_object_get(*lines, path),
                              json_pack("[io]", (int)line->key.line, count_json(line->samples)));
        json_decref(file);
    }
    return files;
}

static void write_symbols(struct record_writer *writer, const struct profile *profile, bool is_last,
                          struct ctr_report *report)
{
    struct ctr_pool pool = {0};
    json_t **files = is_last ? lines_by_function(&pool, profile) : NULL;
    uint32_t written = (uint32_t)writer->names.count;

    for (uint32_t i = is_last ? 0 : written; i < profile->functions.count; i++) {
        const struct function *function = function_at(profile, i);
        json_t *lines = files ? files[i] : NULL;

        if (i >= written)
            CTR_APPEND(&writer->pool, writer->names) = ctr_json_string(function->key.name);
        if (lines || (i >= written && (function->address || function->size)))
            ctr_report_record(report,
                              json_pack("{ss sO si so so so*}", "type", "symbol", "name",
                                        writer->names.items[i], "object", (int)function->key.object,
                                        "address", json_sprintf("0x%" PRIx64, function->address),
                                        "size", count_json(function->size), "lines", lines));
    }
    ctr_pool_free(&pool);
}

/* Stacks that differ only in their CPU are equal. */
static int compare_stacks(const void *a, const void *b)
{
    const struct stack_key *first = a, *second = b;

    if (first->pid != second->pid)
        return first->pid < second->pid ? -1 : 1;
    if (first->tid != second->tid)
        return first->tid < second->tid ? -1 : 1;
    if (first->chain != second->chain)
        return first->chain < second->chain ? -1 : 1;
    return strcmp(first->command, second->command);
}

/* One record for all the CPUs keeps a large machine's recording small. */
static json_t *stack_record(const struct record_writer *writer, const struct profile *profile,
                            const struct stack *stacks, size_t count)
{
    json_t *frames = json_array(), *objects = json_array(), *cpus = json_array();
    uint32_t chain = stacks->key.chain;
    uint64_t samples = 0, weight = 0;

    for (uint32_t depth = 1; depth <= chain_at(profile, chain)->depth; depth++) {
        uint32_t function = profile_frame(profile, chain, depth);

        json_array_append(frames, writer->names.items[function]);
        json_array_append_new(objects, count_json(function_at(profile, function)->key.object));
    }
    for (const struct stack *stack = stacks; stack < stacks + count; stack++) {
        samples += stack->samples;
        weight += stack->weight;
        json_array_append_new(cpus,
                              json_pack("[ioo*]", stack->key.cpu, count_json(stack->samples),
                                        is_weighted(profile) ? count_json(stack->weight) : NULL));
    }
    return json_pack("{ss so so so* so si si so so}", "type", "stack", "frames", frames, "samples",
                     count_json(samples), "events",
                     is_weighted(profile) ? count_json(weight) : NULL, "name",
                     ctr_json_string(stacks->key.command), "pid", stacks->key.pid, "tid",
                     stacks->key.tid, "cpus", cpus, "objects", objects);
}

static void write_stacks(const struct record_writer *writer, const struct profile *profile,
                         struct ctr_report *report)
{
    struct ctr_pool pool = {0};
    struct stack *stacks = CTR_NEW(&pool, struct stack, profile->stacks.count);
    size_t count = 0, written = 0;

    for (uint32_t i = 0; i < profile->stacks.count; i++)
        if (stack_at(profile, i)->samples)
            stacks[count++] = *stack_at(profile, i);
    qsort(stacks, count, sizeof *stacks, compare_stacks);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_stacks(&stacks[first], &stacks[end]) == 0)
            end++;
        ctr_report_record(report, stack_record(writer, profile, &stacks[first], end - first));
        /* If the recording fails, the report must still get every stack. */
        if (++written % STACKS_PER_WRITE == 0)
            ctr_report_flush(report, &(struct ctr_error){0});
    }
    ctr_pool_free(&pool);
}

void records_write(struct record_writer *writer, const struct profile *profile, bool is_last,
                   struct ctr_report *report)
{
    ctr_report_record(report, summary_record(profile, is_last ? "summary" : "progress"));
    /* Object 0, that of the markers, has no record. */
    while (writer->objects_written + 1 < profile->objects.count)
        ctr_report_record(report, object_record(profile, ++writer->objects_written));
    write_symbols(writer, profile, is_last, report);
    write_stacks(writer, profile, report);
}

void records_write_commonest(const struct profile *profile, uint64_t limit,
                             struct ctr_report *report)
{
    struct ctr_pool pool = {0};
    const uint32_t *order = profile_commonest_first(profile, &pool);

    for (uint32_t i = 0; i < profile->stacks.count && (!limit || i < limit); i++) {
        const struct stack *stack = stack_at(profile, order[i]);
        json_t *frames = json_array();

        for (uint32_t chain = stack->key.chain; chain != CTR_NO_ITEM;
             chain = chain_at(profile, chain)->key.caller)
            json_array_insert_new(
                frames, 0,
                ctr_json_string(
                    function_at(profile, chain_at(profile, chain)->key.function)->key.name));
        ctr_report_record(report, json_pack("{ss so so so}", "type", "stack", "frames", frames,
                                            "samples", count_json(stack->samples), "name",
                                            ctr_json_string(stack->key.command)));
    }
    ctr_pool_free(&pool);
}

void record_writer_free(struct record_writer *writer)
{
    CTR_EACH (name, writer->names)
        json_decref(*name);
    ctr_pool_free(&writer->pool);
}
