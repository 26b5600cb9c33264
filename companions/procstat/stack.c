/* procstat stack, after Solaris's pstack. Nothing is written until every thread runs again. */
#include "commands.h"
#include "frames.h"
#include "locks.h"
#include "profile/profile.h"
#include "symbols/syscalls.h"

#include <inttypes.h>
#include <stdio.h>

static const char *call_text(struct target *target, const struct call *call)
{
    const char *name = sym_syscall_name(call->number, false);

    return name || call->number < 0 ? name
                                    : ctr_pool_printf(&target->pool, "syscall_%ld", call->number);
}

static void add_name(struct ctr_buffer *out, const char *name)
{
    if (!name)
        return;
    ctr_buffer_add(out, " [");
    ctr_buffer_add_printable(out, name);
    ctr_buffer_add(out, "]");
}

static void add_thread(struct ctr_buffer *out, const struct thread *thread)
{
    ctr_buffer_add(out, "lwp# ");
    ctr_buffer_add_count(out, (uint64_t)thread->tid);
    add_name(out, thread->name);
}

static void add_wait(struct ctr_buffer *out, const struct thread *thread)
{
    const struct mutex_wait *wait = thread->wait;

    ctr_buffer_printf(out, "waits%s for mutex 0x%" PRIx64,
                      wait->has_timeout ? ", with a timeout," : "", wait->address);
    if (wait->name) {
        ctr_buffer_add(out, " (");
        ctr_buffer_add_printable(out, wait->name);
        ctr_buffer_add(out, ")");
    }
    ctr_buffer_add(out, ", held by ");
    if (wait->owner)
        add_thread(out, wait->owner);
    else
        ctr_buffer_printf(out, "lwp# %d, which has ended or is in another process", wait->owner_id);
}

static void add_banner(struct ctr_buffer *out, const thread_list *group)
{
    ctr_buffer_add(out, "-----------------  ");
    if (group->count == 1)
        add_thread(out, group->items[0]);
    else
        ctr_buffer_printf(out, "%zu threads", group->count);
    ctr_buffer_add(out, "  --------------------\n");
    if (group->count == 1)
        return;

    /* Consecutive ids of one name are a range. */
    for (size_t first = 0, next; first < group->count; first = next) {
        const struct thread *thread = group->items[first];

        for (next = first + 1; next < group->count; next++)
            if (group->items[next]->tid != group->items[next - 1]->tid + 1 ||
                (thread->name && strcmp(group->items[next]->name, thread->name) != 0))
                break;
        ctr_buffer_printf(out, "%s%d", first ? ", " : "  lwp# ", thread->tid);
        if (next > first + 1)
            ctr_buffer_printf(out, "-%d", group->items[next - 1]->tid);
        if (thread->name &&
            (next == group->count || strcmp(group->items[next]->name, thread->name) != 0))
            add_name(out, thread->name);
    }
    ctr_buffer_add(out, "\n");
}

static void add_text(struct ctr_buffer *out, struct frame_views *views, const thread_list *group)
{
    const struct thread *thread = group->items[0];
    const char *call = call_text(views->threads->target, &thread->call);

    add_banner(out, group);
    if (thread->signal)
        ctr_buffer_printf(out, "  took signal %d (%s)\n", thread->signal,
                          strsignal(thread->signal));
    if (thread->state || call)
        ctr_buffer_printf(out, "  %s%s%s\n", thread->state ? thread->state : "blocked",
                          call ? " in " : "", call ? call : "");
    if (thread->wait) {
        ctr_buffer_add(out, "  ");
        add_wait(out, thread);
        ctr_buffer_add(out, thread->wait->is_deadlocked ? ": DEADLOCK\n" : "\n");
    }
    CTR_EACH (frame, thread->frames)
        ctr_buffer_add(out, frame_view(views, frame)->text);
    if (thread->problem)
        ctr_buffer_printf(out, "  (%s)\n", thread->problem);
}

static void add_deadlock_text(struct ctr_buffer *out, const thread_list *cycle)
{
    if (cycle->count == 1)
        ctr_buffer_add(out, "\nDeadlock: a thread waits for itself\n");
    else
        ctr_buffer_printf(out, "\nDeadlock: %zu threads wait for each other\n", cycle->count);
    CTR_EACH (member, *cycle) {
        ctr_buffer_add(out, "  ");
        add_thread(out, *member);
        ctr_buffer_add(out, " ");
        add_wait(out, *member);
        ctr_buffer_add(out, "\n");
    }
}

static json_t *wait_json(const struct mutex_wait *wait)
{
    return json_pack(
        "{so so si so sb sb sb}", "address", address_json(wait->address), "name",
        ctr_json_string(wait->name), "owner", wait->owner ? wait->owner->tid : wait->owner_id,
        "owner_name", ctr_json_string(wait->owner ? wait->owner->name : NULL), "owner_found",
        wait->owner != NULL, "timed", wait->has_timeout, "deadlocked", wait->is_deadlocked);
}

static json_t *identity_json(const struct thread *thread)
{
    return json_pack("{si so}", "tid", thread->tid, "name", ctr_json_string(thread->name));
}

