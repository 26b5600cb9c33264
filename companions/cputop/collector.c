#include "cputop/collector.h"

#include "base/clock.h"
#include "base/parse.h"
#include "cli/say.h"
#include "cputop/annotate.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/sysmacros.h>

enum {
    ADDRESS_LIMIT = 1 << 18,
    SYMBOL_LIMIT = 1 << 18,
    KERNEL_DEPTH_LIMIT = 256,
    PROBLEMS_TOLD = 5
};

struct known_symbol {
    struct symbol_key {
        struct sym_object *object;
        const char *linked_name;
    } key;
    uint32_t function;
};

struct sampled_address {
    struct address_key {
        struct sym_object *object;
        uint64_t address;
    } key;
    uint32_t function;
    uint64_t samples;
};

struct frames {
    uint32_t functions[DEPTH_LIMIT];
    size_t depth;
};

/* Our time namespace shifts our monotonic clock, and not the stamps of records. */
static int64_t read_clock_shift(struct ctr_machine *machine)
{
    const char *offsets = ctr_machine_read(machine, "/proc/self/timens_offsets"),
               *numbers = offsets ? ctr_after(offsets, "monotonic") : NULL;
    char *rest;

    if (!numbers)
        return 0;

    int64_t seconds = strtoll(numbers, &rest, 10);
    return seconds * CTR_SECOND + strtoll(rest, NULL, 10);
}

void collector_init(struct collector *collector, struct ctr_machine *machine,
                    struct sym_cache *cache)
{
    *collector = (struct collector){.tasks = {machine, cache},
                                    .clock_shift = read_clock_shift(machine),
                                    .symbols = CTR_HASH_OF(struct known_symbol),
                                    .addresses = CTR_HASH_OF(struct sampled_address)};
    profile_init(&collector->profile);
}

void collector_free(struct collector *collector)
{
    tasks_free(&collector->tasks);
    ctr_hash_clear(&collector->symbols);
    ctr_hash_clear(&collector->addresses);
    profile_free(&collector->profile);
}

/* All of an object's code that has no symbol is one function, named as "[libz.so.1]". */
static uint32_t add_function(struct profile *profile, const struct sym_location *location,
                             bool is_kernel)
{
    const char *path = location->object ? sym_object_path(location->object)
                       : is_kernel      ? "[kernel]"
                                        : "[unknown]";
    uint32_t number = profile_object(
        profile, path,
        location->object && !is_kernel ? sym_object_build_id(location->object) : NULL);
    struct object *object = ctr_hash_at(&profile->objects, number);
    char nameless[300];

    object->is_kernel = is_kernel;
    snprintf(nameless, sizeof nameless, *path == '[' ? "%s" : "[%s]", object_name(object));
    number = profile_function(profile, location->name ? location->name : nameless, number);

    struct function *function = function_at(profile, number);
    if (location->name && !function->address) {
        function->address = location->address - location->offset;
        function->size = location->size;
    }
    return number;
}

/* A NULL space is the kernel's. */
static uint32_t function_at_location(struct collector *collector, const struct sym_space *space,
                                     const struct sym_location *location)
{
    static const char kernel_without_name[] = "";
    struct symbol_key key = {location->object, location->name ? location->linked_name
                                               : space        ? NULL
                                                              : kernel_without_name};

    if (collector->symbols.count == SYMBOL_LIMIT)
        ctr_hash_clear(&collector->symbols);

    uint32_t known = collector->symbols.count, number = ctr_hash_add(&collector->symbols, &key);
    struct known_symbol *symbol = ctr_hash_at(&collector->symbols, number);
    if (number == known)
        symbol->function = add_function(&collector->profile, location, !space);
    return symbol->function;
}

static void count_address(struct ctr_hash *addresses, const struct sym_location *location,
                          uint32_t function)
{
    struct address_key place = {location->object, location->address};

    if (addresses->count < ADDRESS_LIMIT || ctr_hash_find(addresses, &place) != CTR_NO_ITEM) {
        struct sampled_address *sampled = ctr_hash_get(addresses, &place);

        sampled->function = function;
        sampled->samples++;
    }
}

