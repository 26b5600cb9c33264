/*
 * The tracer is a process of its own, which shares our memory and lives for one batch of threads.
 * So it lets each of them go even if we are stopped or killed meanwhile. And a thread that does not
 * pause cannot be detached from: only its tracer's end keeps it from pausing later.
 *
 * No signal is sent, and a stop is never collected, only looked at. So if the tracer is killed too,
 * each thread goes on as it was: with its signal if it was taking one, stopped if it was stopped.
 */
#include "pause.h"

#include "base/clock.h"
#include "cli/say.h"
#include "cli/session.h"
#include "cli/track/tracer.h"

#include <elf.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    /* Threads wait for a CPU together, and each is let go as soon as it is copied. */
    BATCH = 1024,
    RED_ZONE = 128, /* below sp, where a leaf function may save registers */
    /* Outer frames change least, and those past these limits are read from the running thread. */
    COPY_LIMIT = 1 << 20,
    BATCH_COPY_LIMIT = 64 << 20,
    TRACER_STACK = 128 << 10,
    PENDING = -1
};

#define CHECK_INTERVAL (20 * CTR_MILLISECOND)
#define DISK_SLEEP_TIMEOUT (200 * CTR_MILLISECOND)
#define TIMEOUT (5 * CTR_SECOND)

struct member {
    struct thread *thread;
    int outcome; /* 0, an errno value or PENDING */
    struct snapshot snapshot;
};

struct batch {
    struct threads *threads;
    struct ctr_pool pool;
    struct member *members; /* by id */
    size_t count, seized, pending;
    bool pauses_anywhere;
};

static struct batch *traced; /* for the tracer's signal handler */

static void copy_stack(struct batch *batch, struct snapshot *snapshot)
{
    sym_registers_from_ptrace(&snapshot->registers, &snapshot->user);

    uint64_t sp = snapshot->registers.value[SYM_SP];
    const struct ctr_mapping *mapping = sym_space_mapping_at(batch->threads->space, sp);
    size_t size = MIN(COPY_LIMIT, BATCH_COPY_LIMIT / batch->count);

    snapshot->address = mapping && sp - mapping->start < RED_ZONE ? mapping->start : sp - RED_ZONE;
    if (mapping)
        size = MIN(size, mapping->end - snapshot->address);
    snapshot->stack = CTR_NEW(&batch->pool, char, size);
    snapshot->size =
        target_copy_memory(batch->threads->target, snapshot->address, snapshot->stack, size);
}

static int copy_thread(struct batch *batch, const struct ctr_trace_event *event,
                       struct snapshot *snapshot)
{
    struct iovec registers = {&snapshot->user, sizeof snapshot->user};

    if (event->kind == CTR_TRACE_ENDED ||
        ptrace(PTRACE_GETREGSET, event->tid, NT_PRSTATUS, &registers) != 0)
        return ESRCH;
    if (event->kind == CTR_TRACE_PAUSED && registers.iov_len == sizeof snapshot->user &&
        call_arrange_restart(&snapshot->user))
        ptrace(PTRACE_SETREGSET, event->tid, NT_PRSTATUS, &registers);
    copy_stack(batch, snapshot);
    return 0;
}

static void settle(struct batch *batch, struct member *member, int outcome)
{
    batch->pending -= member->outcome == PENDING;
    member->outcome = outcome;
}

static int compare_with_member(const void *tid, const void *member)
{
    return *(const pid_t *)tid - ((const struct member *)member)->thread->tid;
}

static void release_paused(struct batch *batch)
{
    for (struct ctr_trace_event event; ctr_trace_next(0, &event); ctr_trace_resume(&event, true)) {
        /* An exec changes a thread's id, and so it may be no member's. */
        struct member *member =
            bsearch(&event.tid, batch->members, batch->seized, sizeof *member, compare_with_member);

        if (member)
            settle(batch, member, copy_thread(batch, &event, &member->snapshot));
    }
}

static void collect_statuses(int signal)
{
    int code = errno;

    (void)signal;
    release_paused(traced);
    errno = code;
}

static bool has_moved_on(const struct batch *batch, const struct thread *thread)
{
    struct call now;

    return call_read(batch->threads->target, thread->tid, &now) &&
           memcmp(&now, &thread->call, sizeof now) != 0;
}

