#include "profile/record_reader.h"

#include "base/error.h"
#include "report/json_text.h"

#include <stdlib.h>

struct recorded_object {
    int32_t key;
    uint32_t object;
};

void records_begin(struct record_reader *reader, unsigned detail)
{
    *reader =
        (struct record_reader){.detail = detail, .objects = CTR_HASH_OF(struct recorded_object)};
    profile_init(&reader->profile);
    reader->profile.has_chains = true;
}

void records_end(struct record_reader *reader)
{
    if (reader->damaged)
        ctr_say("left out %zu damaged stack%s of the recording", reader->damaged,
                reader->damaged == 1 ? "" : "s");
    ctr_hash_clear(&reader->objects);
    profile_free(&reader->profile);
}

/* 0 for anything but a count. */
static uint64_t count_of(const json_t *value)
{
    return json_integer_value(value) > 0 ? (uint64_t)json_integer_value(value) : 0;
}

static int32_t id_of(const json_t *value)
{
    json_int_t id = json_integer_value(value);

    return json_is_integer(value) && id >= 0 && id <= INT32_MAX ? (int32_t)id : UNKNOWN_ID;
}

static uint32_t read_function(struct record_reader *reader, const char *name, const json_t *object)
{
    uint32_t found = ctr_hash_find(&reader->objects, &(int32_t){id_of(object)});

    return profile_function(
        &reader->profile, name,
        found == CTR_NO_ITEM
            ? 0
            : ((struct recorded_object *)ctr_hash_at(&reader->objects, found))->object);
}

/* Each is a sum since the start. */
static void read_summary(struct record_reader *reader, const json_t *record)
{
    struct profile *profile = &reader->profile;
    uint64_t elided = count_of(json_object_get(record, "elided"));
    const char *missed_cpus = ctr_json_text(record, "missed_cpus", NULL);

    profile->elided += elided - reader->elided_before;
    reader->elided_before = elided;
    profile->is_unfinished = strcmp(ctr_json_text(record, "type", ""), "progress") == 0;
    profile->seconds = ctr_json_number(record, "time", 0);
    profile->lost = count_of(json_object_get(record, "lost"));
    profile->throttles = count_of(json_object_get(record, "throttles"));
    profile->set_id_programs = count_of(json_object_get(record, "set_id_programs"));
    profile->short_tasks = count_of(json_object_get(record, "short_tasks"));
    profile->unsampled_percent = count_of(json_object_get(record, "unsampled_percent"));
    profile->no_counter_percent = count_of(json_object_get(record, "no_counter_percent"));
    profile->missed_cpus = missed_cpus ? profile_name(profile, missed_cpus) : NULL;
    profile->frequency = count_of(json_object_get(record, "frequency"));
    profile->period = count_of(json_object_get(record, "period"));
    profile->has_chains = !json_is_false(json_object_get(record, "chains"));
}

/* Reports add up the builds of one path. */
static void read_object(struct record_reader *reader, const json_t *record)
{
    uint32_t number = profile_object(&reader->profile, ctr_json_text(record, "path", ""), NULL);
    struct object *object = ctr_hash_at(&reader->profile.objects, number);
    struct recorded_object *recorded =
        ctr_hash_get(&reader->objects, &(int32_t){id_of(json_object_get(record, "id"))});

    recorded->object = number;
    object->is_kernel = json_is_true(json_object_get(record, "kernel"));
}

static void read_symbol(struct record_reader *reader, const json_t *record)
{
    struct profile *profile = &reader->profile;
    uint32_t number =
        read_function(reader, ctr_json_text(record, "name", ""), json_object_get(record, "object"));
    struct function *function = function_at(profile, number);
    json_t *pairs, *pair;
    const char *file;
    size_t index;

    function->address = strtoull(ctr_json_text(record, "address", "0"), NULL, 16);
    function->size = count_of(json_object_get(record, "size"));
    json_object_foreach (json_object_get(record, "lines"), file, pairs) {
        json_array_foreach (pairs, index, pair) {
            struct line_key key = {profile_name(profile, file), number,
                                   (uint32_t)count_of(json_array_get(pair, 0))};
            struct source_line *line = ctr_hash_get(&profile->lines, &key);

            line->samples += count_of(json_array_get(pair, 1));
        }
    }
}

/* Whether each CPU has a part of the count, in this place of its list, and they add up to it. */
static bool adds_up(const json_t *cpus, size_t place, uint64_t count)
{
    const json_t *cpu;
    size_t index;

    json_array_foreach (cpus, index, cpu) {
        uint64_t part = count_of(json_array_get(cpu, place));

        if (!part || part > count)
            return false;
        count -= part;
    }
    return !count || !json_array_size(cpus);
}

/* Innermost first. Returns how many, or 0 if they are damaged. */
static size_t read_frames(struct record_reader *reader, const json_t *record,
                          uint32_t functions[DEPTH_LIMIT])
{
    const json_t *frames = json_object_get(record, "frames"),
                 *objects = json_object_get(record, "objects");
    size_t depth = json_array_size(frames), kept = 0;

    if (depth > DEPTH_LIMIT)
        return 0;
    while (depth--) {
        const char *name = json_string_value(json_array_get(frames, depth));

        if (!name)
            return 0;
        if (!kept || reader->detail & KEEPS_CALLERS)
            functions[kept++] = read_function(reader, name, json_array_get(objects, depth));
    }
    return kept;
}

static bool read_stack(struct record_reader *reader, const json_t *record)
{
    struct profile *profile = &reader->profile;
    const json_t *cpus = json_object_get(record, "cpus"), *cpu;
    const char *command = ctr_json_text(record, "name", "[unknown]");
    uint64_t samples = count_of(json_object_get(record, "samples")),
             events = count_of(json_object_get(record, "events")),
             weight = events ? events : samples;
    struct stack_key key = {profile_name(profile, ""), 0, UNKNOWN_ID, UNKNOWN_ID, UNKNOWN_ID};
    uint32_t functions[DEPTH_LIMIT + 1];
    size_t depth = read_frames(reader, record, functions), weight_place = events ? 2 : 1, index;

    if (!depth || !samples || samples > INT64_MAX - profile->samples ||
        weight > INT64_MAX - profile->weight || !adds_up(cpus, 1, samples) ||
        !adds_up(cpus, weight_place, weight))
        return false;
    profile->is_weighted |= events != 0;
    if (reader->detail & STARTS_WITH_COMMAND)
        functions[depth++] = profile_marker(profile, command);
    if (reader->detail & KEEPS_COMMANDS)
        key.command = profile_name(profile, command);
    if (reader->detail & KEEPS_THREADS)
        key.tid = id_of(json_object_get(record, "tid"));
    if (!(reader->detail & KEEPS_CPUS) || !json_array_size(cpus)) {
        profile_add(profile, key, functions, depth, samples, weight);
        return true;
    }
    json_array_foreach (cpus, index, cpu) {
        key.cpu = id_of(json_array_get(cpu, 0));
        profile_add(profile, key, functions, depth, count_of(json_array_get(cpu, 1)),
                    count_of(json_array_get(cpu, weight_place)));
    }
    return true;
}

void records_read(void *context, json_t *record)
{
    struct record_reader *reader = context;
    const char *type = ctr_json_text(record, "type", "");

    if (strcmp(type, "stack") == 0)
        reader->damaged += !read_stack(reader, record);
    else if (strcmp(type, "symbol") == 0)
        read_symbol(reader, record);
    else if (strcmp(type, "object") == 0)
        read_object(reader, record);
    else if (strcmp(type, "summary") == 0 || strcmp(type, "progress") == 0)
        read_summary(reader, record);
}