static void push(struct collector *collector, struct frames *frames, struct sym_space *space,
                 uint64_t address)
{
    struct sym_location location = {0};

    if (space)
        sym_space_find(space, address, &location);
    else
        sym_kernel_find(collector->tasks.cache, address, &location);

    uint32_t function = function_at_location(collector, space, &location);
    if (!frames->depth && collector->keeps_addresses && space && location.name)
        count_address(&collector->addresses, &location, function);
    frames->functions[frames->depth++] = function;
}

static void push_marker(struct collector *collector, struct frames *frames, const char *name)
{
    frames->functions[frames->depth++] = profile_marker(&collector->profile, name);
}

static void push_kernel(struct collector *collector, struct frames *frames,
                        const struct sample *sample)
{
    /*
     * The chain starts where the interrupt came, which is past a precise sample's address. A return
     * address may be the first of the next function.
     */
    for (uint64_t i = 0; i < sample->kernel_depth && frames->depth < KERNEL_DEPTH_LIMIT; i++)
        if (sample->kernel_chain[i] < PERF_CONTEXT_MAX)
            push(collector, frames, NULL,
                 frames->depth ? sample->kernel_chain[i] - 1 : sample->address);
    if (!frames->depth)
        push(collector, frames, NULL, sample->address);
}

static void push_user(struct collector *collector, struct frames *frames,
                      const struct sample *sample, const struct sym_registers *registers,
                      struct sym_space *space)
{
    static struct sym_frame unwound[DEPTH_LIMIT - KERNEL_DEPTH_LIMIT - 1];
    const struct sym_memory memory = {sample->stack, registers->value[SYM_SP], sample->stack_size};
    enum sym_stack_end end;

    /* Within exec, the registers are still those of the program that has gone. */
    if (frames->depth && !sym_space_mapping_at(space, registers->value[SYM_PC]))
        return;

    size_t depth = sym_unwind(space, registers, &memory, unwound, CTR_LENGTH(unwound), &end);
    for (size_t i = 0; i < depth; i++)
        push(collector, frames, space, unwound[i].lookup);
    if (depth && end != SYM_STACK_COMPLETE)
        push_marker(collector, frames, "[truncated]");
}

/* A thread's PERF_RECORD_FORK may have been lost, so its process is tried too. */
static bool is_followed(struct tasks *tasks, const struct origin *origin)
{
    const struct task *task = tasks_find(tasks, origin->tid);

    task = task ? task : tasks_find(tasks, origin->pid);
    return task && !task->has_exited && task->pid == origin->pid && task->pid > 0;
}

static void take_sample(struct collector *collector, const struct sample *sample)
{
    struct profile *profile = &collector->profile;
    const struct origin *origin = sample->origin;
    struct task *thread = tasks_get(&collector->tasks, origin->pid, origin->tid),
                *process = tasks_get(&collector->tasks, origin->pid, origin->pid);
    struct sym_registers registers = {0};
    struct frames frames;

    if (collector->may_see_duplicates && !task_accepts(thread, origin->cpu, origin->event_id))
        return;
    thread->has_samples = true;
    if (sample->registers)
        sym_registers_from_perf(&registers, sample->registers, SYM_PERF_REGISTERS);
    if (sample->mode == PERF_RECORD_MISC_USER)
        registers.value[SYM_PC] = sample->address;
    tasks_mend(&collector->tasks, thread, process, registers.value[SYM_PC]);
    frames.depth = 0;
    /* A virtual machine's addresses mean nothing among the host's symbols. */
    if (sample->mode == PERF_RECORD_MISC_GUEST_KERNEL ||
        sample->mode == PERF_RECORD_MISC_GUEST_USER)
        push_marker(collector, &frames, "[guest]");
    else if (sample->mode != PERF_RECORD_MISC_USER)
        push_kernel(collector, &frames, sample);
    if (sample->registers)
        push_user(collector, &frames, sample, &registers, process->space);
    if (!frames.depth)
        push(collector, &frames, process->space, sample->address);
    profile_add(profile,
                (struct stack_key){profile_name(profile, thread->name), 0, origin->pid, origin->tid,
                                   (int32_t)origin->cpu},
                frames.functions, frames.depth, 1, is_weighted(profile) ? sample->period : 1);
}

static int64_t real_time_of(const struct collector *collector,
                            const struct perf_event_header *record)
{
    const int64_t *stamp = (const void *)((const char *)record + record_time_offset(record));
    int64_t now = ctr_now() - collector->clock_shift;

    return *stamp > 0 && *stamp <= now ? ctr_clock(CLOCK_REALTIME) - (now - *stamp) : 0;
}

