#include "callstat/stacks.h"

#include "callstat/request.h"
#include "symbols/cache.h"

#include <stdio.h>

enum {
    MOST_STACKS = 1 << 18
};

static const char *frame_name(struct stacks *stacks, struct sym_space *space, uint64_t address)
{
    struct sym_location location;
    char text[256];

    if (sym_space_find(space, address, &location))
        return location.name;
    snprintf(text, sizeof text, "[%s]",
             location.object ? basename(sym_object_path(location.object)) : "unknown");
    return sym_intern(stacks->tasks.cache, text);
}

void stacks_count(struct stacks *stacks, const struct stack_event *event)
{
    pid_t pid = (pid_t)event->event.pid;
    struct sym_space *space = tasks_get(&stacks->tasks, pid, pid)->space;
    const char *call = name_of(stacks->names, event->event.subject);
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
        names[0] = call;
    if (depth < request.stack_depth && end != SYM_STACK_COMPLETE)
        names[depth++] = "[truncated]";
    if (profile_count(&stacks->profile, call, names, depth,
                      request.table_size ? request.table_size : MOST_STACKS) == CTR_NO_ITEM)
        stacks->profile.lost++;
}
