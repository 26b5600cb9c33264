/*
 * Most threads are asleep, and the kernel tells a sleeper's sp and pc. Where those are enough to
 * unwind, and the thread did not run meanwhile, it is not disturbed. Other sleepers are stopped
 * with ptrace for their registers, if their system calls restart safely. Running threads are
 * sampled.
 */
#include "threads.h"

#include "base/clock.h"
#include "base/parse.h"
#include "machine/process.h"
#include "runner.h"

#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#define TIMEOUT (2 * CTR_SECOND)

enum {
    RUNNER_LIMIT = 64, /* at a time, since each locks memory */
    BLOCK = 4096       /* aligned, it is within one page, and so can be read whole or not at all */
};

struct unwinder {
    struct threads *threads;
    struct sym_frame *frames;
    const struct options *options;
    size_t runners;
    uint64_t block_address; /* 0 if there is none */
    char block[BLOCK];
};

static const struct snapshot no_snapshot;

bool thread_read_status(struct target *target, struct thread *thread)
{
    const char *status = ctr_status_of(target->machine, target->pid, thread->tid);
    const char *state = ctr_field(status, "State");
    uint64_t tracer = 0, slept = 0, preempted = 0;

    if (!state || *state == 'X')
        return false;
    if (*state != thread->state_letter) { /* "S (sleeping)" */
        const char *word = state + strcspn(state, "(");

        word += *word == '(';
        thread->state = ctr_pool_copy_n(&target->pool, word, strcspn(word, ")\n"));
        thread->state_letter = *state;
    }
    thread->inner_tid = ctr_inner_id(status, thread->tid);
    ctr_field_count(status, "TracerPid", &tracer);
    ctr_field_count(status, "voluntary_ctxt_switches", &slept);
    ctr_field_count(status, "nonvoluntary_ctxt_switches", &preempted);
    thread->tracer = (pid_t)tracer;
    thread->switches = slept + preempted;
    return true;
}

/* A live stack is read by the block, or each saved register would cost a system call. */
static bool read_stack(void *context, uint64_t address, void *bytes, size_t size)
{
    struct unwinder *unwinder = context;
    struct target *target = unwinder->threads->target;
    uint64_t offset = address % BLOCK, start = address - offset;

    if (target->core || !start || offset + size > BLOCK)
        return target_read_memory(target, address, bytes, size);
    if (start != unwinder->block_address &&
        !target_read_memory(target, start, unwinder->block, BLOCK))
        return false;
    unwinder->block_address = start;
    memcpy(bytes, unwinder->block + offset, size);
    return true;
}

/* Returns whether the stack is final: more registers would not improve it. */
static bool unwind(struct unwinder *unwinder, struct thread *thread,
                   const struct sym_registers *registers, const struct snapshot *snapshot)
{
    static const char *const problems[] = {
        [SYM_STACK_TOO_DEEP] = "there are more frames; raise --depth",
        [SYM_STACK_CUT] = "the rest of the stack cannot be read",
        [SYM_STACK_LOST] = "nothing says where the last frame's caller is"};
    struct target *target = unwinder->threads->target;
    struct sym_memory memory = {snapshot->stack, snapshot->address, snapshot->size, read_stack,
                                unwinder};
    enum sym_stack_end end;

    unwinder->block_address = 0;

    size_t count = sym_unwind(unwinder->threads->space, registers, &memory, unwinder->frames,
                              unwinder->options->stack.depth, &end);
    bool is_sure = end == SYM_STACK_COMPLETE || end == SYM_STACK_TOO_DEEP;

    CTR_RESERVE(&target->pool, thread->frames.items, count);
    thread->frames.count = count;
    thread->problem = problems[end];
    for (size_t i = 0; i < count; i++) {
        thread->frames.items[i] = unwinder->frames[i];
        is_sure &= !unwinder->frames[i].is_guess;
    }
    return is_sure;
}

/* Unwinds from sp and pc alone. Returns whether the stack is final. */
static bool unwind_sleeper(struct unwinder *unwinder, struct thread *thread)
{
    struct target *target = unwinder->threads->target;
    struct sym_registers registers = {.known = UINT64_C(1) << SYM_SP | UINT64_C(1) << SYM_PC};
    uint64_t switches = thread->switches;

    if (thread->call.sp) {
        registers.value[SYM_SP] = thread->call.sp;
        registers.value[SYM_PC] = thread->call.pc;

        bool is_sure = unwind(unwinder, thread, &registers, &no_snapshot);
        thread->is_shown = thread_read_status(target, thread);
        if (thread->state_letter != 'R' && thread->switches == switches)
            return is_sure;
    }
    thread->frames.count = 0;
    thread->call = (struct call){.number = -1};
    return false;
}