static void take_mapping(struct collector *collector, const struct mmap_record *record)
{
    if (record->pid <= 0)
        return;

    struct task *process = tasks_get(&collector->tasks, record->pid, record->pid);
    process->is_loading = false;
    sym_space_map(process->space,
                  &(struct ctr_mapping){.start = record->start,
                                        .end = record->start + record->length,
                                        .offset = record->offset,
                                        .path = record->path,
                                        .device = makedev(record->major, record->minor),
                                        .inode = record->inode,
                                        .protection = record->protection,
                                        .made_at = real_time_of(collector, &record->header)});
}

static void take_name(struct tasks *tasks, const struct comm_record *record)
{
    if (record->pid <= 0)
        return;
    task_rename(tasks_get(tasks, record->pid, record->tid), record->name);
    if (record->header.misc & PERF_RECORD_MISC_COMM_EXEC)
        task_exec(tasks, tasks_get(tasks, record->pid, record->pid));
}

/* A set-id exec detaches the task's events, which also gives a PERF_RECORD_EXIT. */
static void take_exit(struct collector *collector, const struct task_record *record)
{
    struct task *task =
        collector->follows_tasks ? tasks_find(&collector->tasks, record->tid) : NULL;

    if (!task)
        return;
    task->has_exited = true;
    collector->unsampled_tasks += !task->has_samples && !task->is_loading;
    if (task->is_loading) {
        collector->profile.set_id_programs += task->space_gaps == collector->tasks.gaps;
        task->is_loading = false;
    }
}

void collector_take(void *context, const struct perf_event_header *record)
{
    struct collector *collector = context;
    const struct task_record *fork = (const void *)record;
    struct sample sample;

    if (!record_is_whole(record))
        return;
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        if (!sample_parse(record, collector->layout, &sample))
            collector->profile.lost++;
        else if (!collector->filters_samples || is_followed(&collector->tasks, sample.origin))
            take_sample(collector, &sample);
        break;
    case PERF_RECORD_MMAP2:
        take_mapping(collector, (const void *)record);
        break;
    case PERF_RECORD_COMM:
        take_name(&collector->tasks, (const void *)record);
        break;
    case PERF_RECORD_FORK:
        tasks_fork(&collector->tasks, fork->parent_pid, fork->parent_tid, fork->pid, fork->tid);
        break;
    case PERF_RECORD_EXIT:
        take_exit(collector, (const void *)record);
        break;
    case PERF_RECORD_LOST:
        collector->tasks.gaps++;
        collector->profile.lost += ((const struct lost_record *)record)->count;
        break;
    case PERF_RECORD_THROTTLE:
        collector->profile.throttles++;
        break;
    default:
        break;
    }
}

void collector_find_lines(struct collector *collector, const char *function)
{
    struct profile *profile = &collector->profile;

    for (uint32_t i = 0; i < collector->addresses.count; i++) {
        const struct sampled_address *sampled = ctr_hash_at(&collector->addresses, i);
        struct sym_source source;

        if ((function &&
             !annotation_covers(function, function_at(profile, sampled->function)->key.name)) ||
            !sym_object_line(sampled->key.object, sampled->key.address, &source) || !source.file)
            continue;

        struct line_key key = {profile_name(profile, source.file), sampled->function,
                               (uint32_t)source.line};
        ((struct source_line *)ctr_hash_get(&profile->lines, &key))->samples += sampled->samples;
    }
}

void collector_tell_problems(struct collector *collector)
{
    for (uint32_t i = 0, told = 0; i < collector->symbols.count && told < PROBLEMS_TOLD; i++) {
        const struct known_symbol *symbol = ctr_hash_at(&collector->symbols, i);
        const struct object *object = object_of(&collector->profile, symbol->function);
        const char *problem = NULL;

        if (function_at(&collector->profile, symbol->function)->address)
            continue;
        if (object->is_kernel)
            problem = sym_kernel_problem(collector->tasks.cache);
        else if (symbol->key.object)
            problem = sym_object_problem(symbol->key.object);
        if (problem) {
            ctr_say("no names for %s: %s", object->key.path, problem);
            told++;
        }
    }
}
