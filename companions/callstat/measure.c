#include "callstat/measure.h"

#include "base/clock.h"
#include "callstat/choices.h"
#include "callstat/loader.h"
#include "callstat/notes.h"
#include "callstat/pending_maps.h"
#include "callstat/probe_cost.h"
#include "callstat/request.h"
#include "callstat/tallies.h"
#include "callstat/trace.h"
#include "cli/followed.h"
#include "count/attach.h"
#include "machine/pids.h"
#include "profile/record_writer.h"

#include <inttypes.h>
#include <sys/epoll.h>

#define READING_PERIOD (20 * CTR_MILLISECOND)

enum {
    EVENTS_PER_TURN = 2048 /* so that a busy target cannot keep us from ticks and signals */
};

struct measurement {
    struct ctr_session *session;
    struct ctr_followed target;
    struct kernel kernel;
    struct functions functions;
    struct runtimes runtimes;
    struct pending_maps pending_maps;
    struct loader loader;
    struct names names;
    struct stacks stacks;
    struct trace trace;
    struct tallies last_tick;
    struct ring_buffer *ring;
    int pidfd;
    int64_t read_at, ticked_at, read_until;
    int events_left, intervals;
    bool has_ended, has_survivors;
};

static int take_event(void *context, void *data, size_t size)
{
    struct measurement *self = context;
    const struct event *event = data;

    if (size < sizeof *event)
        return 0;

    pid_t pid = (pid_t)event->pid, child = (pid_t)event->result;
    if (event->type == EVENT_FORK) {
        /* The child of an unknown parent is read from /proc when its first stack comes. */
        if (tasks_find(&self->stacks.tasks, pid))
            tasks_fork(&self->stacks.tasks, pid, pid, child, child);
    } else if (event->type == EVENT_EXIT) {
        tasks_forget(&self->stacks.tasks, pid);
    } else if (event->type == EVENT_STACK) {
        stacks_count(&self->stacks, data);
    } else {
        trace_report(&self->trace, event);
    }
    if (--self->events_left)
        return 0;
    self->events_left = EVENTS_PER_TURN;
    ctr_report_flush(self->session->report, &(struct ctr_error){0});
    return (int64_t)event->time >= self->read_until ? -EAGAIN : 0;
}

/* Reads all the events from before that time, and some of the later ones. */
static void read_events(struct measurement *self, int64_t until)
{
    self->read_until = until;
    self->events_left = EVENTS_PER_TURN;
    ring_buffer__consume(self->ring);
}

static void probe_pending_maps(struct measurement *self)
{
    struct hold hold;

    loader_drop_rewritten(&self->loader);
    for (int i = 0; i < EVENTS_PER_TURN && pending_maps_next(&self->pending_maps, &hold); i++) {
        /* Stacks taken before an exec must be unwound with the old mappings. */
        if (request.stack_depth)
            read_events(self, ctr_now());
        loader_probe_mapping(&self->loader, &hold.map, hold.is_held);
        pending_maps_release(&self->pending_maps, &hold);
    }
}

static bool attend(void *context, pid_t child, bool *has_ended)
{
    struct measurement *self = context;

    self->has_ended = ctr_followed_has_ended(&self->target, child, NULL);
    *has_ended |= self->has_ended;
    if (!self->ring)
        return true;
    read_events(self, 0);
    if (wants_files())
        probe_pending_maps(self);
    self->read_at = ctr_now() + READING_PERIOD;
    return ctr_report_flush(self->session->report, &self->session->error);
}

/* The text report applies -T itself, so that its totals and any recording stay whole. */
static uint64_t row_limit(const struct measurement *self)
{
    return ctr_format_is_text(self->session->options.destination.format) ? 0 : request.top;
}

static bool tick(void *context, enum ctr_tick kind, int64_t now)
{
    struct measurement *self = context;
    struct ctr_session *session = self->session;
    struct tallies tallies = {0};
    int64_t length = now - self->ticked_at;

    self->ticked_at = now;
    if (kind == CTR_TICK_DISCARD)
        return kernel_count_process(&self->kernel, self->pidfd,
                                    self->target.command.pid ? PHASE_BEFORE_EXEC : PHASE_COUNTING);

    bool is_read = tallies_read(&tallies, &self->kernel);
    if (is_read) {
        tallies_report(&tallies, &self->last_tick, "interval_call", &self->names, row_limit(self));
        ctr_report_record(session->report, json_pack("{ss sf sf}", "type", "interval", "time",
                                                     ctr_seconds(now - session->start), "seconds",
                                                     ctr_seconds(length)));
        self->intervals++;
    }
    tallies_free(&self->last_tick);
    self->last_tick = tallies;
    return is_read;
}

