/*
 * A thread that waits for a mutex sleeps in futex(2) on the mutex's first word, and glibc records
 * the owner's id beside that. Other things sleep in futex too, so the call and every field must
 * look as a held mutex's do.
 */
#include "locks.h"

#include "base/clock.h"
#include "base/hash.h"

#include <inttypes.h>
#include <linux/futex.h>
#include <sys/syscall.h>

/* How pthread_mutex_t starts in a 64-bit glibc. Static initialisers make this part of its ABI. */
struct glibc_mutex {
    uint32_t lock, recursions;
    int32_t owner;
    uint32_t users, kind;
};

enum {
    LOCKED_WITH_WAITERS = 2,
    KIND_TYPE = 3,
    KIND_RECURSIVE = 1,
    KIND_ROBUST = 16,
    KIND_INHERITS = 32,
    KIND_PROTECTS = 64,
    KIND_FLAGS = 0x3f0,
    CEILING_SHIFT = 19, /* a protecting mutex keeps its priority in the lock word */
    LOCK_PI_MONOTONIC = 13,
    GREATEST_TID = 1 << 22,
    LOCKING_FRAMES = 4,
    SETTLING_TRIES = 200
};

/* The id of the owner of the mutex that the call waits for, or 0 if it waits for none. */
static pid_t owner_awaited(struct target *target, const struct call *call)
{
    unsigned operation = (unsigned)call->arguments[1] & (unsigned)FUTEX_CMD_MASK;
    bool inherits = operation == FUTEX_LOCK_PI || operation == LOCK_PI_MONOTONIC;
    struct glibc_mutex mutex;

    if (call->number != SYS_futex ||
        !(inherits || operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) ||
        !target_read_memory(target, call->arguments[0], &mutex, sizeof mutex) ||
        mutex.kind & ~(unsigned)(KIND_TYPE | KIND_FLAGS) ||
        inherits != !!(mutex.kind & KIND_INHERITS) ||
        (!inherits && mutex.lock != (uint32_t)call->arguments[2]))
        return 0;
    if (mutex.kind & (KIND_ROBUST | KIND_INHERITS))
        return mutex.lock & FUTEX_WAITERS && mutex.recursions ? (pid_t)(mutex.lock & FUTEX_TID_MASK)
                                                              : 0;
    if (mutex.kind & KIND_PROTECTS)
        mutex.lock &= (1U << CEILING_SHIFT) - 1;
    else if (mutex.recursions && (mutex.kind & KIND_TYPE) != KIND_RECURSIVE)
        return 0;
    return mutex.lock == LOCKED_WITH_WAITERS && mutex.users && mutex.owner > 0 &&
                   mutex.owner <= GREATEST_TID
               ? mutex.owner
               : 0;
}

static bool is_in_mutex_function(struct threads *threads, const struct thread *thread)
{
    struct sym_location location;

    for (size_t i = 0; i < thread->frames.count && i < LOCKING_FRAMES; i++)
        if (sym_space_find(threads->space, thread->frames.items[i].lookup, &location) &&
            strstr(location.name, "pthread_mutex_"))
            return true;
    return false;
}

static const char *variable_at(struct threads *threads, uint64_t address)
{
    struct sym_location location;

    if (!sym_space_find(threads->space, address, &location))
        return NULL;
    return location.offset ? ctr_pool_printf(&threads->target->pool, "%s+0x%" PRIx64, location.name,
                                             location.offset)
                           : location.name;
}

static void find_waits(struct threads *threads)
{
    struct target *target = threads->target;
    struct ctr_hash by_id = {0};

    CTR_EACH (thread, threads->all)
        ctr_map_put(&by_id, (uint64_t)thread->inner_tid, thread);
    CTR_EACH (thread, threads->all) {
        pid_t owner_id = owner_awaited(target, &thread->call);

        if (!owner_id)
            continue;

        struct thread *owner = ctr_map_get(&by_id, (uint64_t)owner_id);
        if (!owner && !is_in_mutex_function(threads, thread))
            continue;
        thread->wait = CTR_NEW(&target->pool, struct mutex_wait, 1);
        *thread->wait = (struct mutex_wait){.address = thread->call.arguments[0],
                                            .name = variable_at(threads, thread->call.arguments[0]),
                                            .owner_id = owner_id,
                                            .owner = owner,
                                            .has_timeout = thread->call.arguments[3]};
    }
    ctr_hash_clear(&by_id);
}

/* How often the cycle's threads have left a CPU; or -1 if one does not wait as it did. */
static int64_t switches_while_waiting(struct target *target, const thread_list *cycle)
{
    int64_t switches = 0;

    CTR_EACH (member, *cycle) {
        struct thread now = **member;

        if (!call_read(target, now.tid, &now.call) || now.call.arguments[0] != now.wait->address ||
            owner_awaited(target, &now.call) != now.wait->owner_id ||
            !thread_read_status(target, &now) || now.state_letter == 'R')
            return -1;
        switches += (int64_t)now.switches;
    }
    return switches;
}

/*
 * Threads were read one after another, so the waits may not have been simultaneous. They were if
 * two more passes find the same waits, with no context switch in between. One that we paused may
 * need a moment to fall asleep again.
 */
static bool is_stable(struct target *target, const thread_list *cycle)
{
    const struct timespec moment = ctr_timespec(CTR_MILLISECOND);
    int64_t before = -1;

    for (int i = 0; !target->core && i < SETTLING_TRIES; i++) {
        int64_t after = switches_while_waiting(target, cycle);

        if (after >= 0 && after == before)
            return true;
        before = after;
        nanosleep(&moment, NULL);
    }
    return target->core;
}

static bool waits_for_ever(const struct thread *thread)
{
    return thread && thread->wait && !thread->wait->has_timeout;
}

deadlocks locks_examine(struct threads *threads)
{
    struct ctr_pool *pool = &threads->target->pool;
    deadlocks found = {0};
    size_t visit = 0;

    find_waits(threads);
    CTR_EACH (start, threads->all) {
        struct thread *thread = start;
        thread_list cycle = {0};

        for (visit++; waits_for_ever(thread) && !thread->wait->visit; thread = thread->wait->owner)
            thread->wait->visit = visit;
        if (!waits_for_ever(thread) || thread->wait->visit != visit)
            continue;
        for (struct thread *member = thread; !cycle.count || member != thread;
             member = member->wait->owner)
            CTR_APPEND(pool, cycle) = member;
        if (!is_stable(threads->target, &cycle)) {
            /* It does not wait for itself: it has acquired the mutex since it was read. */
            if (cycle.count == 1)
                thread->wait = NULL;
            continue;
        }
        CTR_EACH (member, cycle)
            (*member)->wait->is_deadlocked = true;
        CTR_APPEND(pool, found) = cycle;
    }
    return found;
}