static void take_snapshot(void *context, struct thread *thread, const struct snapshot *snapshot)
{
    struct unwinder *unwinder = context;
    struct call call = call_from_registers(unwinder->threads->target, &snapshot->user);

    /* The pause itself may have ended the call that it slept in. */
    if (call.sp != thread->call.sp || call.number >= 0)
        thread->call = call;
    unwind(unwinder, thread, &snapshot->registers, snapshot);
}

static void take_refusal(void *context, struct thread *thread, int code)
{
    struct threads *threads = ((struct unwinder *)context)->threads;
    struct target *target = threads->target;

    if (code == EAGAIN) {
        thread->is_unsettled = true;
        return;
    }
    thread->is_shown =
        code != ESRCH && thread_read_status(target, thread) && thread->state_letter != 'Z';
    if (!thread->is_shown)
        return;
    if (code == ETIMEDOUT) {
        thread->problem = "it is held in the kernel, and cannot be paused for its registers";
        return;
    }
    thread->problem = "it could not be paused for its registers";
    if (threads->is_whole && thread->tracer)
        ctr_error_set(&target->error, code, false,
                      "cannot pause thread %d: process %d is tracing it; detach that debugger",
                      thread->tid, thread->tracer);
    else if (threads->is_whole)
        target_explain(target, "pause a thread of", code);
    threads->is_whole = false;
}

/* If a thread ends just as it is listed, the kernel may skip others. So two lists are merged. */
static bool list_threads(struct threads *threads)
{
    struct target *target = threads->target;
    ctr_pids one = ctr_threads_of(&target->pool, target->pid);
    ctr_pids other = ctr_threads_of(&target->pool, target->pid);

    for (size_t i = 0, j = 0; i < one.count || j < other.count;) {
        pid_t first = i < one.count ? one.items[i] : INT_MAX;
        pid_t second = j < other.count ? other.items[j] : INT_MAX;

        i += first <= second;
        j += second <= first;
        CTR_APPEND(&target->pool, threads->all) =
            (struct thread){.tid = MIN(first, second), .call.number = -1};
    }
    return threads->all.count || target_explain(target, "list the threads of", ESRCH);
}

enum verdict {
    SETTLED,
    TO_PAUSE,
    TO_WATCH
};

static bool take_sample(struct unwinder *unwinder, struct thread *thread)
{
    struct snapshot sample;

    if (!thread->runner || !runner_take_sample(thread->runner, &sample))
        return false;
    thread->state = "running";
    thread->state_letter = 'R';
    thread->call = (struct call){.number = -1};
    unwind(unwinder, thread, &sample.registers, &sample);
    return true;
}

static enum verdict watch_runner(struct unwinder *unwinder, struct thread *thread)
{
    struct target *target = unwinder->threads->target;

    if (thread->runner)
        return runner_only_computes(thread->runner, target, thread->tid) ? TO_PAUSE : TO_WATCH;
    if (unwinder->runners < RUNNER_LIMIT) {
        unwinder->runners++;
        thread->runner = CTR_NEW(&target->pool, struct runner, 1);
        runner_open(thread->runner, target, thread->tid);
    }
    return TO_WATCH;
}

static void stop_watching(struct unwinder *unwinder, struct thread *thread)
{
    if (!thread->runner)
        return;
    runner_close(thread->runner);
    thread->runner = NULL;
    unwinder->runners--;
}

static enum verdict look_at(struct unwinder *unwinder, struct thread *thread)
{
    struct target *target = unwinder->threads->target;

    if (take_sample(unwinder, thread))
        return SETTLED;

    bool exists = thread_read_status(target, thread);
    thread->is_shown = exists && operand_has_thread(target->operand, thread->tid);
    if (!exists || thread->state_letter == 'Z')
        return SETTLED;
    call_read(target, thread->tid, &thread->call);
    if (!thread->is_shown || unwind_sleeper(unwinder, thread) || !thread->is_shown)
        return SETTLED;
    if (thread->state_letter == 'D' && thread->frames.count) {
        take_refusal(unwinder, thread, ETIMEDOUT);
        return SETTLED;
    }
    if (unwinder->options->stack.never_stops) {
        thread->problem = "the rest needs its registers; leave out --no-stop";
        return SETTLED;
    }
    if (unwinder->options->stack.always_stops)
        return TO_PAUSE;
    thread->problem = "the rest needs a pause, which could change the result of a system call; "
                      "--stop pauses it anyway";
    if (!thread->call.sp)
        return watch_runner(unwinder, thread);
    /* A stop has interrupted the call already. */
    return strchr("Tt", thread->state_letter) || call_is_restartable(target, &thread->call)
               ? TO_PAUSE
               : SETTLED;
}