static uint64_t tell_losses(struct measurement *self)
{
    static const char *const meanings[LOSS_COUNT] = {
        [LOSS_TABLE] = "counts were lost, as the table was full; raise --table-size",
        [LOSS_EVENT] = "traces or stacks came faster than they could be read; raise --buffer-size",
        [LOSS_THREAD] = "times a thread went uncounted, as the kernel had no memory for it",
        [LOSS_NAME] = "calls were not counted, as their methods' names were not in memory",
        [LOSS_RETURN] = "calls were not timed, as the kernel had no memory for their thread",
        [LOSS_DEPTH] = "returns were not seen, as their calls were nested more than 240 deep",
        [LOSS_FILE] = "files of code were not looked at, as too many were loaded at once",
        [LOSS_SKIPPED] = "calls, of any process, were skipped by the kernel during other calls",
    };
    uint64_t losses[LOSS_COUNT] = {0}, sum = 0;

    kernel_read_losses(&self->kernel, losses);
    losses[LOSS_TABLE] += self->stacks.profile.lost;
    for (int loss = 0; loss < LOSS_COUNT; loss++) {
        if (losses[loss])
            note(self->session, "%" PRIu64 " %s", losses[loss], meanings[loss]);
        sum += losses[loss];
    }
    return sum;
}

static bool check_probes(const struct measurement *self)
{
    struct ctr_error *error = &self->session->error;

    if (functions_check(&self->functions, error) && runtimes_check(&self->runtimes, error))
        return true;
    if (self->loader.has_missed_code)
        ctr_error_set(error, ENOENT, false,
                      "what was asked for is not in the code that could be read; see the note on "
                      "the rest");
    return false;
}

static void report_totals(struct measurement *self, const struct tallies *tallies, int64_t now)
{
    struct ctr_session *session = self->session;
    struct tally methods = tallies_sum(tallies, KIND_METHOD);
    struct tally functions = tallies_sum(tallies, KIND_FUNCTION);
    struct tally syscalls = tallies_sum(tallies, KIND_SYSCALL);
    uint64_t lost = tell_losses(self), calls = syscalls.calls + functions.calls + methods.calls;

    /* Most, not any: Python 3.11 does report an entry when it throws into a generator. */
    runtimes_explain(&self->runtimes, methods.calls,
                     2 * (request.times ? methods.timed : self->trace.entries) > methods.calls);
    choices_tell_idle_exclusions(session);
    if (self->target.command.signal == SIGTRAP && wants_probes())
        note_gap(session,
                 "the command died of SIGTRAP, as it does if it runs a copy of probed code; "
                 "if it moves a library, as onto huge pages, turn that off");
    if (self->has_survivors)
        note_gap(session, "the target has left processes running, and their calls from now on are "
                          "not counted; keep a daemon in the foreground, or attach to it with -p");
    if (calls && !check_probes(self))
        note_gaps++;
    if (self->functions.has_probes && !functions.calls && !note_gaps)
        note(session,
             "the probed functions were not called; a call that the compiler inlined "
             "passes no probe%s",
             request.follows_children ? "" : ", and children count only with -f");
    if (wants_returns() && !self->functions.has_go && functions.timed < functions.calls)
        note(session,
             "%" PRIu64 " calls were not seen to return, so they have no time or result; "
             "exceptions, longjmp, exit and tail calls through pointers end calls that way",
             (uint64_t)(functions.calls - functions.timed));
    if (tallies_have_probe_bound_times(tallies))
        note(session, "a time that may be mostly the probes' own is given only as a bound; time "
                      "longer functions without those that they call, or sample with cputop");
    tallies_report(tallies, &(struct tallies){0}, "call", &self->names, row_limit(self));
    records_write_commonest(&self->stacks.profile, row_limit(self), session->report);
    if (calls || check_probes(self))
        ctr_report_record(session->report,
                          json_pack("{ss sf sI sI sI sI si}", "type", "summary", "time",
                                    ctr_seconds(now - session->start), "calls", (json_int_t)calls,
                                    "errors", (json_int_t)syscalls.errors, "lost", (json_int_t)lost,
                                    "gaps", (json_int_t)note_gaps, "intervals", self->intervals));
}

