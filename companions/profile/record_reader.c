#include "profile/record_reader.h"

#include "cli/say.h"
#include "report/json_text.h"

#include <stdlib.h>

struct recorded_object {
    int32_t key;
    uint32_t object;
};

/* A system call's stack is taken at entry and its count at return, so either may be greater. */
struct called {
    const char *name;
    uint64_t calls, with_stack;
};

static const char unknown[] = "[unknown]", truncated[] = "[truncated]", no_stack[] = "[no stack]";

void records_begin(struct record_reader *reader, const char *tool, unsigned detail)
{
    enum value_type type = strcmp(tool, "callstat") == 0   ? VALUE_CALLS
                           : strcmp(tool, "procstat") == 0 ? VALUE_THREADS
                                                           : VALUE_SAMPLES;

    *reader = (struct record_reader){.detail = detail,
                                     .objects = CTR_HASH_OF(struct recorded_object),
                                     .called = CTR_HASH_BY_NAME(struct called)};
    profile_init(&reader->profile);
    reader->profile.has_chains = true;
    reader->profile.count_type = reader->profile.weight_type = type;
    reader->process_name = unknown;
}

void records_end(struct record_reader *reader)
{
    if (reader->damaged)
        ctr_say("left out %zu damaged stack%s of the recording", reader->damaged,
                reader->damaged == 1 ? "" : "s");
    ctr_hash_clear(&reader->objects);
    ctr_hash_clear(&reader->called);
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
    const struct recorded_object *found =
        ctr_hash_lookup(&reader->objects, &(int32_t){id_of(object)});

    return profile_function(&reader->profile, name, found ? found->object : 0);
}

/* Its figures are cumulative. */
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

/* The build id is dropped, so that all the builds of a path are one object. */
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

/* Whether this element of every CPU's array is positive, and together they make the count. */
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

/* cputop gives a frame's object by id, procstat by path, and callstat not at all. */
static uint32_t read_frame(struct record_reader *reader, const json_t *record, const char *name,
                           size_t index)
{
    struct profile *profile = &reader->profile;

    if (profile->count_type == VALUE_SAMPLES)
        return read_function(reader, name,
                             json_array_get(json_object_get(record, "objects"), index));
    if (strcmp(name, truncated) == 0 || strcmp(name, no_stack) == 0)
        return profile_marker(profile, name);

    const json_t *details = json_array_get(json_object_get(record, "details"), index);
    return profile_function(
        profile, name, profile_object(profile, ctr_json_text(details, "object", unknown), NULL));
}

/* Innermost first. Returns how many, or 0 if they are damaged. */
static size_t read_frames(struct record_reader *reader, const json_t *record,
                          uint32_t functions[DEPTH_LIMIT + 1])
{
    const json_t *frames = json_object_get(record, "frames");
    size_t depth = json_array_size(frames), kept = 0;
    bool keeps_callers = reader->detail & KEEPS_CALLERS;

    /* Only a thread's stack may be empty, or of any depth. */
    if (!json_is_array(frames) ||
        (reader->profile.count_type != VALUE_THREADS && (!depth || depth > DEPTH_LIMIT)))
        return 0;
    while (depth && kept < DEPTH_LIMIT) {
        const char *name = json_string_value(json_array_get(frames, --depth));

        if (!name)
            return 0;
        if (!kept || keeps_callers)
            functions[kept++] = read_frame(reader, record, name, depth);
    }
    if (!kept)
        functions[kept++] = profile_marker(&reader->profile, no_stack);
    else if (keeps_callers && (depth || json_object_get(record, "incomplete")))
        functions[kept++] = profile_marker(&reader->profile, truncated);
    return kept;
}

/* The task has "name" and "tid". The functions have room for one more. */
static struct stack_key read_task(struct record_reader *reader, const json_t *task,
                                  uint32_t *functions, size_t *depth)
{
    struct profile *profile = &reader->profile;
    const char *command = ctr_json_text(task, "name", reader->process_name);

    if (reader->detail & STARTS_WITH_COMMAND)
        functions[(*depth)++] = profile_marker(profile, command);
    return (struct stack_key){
        .command = profile_name(profile, reader->detail & KEEPS_COMMANDS ? command : ""),
        .pid = UNKNOWN_ID,
        .tid = reader->detail & KEEPS_THREADS ? id_of(json_object_get(task, "tid")) : UNKNOWN_ID,
        .cpu = UNKNOWN_ID};
}