/* Retries the threads that are running or have moved, for as long as that makes progress. */
static bool settle_all(struct unwinder *unwinder)
{
    struct threads *threads = unwinder->threads;
    const struct pause_handlers handlers = {take_snapshot, take_refusal, unwinder,
                                            unwinder->options->stack.always_stops};
    thread_list to_pause = {0};
    size_t left = threads->all.count;
    bool ok = true;

    for (int64_t deadline = INT64_MAX; ok && left && ctr_now() < deadline;) {
        size_t had = left;

        if (deadline != INT64_MAX)
            usleep(CTR_MILLISECOND / CTR_MICROSECOND);
        to_pause.count = left = 0;
        CTR_EACH (thread, threads->all) {
            enum verdict verdict = thread->is_unsettled ? look_at(unwinder, thread) : SETTLED;

            thread->is_unsettled = verdict == TO_WATCH;
            if (verdict != TO_WATCH)
                stop_watching(unwinder, thread);
            if (verdict == TO_PAUSE)
                CTR_APPEND(&threads->target->pool, to_pause) = thread;
        }
        ok = pause_each(threads, to_pause, &handlers);
        CTR_EACH (thread, threads->all)
            left += thread->is_unsettled;
        if (left < had || deadline == INT64_MAX)
            deadline = ctr_now() + TIMEOUT;
    }
    CTR_EACH (thread, threads->all)
        stop_watching(unwinder, thread);
    return ok;
}

static bool read_live(struct threads *threads, struct unwinder *unwinder)
{
    struct target *target = threads->target;
    struct call call;
    char byte;

    /* Checks the permissions that everything else needs. With them, a read of address 0 gives
     * EFAULT. */
    if (!call_read(target, target->living_tid, &call) ||
        (!target_copy_memory(target, 0, &byte, 1) && errno != EFAULT))
        return target_explain(target, "read the stacks of", errno);
    if (target_word_size(target) != sizeof(uint64_t))
        return ctr_fail(&target->error, ENOTSUP,
                        "process %d is a 32-bit program, which cannot be unwound; try gdb",
                        target->pid);
    /* Threads are listed before the mappings are read, so that every thread's stack is mapped. */
    if (!list_threads(threads) ||
        !(threads->space = sym_space_of_process(target->cache, target->pid, &target->error)))
        return false;

    CTR_EACH (thread, threads->all) {
        char name[CTR_THREAD_NAME_SIZE] = "";

        ctr_read_thread_name(target->machine, target->pid, thread->tid, name);
        thread->name = ctr_pool_copy(&target->pool, name);
        thread->is_unsettled = true;
    }
    return settle_all(unwinder);
}

static int compare_tids(const void *a, const void *b)
{
    const struct thread *first = a, *second = b;

    return (first->tid > second->tid) - (first->tid < second->tid);
}

static void read_core(struct threads *threads, struct unwinder *unwinder)
{
    struct target *target = threads->target;
    size_t count;
    const struct sym_thread *dumped = sym_core_threads(target->core, &count);

    threads->space = sym_core_space(target->core);
    for (size_t i = 0; i < count; i++) {
        /* All carry the signal, but the one that took it is first. gcore's is SIGSTOP. */
        struct thread thread = {.tid = dumped[i].tid,
                                .inner_tid = dumped[i].tid,
                                .signal = i || dumped[i].signal == SIGSTOP ? 0 : dumped[i].signal,
                                .is_shown = operand_has_thread(target->operand, dumped[i].tid),
                                .call = call_from_registers(target, dumped[i].user)};

        if (thread.is_shown)
            unwind(unwinder, &thread, &dumped[i].registers, &no_snapshot);
        CTR_APPEND(&target->pool, threads->all) = thread;
    }
    if (count)
        qsort(threads->all.items, count, sizeof(struct thread), compare_tids);
}

bool threads_read(struct threads *threads, struct target *target, const struct options *options)
{
    struct unwinder unwinder = {
        threads, CTR_NEW(&target->pool, struct sym_frame, options->stack.depth), options};

    *threads = (struct threads){.target = target, .is_whole = true};
    if (target->core)
        read_core(threads, &unwinder);
    else if (!read_live(threads, &unwinder))
        return false;
    if (!threads->is_whole && target->error.code == ESRCH)
        return false;
    CTR_EACH (thread, threads->all)
        if (thread->is_shown)
            return true;
    if (target->operand->threads.count)
        return ctr_fail(&target->error, EINVAL,
                        "there is no such thread as in '%s'; give the ids that ps -L shows",
                        target->operand->text);
    return ctr_fail(&target->error, ESRCH, "process %d has no threads left", target->pid);
}

void threads_close(struct threads *threads)
{
    if (threads->space && !threads->target->core)
        sym_space_free(threads->space);
}
