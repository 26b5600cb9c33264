#include "callstat/stacks.h"

#include "callstat/request.h"
#include "report/json_text.h"
#include "symbols/cache.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_CHAINS = 1 << 18
};

struct chain {
    uint64_t calls, subject;
    size_t depth;
    const char **frames; /* innermost first. Equal names are equal pointers */
};

struct process {
    pid_t pid;
    struct sym_space *space;
};

static int by_pid(const void *one, const void *other)
{
    return ((const struct process *)one)->pid - ((const struct process *)other)->pid;
}

static struct process *find_process(const struct stacks *stacks, pid_t pid)
{
    struct process **found = tfind(&(struct process){pid}, &stacks->processes, by_pid);

    return found ? *found : NULL;
}

static void free_process(void *process)
{
    sym_space_free(((struct process *)process)->space);
    free(process);
}

void stacks_exit(struct stacks *stacks, pid_t pid)
{
    struct process *process = find_process(stacks, pid);

    if (process) {
        tdelete(process, &stacks->processes, by_pid);
        free_process(process);
    }
}

void stacks_take_space(struct stacks *stacks, pid_t pid, struct sym_space *space)
{
    struct process *process = malloc(sizeof *process);

    if (!process)
        ctr_out_of_memory();
    *process = (struct process){pid, space};
    stacks_exit(stacks, pid);
    if (!tsearch(process, &stacks->processes, by_pid))
        ctr_out_of_memory();
}

void stacks_fork(struct stacks *stacks, pid_t parent, pid_t child)
{
    const struct process *process = find_process(stacks, parent);

    if (process)
        stacks_take_space(stacks, child, sym_space_fork(process->space, child));
}

static struct sym_space *space_of(struct stacks *stacks, pid_t pid)
{
    if (!find_process(stacks, pid)) {
        struct sym_space *space = sym_space_of_process(stacks->cache, pid, &(struct ctr_error){0});

        stacks_take_space(stacks, pid, space ? space : sym_space_new(stacks->cache, pid));
    }
    return find_process(stacks, pid)->space;
}

static const char *frame_name(struct stacks *stacks, struct sym_space *space, uint64_t address)
{
    struct sym_location location;
    char text[256];

    if (sym_space_find(space, address, &location))
        return location.name;
    snprintf(text, sizeof text, "[%s]",
             location.object ? basename(sym_object_path(location.object)) : "unknown");
    return sym_intern(stacks->cache, text);
}

static bool is_same_chain(const struct chain *a, const struct chain *b)
{
    return a->subject == b->subject && a->depth == b->depth &&
           memcmp(a->frames, b->frames, a->depth * sizeof *a->frames) == 0;
}

static void count_chain(struct stacks *stacks, const struct chain *seen)
{
    uint64_t hash = seen->subject;
    struct chain *chain;

    for (size_t i = 0; i < seen->depth; i++)
        hash = (hash ^ hash >> 29 ^ (uintptr_t)seen->frames[i]) * UINT64_C(0x100000001b3);
    while ((chain = ctr_map_get(&stacks->by_hash, hash)) && !is_same_chain(chain, seen))
        hash++;
    if (!chain && stacks->chains.count >= (request.table_size ? request.table_size : MOST_CHAINS)) {
        stacks->dropped++;
        return;
    }
    if (!chain) {
        chain = CTR_NEW(&stacks->pool, struct chain, 1);
        *chain = *seen;
        chain->frames = memcpy(CTR_NEW(&stacks->pool, const char *, seen->depth), seen->frames,
                               seen->depth * sizeof *seen->frames);
        ctr_map_put(&stacks->by_hash, hash, chain);
        CTR_APPEND(&stacks->pool, stacks->chains) = chain;
    }
    chain->calls++;
}

void stacks_count(struct stacks *stacks, const struct stack_event *event)
{
    struct sym_space *space = space_of(stacks, (pid_t)event->event.pid);
    const struct sym_memory memory = {event->bytes, event->address, event->size};
    struct sym_frame frames[DEEPEST_STACK];
    const char *names[DEEPEST_STACK + 1];
    struct sym_registers registers;
    enum sym_stack_end end;

    sym_registers_from_ptrace(&registers, (const struct user_regs_struct *)event->registers);

    size_t depth = sym_unwind(space, &registers, &memory, frames, request.stack_depth, &end);
    for (size_t i = 0; i < depth; i++)
        names[i] = frame_name(stacks, space, frames[i].lookup);
    /* It may have other names, but this is the one that was asked for. */
    if (depth && SUBJECT_KIND(event->event.subject) == KIND_FUNCTION)
        names[0] = name_of(stacks->names, event->event.subject);
    if (depth < request.stack_depth && end != SYM_STACK_COMPLETE)
        names[depth++] = "[truncated]";
    count_chain(stacks, &(struct chain){0, event->event.subject, depth, names});
}

static int by_calls(const void *one, const void *other)
{
    const struct chain *a = *(struct chain *const *)one, *b = *(struct chain *const *)other;

    return (a->calls < b->calls) - (a->calls > b->calls);
}

void stacks_report(struct stacks *stacks, struct ctr_report *report, uint64_t limit)
{
    if (stacks->chains.count)
        qsort(stacks->chains.items, stacks->chains.count, sizeof *stacks->chains.items, by_calls);
    for (size_t i = 0; i < stacks->chains.count && (!limit || i < limit); i++) {
        const struct chain *chain = stacks->chains.items[i];
        json_t *frames = json_array();

        for (size_t depth = chain->depth; depth--;)
            json_array_append_new(frames, ctr_json_string(chain->frames[depth]));
        ctr_report_record(report,
                          json_pack("{ss so sI so}", "type", "stack", "frames", frames, "samples",
                                    (json_int_t)chain->calls, "name",
                                    ctr_json_string(name_of(stacks->names, chain->subject))));
    }
}

void stacks_free(struct stacks *stacks)
{
    tdestroy(stacks->processes, free_process);
    ctr_hash_clear(&stacks->by_hash);
    ctr_pool_free(&stacks->pool);
}