/*
 * PTRACE_SEIZE waits for an exec to finish, and an exec waits for us to collect the threads that it
 * has killed. So the SIGCHLD handler collects wait statuses during that call, and is blocked at all
 * other times.
 */
static void seize_next(struct batch *batch, const sigset_t *sigchld)
{
    struct member *member = &batch->members[batch->seized++];

    if (!batch->pauses_anywhere && has_moved_on(batch, member->thread)) {
        member->outcome = EAGAIN;
        return;
    }
    /* For a thread that is already stopped, the handler may run before the call returns. */
    member->outcome = PENDING;
    batch->pending++;
    sigprocmask(SIG_UNBLOCK, sigchld, NULL);
    int code = ptrace(PTRACE_SEIZE, member->thread->tid, NULL, NULL) == 0 ? 0 : errno;
    sigprocmask(SIG_BLOCK, sigchld, NULL);
    if (code)
        settle(batch, member, code);
    else
        ctr_trace_interrupt(member->thread->tid);
}

static void check_timeout(struct batch *batch, struct member *member, int64_t waited)
{
    struct thread now = *member->thread;

    /* The main thread's end is not reported while others live. */
    if (!ctr_trace_is_ours(now.tid) || !thread_read_status(batch->threads->target, &now) ||
        now.state_letter == 'Z')
        settle(batch, member, ESRCH);
    else if (waited > (now.state_letter == 'D' ? DISK_SLEEP_TIMEOUT : TIMEOUT))
        settle(batch, member, ETIMEDOUT);
}

static int trace_batch(void *context)
{
    struct batch *batch = traced = context;
    const struct timespec interval = ctr_timespec(CHECK_INTERVAL);
    sigset_t all, sigchld;

    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setpgid(0, 0); /* out of reach of what is sent to the whole job */
    sigemptyset(&sigchld);
    sigaddset(&sigchld, SIGCHLD);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = collect_statuses}, NULL);
    while (batch->seized < batch->count)
        seize_next(batch, &sigchld);

    for (int64_t last_status_at = ctr_now(); batch->pending;) {
        bool is_quiet = sigtimedwait(&sigchld, NULL, &interval) < 0;

        release_paused(batch);
        if (!is_quiet)
            last_status_at = ctr_now();
        for (size_t i = 0; is_quiet && i < batch->count; i++) {
            if (batch->members[i].outcome != PENDING)
                continue;
            check_timeout(batch, &batch->members[i], ctr_now() - last_status_at);
            release_paused(batch);
        }
    }
    return 0;
}

/* False, with errno. */
static bool run_tracer(struct batch *batch)
{
    char *stack = CTR_NEW(&batch->pool, char, TRACER_STACK);
    pid_t tracer = clone(trace_batch, stack + TRACER_STACK, CLONE_VM, batch);
    int status = 0;

    if (tracer < 0)
        return false;
    /* Job control may have stopped it just before it left our process group. */
    while (waitpid(tracer, &status, __WALL | WUNTRACED) == tracer && WIFSTOPPED(status))
        kill(tracer, SIGCONT);
    /* It shares our heap, which its death may have left corrupt. */
    if (status) {
        if (WIFSIGNALED(status))
            ctr_say("the process that pauses threads was killed: %s", strsignal(WTERMSIG(status)));
        _exit(CTR_EXIT_FAILURE);
    }
    return true;
}

bool pause_each(struct threads *threads, thread_list chosen, const struct pause_handlers *handlers)
{
    int code = 0;

    for (size_t done = 0; !code && done < chosen.count; done += BATCH) {
        struct batch batch = {.threads = threads,
                              .count = MIN(chosen.count - done, BATCH),
                              .pauses_anywhere = handlers->pauses_anywhere};

        batch.members = CTR_NEW(&batch.pool, struct member, batch.count);
        for (size_t i = 0; i < batch.count; i++)
            batch.members[i].thread = chosen.items[done + i];
        code = run_tracer(&batch) ? 0 : errno;
        for (struct member *each = batch.members; !code && each < batch.members + batch.count;
             each++)
            if (each->outcome)
                handlers->refused(handlers->context, each->thread, each->outcome);
            else
                handlers->taken(handlers->context, each->thread, &each->snapshot);
        ctr_pool_free(&batch.pool);
    }
    return !code || ctr_fail(&threads->target->error, code,
                             "cannot start a process to pause threads: %s; raise ulimit -u, or use "
                             "--no-stop",
                             strerror(code));
}