static bool finish(void *context, bool ok, int64_t now)
{
    struct measurement *self = context;
    struct tallies tallies = {0};

    self->has_survivors = self->has_ended && kernel_has_descendants(&self->kernel);
    /* Before the detach, which can be slow, so that a running target's totals end now. */
    ok = ok && tallies_read(&tallies, &self->kernel);
    kernel_detach(&self->kernel);
    pending_maps_close(&self->pending_maps);
    if (ok && !self->target.command.exec_error) {
        if (self->ring)
            read_events(self, INT64_MAX);
        report_totals(self, &tallies, now);
        ok = ctr_report_flush(self->session->report, &self->session->error) && check_probes(self);
    }
    tallies_free(&tallies);
    ring_buffer__free(self->ring);
    self->ring = NULL;
    self->read_at = 0;
    return ok;
}

static bool open_ring(struct measurement *self)
{
    if (!request.traces && !wants_files())
        return true;
    self->ring = ring_buffer__new(kernel_map(&self->kernel, "ring"), take_event, self, NULL);
    self->read_at = ctr_now();
    return self->ring
               ? ctr_followed_watch(&self->target, ring_buffer__epoll_fd(self->ring), EPOLLIN)
               : ctr_fail(&self->session->error, errno,
                          "cannot map the buffer of events: %s; lower --buffer-size",
                          strerror(errno));
}

static bool open_target(struct measurement *self)
{
    struct ctr_session *session = self->session;
    const struct ctr_options *options = &session->options;

    if ((options->command && !runtimes_switch_on(&self->runtimes, session)) ||
        !ctr_followed_open(&self->target, session))
        return false;

    pid_t pid = options->command ? self->target.command.pid : options->pid;
    /* A uprobe filters on one process or on none, and is not inherited. */
    self->kernel.probed_pid = request.follows_children ? -1 : pid;
    if (request.follows_children && wants_probes())
        note(session, "with -f, the probes also slow other processes that run the same code, "
                      "though those are not counted");
    self->pidfd = options->command ? ctr_pidfd_open(session->machine, pid, &session->error)
                                   : self->target.pidfd;
    if (self->pidfd < 0 || !kernel_open(&self->kernel, session) || !open_ring(self) ||
        (wants_files() && (!ctr_check_seen(pid, &session->error) ||
                           !pending_maps_open(&self->pending_maps, &self->kernel, &self->target))))
        return false;
    if (request.times && wants_probes())
        probe_cost_measure(&self->kernel);
    /* With -f, a child may still map the missing file. */
    return options->command || !wants_files() ||
           (loader_scan(&self->loader, pid, false, &session->error) &&
            (request.follows_children || check_probes(self)));
}

bool measure_calls(struct ctr_session *session)
{
    struct sym_cache *cache = wants_files() ? sym_cache_new() : NULL;
    struct measurement self = {
        .session = session,
        .functions = {&self.kernel, cache},
        .runtimes = {&self.kernel},
        .loader = {&self.kernel, cache, &self.functions, &self.runtimes, &self.stacks},
        .names = {&self.kernel, &self.functions},
        .stacks = {{session->machine, cache}, &self.names},
        .trace = {session, &self.names},
    };

    profile_init(&self.stacks.profile);

    struct ctr_sampler sampler = {.self = &self,
                                  .attend_at = &self.read_at,
                                  .tick = tick,
                                  .attend = attend,
                                  .finish = finish};
    bool ok = open_target(&self) && ctr_followed_run(&self.target, sampler);
    ctr_command_close(&self.target.command);
    kernel_detach(&self.kernel);
    pending_maps_close(&self.pending_maps);
    ring_buffer__free(self.ring);
    kernel_close(&self.kernel);
    functions_free(&self.functions);
    runtimes_close(&self.runtimes);
    tallies_free(&self.last_tick);
    trace_free(&self.trace);
    tasks_free(&self.stacks.tasks);
    profile_free(&self.stacks.profile);
    ctr_hash_clear(&self.names.known);
    sym_cache_free(cache);
    return ok;
}