static struct called *called_in(struct record_reader *reader, const json_t *record)
{
    return ctr_hash_get(&reader->called,
                        profile_name(&reader->profile, ctr_json_text(record, "name", unknown)));
}

static bool read_stack(struct record_reader *reader, const json_t *record)
{
    struct profile *profile = &reader->profile;
    const json_t *cpus = json_object_get(record, "cpus"),
                 *threads = json_object_get(record, "threads"), *item;
    uint64_t samples = count_of(json_object_get(record, "samples")),
             events = count_of(json_object_get(record, "events")),
             weight = events ? events : samples;
    uint32_t functions[DEPTH_LIMIT + 2];
    size_t depth = read_frames(reader, record, functions), weight_place = events ? 2 : 1, index;

    if (!depth || !samples || samples > INT64_MAX - profile->samples ||
        weight > INT64_MAX - profile->weight || !adds_up(cpus, 1, samples) ||
        !adds_up(cpus, weight_place, weight) || (threads && json_array_size(threads) != weight))
        return false;
    if (events)
        profile->weight_type = VALUE_EVENTS;
    if (profile->count_type == VALUE_CALLS)
        called_in(reader, record)->with_stack += samples;
    json_array_foreach (threads, index, item) {
        size_t full_depth = depth;
        struct stack_key key = read_task(reader, item, functions, &full_depth);

        profile_add(profile, key, functions, full_depth, 1, 1);
    }
    if (threads)
        return true;

    struct stack_key key = read_task(reader, record, functions, &depth);
    if (!(reader->detail & KEEPS_CPUS) || !json_array_size(cpus)) {
        profile_add(profile, key, functions, depth, samples, weight);
        return true;
    }
    json_array_foreach (cpus, index, item) {
        key.cpu = id_of(json_array_get(item, 0));
        profile_add(profile, key, functions, depth, count_of(json_array_get(item, 1)),
                    count_of(json_array_get(item, weight_place)));
    }
    return true;
}

static void add_calls_without_stack(struct record_reader *reader, const struct called *called)
{
    if (called->calls <= called->with_stack)
        return;

    json_t *record = json_pack("{ss s[s] sI}", "name", called->name, "frames", no_stack, "samples",
                               (json_int_t)(called->calls - called->with_stack));
    reader->damaged += !read_stack(reader, record);
    json_decref(record);
}

/* It follows the stacks. Calls that have none are added, so that shares are of all the calls. */
static void read_call_summary(struct record_reader *reader, const json_t *record)
{
    struct profile *profile = &reader->profile;
    uint64_t calls = count_of(json_object_get(record, "calls"));

    profile->seconds = ctr_json_number(record, "time", 0);
    profile->is_incomplete =
        count_of(json_object_get(record, "lost")) || count_of(json_object_get(record, "gaps"));
    if (calls && !profile->samples)
        ctr_say("the calls have no stacks; record them with callstat --stacks");
    for (uint32_t i = 0; i < reader->called.count; i++)
        add_calls_without_stack(reader, ctr_hash_at(&reader->called, i));
    if (calls <= profile->samples)
        return;
    /* The rest have no name either, as -T left their rows out. */
    calls -= profile->samples;
    profile_add(profile, (struct stack_key){no_stack, 0, UNKNOWN_ID, UNKNOWN_ID, UNKNOWN_ID},
                &(uint32_t){profile_marker(profile, no_stack)}, 1, calls, calls);
}

void records_read(void *context, json_t *record)
{
    struct record_reader *reader = context;
    const char *type = ctr_json_text(record, "type", "");

    if (strcmp(type, "stack") == 0)
        reader->damaged += !read_stack(reader, record);
    else if (strcmp(type, "call") == 0)
        called_in(reader, record)->calls += count_of(json_object_get(record, "calls"));
    else if (strcmp(type, "symbol") == 0)
        read_symbol(reader, record);
    else if (strcmp(type, "object") == 0)
        read_object(reader, record);
    else if (strcmp(type, "process") == 0)
        reader->process_name =
            profile_name(&reader->profile, ctr_json_text(record, "name", unknown));
    else if (strcmp(type, "error") == 0)
        reader->profile.is_incomplete = true;
    else if (strcmp(type, "summary") == 0 && reader->profile.count_type == VALUE_CALLS)
        read_call_summary(reader, record);
    else if (strcmp(type, "summary") == 0 || strcmp(type, "progress") == 0)
        read_summary(reader, record);
}