static json_t *group_json(struct target *target, const thread_list *group, bool is_merged)
{
    const struct thread *thread = group->items[0];
    json_t *members = is_merged ? json_pack("{s[]}", "threads") : identity_json(thread);

    for (size_t i = 0; is_merged && i < group->count; i++)
        json_array_append_new(json_object_get(members, "threads"), identity_json(group->items[i]));
    json_object_set_new(members, "samples", json_integer((json_int_t)group->count));
    json_object_set_new(members, "state", ctr_json_string(thread->state));
    json_object_set_new(members, "call", ctr_json_string(call_text(target, &thread->call)));
    if (thread->signal)
        json_object_set_new(members, "signal", json_integer(thread->signal));
    if (thread->wait)
        json_object_set_new(members, "mutex", wait_json(thread->wait));
    if (thread->problem)
        json_object_set_new(members, "incomplete", json_string(thread->problem));
    return members;
}

static void add_json(struct report *report, struct frame_views *views, const thread_list *group)
{
    struct ctr_buffer *out = report->out;
    struct target *target = views->threads->target;
    const struct thread *thread = group->items[0];

    report_record(report, target, "stack",
                  group_json(target, group, report->options->stack.groups));
    /* The frames are JSON already, so they go in by reopening the line. */
    out->length -= strlen("}\n");
    ctr_buffer_add(out, ",\"frames\":[");
    for (size_t i = thread->frames.count; i-- > 0;) {
        ctr_buffer_add(out, frame_view(views, &thread->frames.items[i])->names);
        ctr_buffer_add(out, i ? "," : "");
    }
    ctr_buffer_add(out, "],\"details\":[");
    for (size_t i = thread->frames.count; i-- > 0;) {
        ctr_buffer_add(out, frame_view(views, &thread->frames.items[i])->details);
        ctr_buffer_add(out, i ? "," : "");
    }
    ctr_buffer_add(out, "]}\n");
}

static json_t *deadlock_json(const thread_list *cycle)
{
    json_t *members = json_array();

    CTR_EACH (member, *cycle) {
        json_t *thread = identity_json(*member);

        json_object_set_new(thread, "mutex", wait_json((*member)->wait));
        json_array_append_new(members, thread);
    }
    return json_pack("{so}", "threads", members);
}

typedef CTR_LIST(thread_list) thread_groups;

/* All that a group's report says besides its frames, which must be true of each member. */
static const char *traits_of(struct profile *profile, const struct thread *thread)
{
    char text[128];

    snprintf(text, sizeof text, "%ld %d %d %p %" PRIx64 " %d", thread->call.number,
             thread->state_letter, thread->signal, (const void *)thread->problem,
             thread->wait ? thread->wait->address : 0, thread->wait && thread->wait->is_deadlocked);
    return ctr_intern(&profile->names, &profile->pool, text);
}

/* Merged groups come largest first; otherwise each thread is alone, in the order of ids. */
static thread_groups group_threads(struct frame_views *views, bool merges)
{
    struct ctr_pool *pool = &views->threads->target->pool;
    thread_groups found = {0}, sorted = {0};
    ctr_names frames = {0};
    struct profile profile;

    profile_init(&profile);
    CTR_EACH (thread, views->threads->all) {
        if (!thread->is_shown)
            continue;
        frames.count = 0;
        for (size_t i = 0; merges && i < thread->frames.count; i++)
            CTR_APPEND(pool, frames) = frame_view(views, &thread->frames.items[i])->text;

        size_t group = merges ? profile_count(&profile, traits_of(&profile, thread), frames.items,
                                              frames.count, SIZE_MAX)
                              : found.count;
        while (found.count <= group)
            CTR_APPEND(pool, found) = (thread_list){0};
        CTR_APPEND(pool, found.items[group]) = thread;
    }

    const uint32_t *order = profile_commonest_first(&profile, pool);
    for (size_t i = 0; i < found.count; i++)
        CTR_APPEND(pool, sorted) = found.items[merges ? order[i] : i];
    profile_free(&profile);
    return sorted;
}

static void add_report(struct report *report, struct threads *threads, deadlocks cycles)
{
    const struct options *options = report->options;
    struct frame_views views = {threads, options->stack.lines, options->is_json,
                                CTR_HASH_OF(struct frame_view)};
    thread_groups groups = group_threads(&views, options->stack.groups);

    report_heading(report, threads->target, false);
    CTR_EACH (group, groups) {
        if (options->is_json)
            add_json(report, &views, group);
        else
            add_text(report->out, &views, group);
    }
    CTR_EACH (cycle, cycles) {
        if (options->is_json)
            report_record(report, threads->target, "deadlock", deadlock_json(cycle));
        else
            add_deadlock_text(report->out, cycle);
    }
    ctr_hash_clear(&views.known);
}

bool report_stack(struct report *report, struct target *target)
{
    struct threads threads;
    bool is_read = threads_read(&threads, target, report->options);
    deadlocks cycles = is_read ? locks_examine(&threads) : (deadlocks){0};

    /* Stacks are read through any thread, so it matters only that one is left. */
    target_find_thread(target);
    is_read = is_read && target_confirm(target);
    if (is_read)
        add_report(report, &threads, cycles);
    threads_close(&threads);
    return is_read && threads.is_whole;
}
