#include "cli/loop.h"

#include "base/clock.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#define NEVER INT64_MAX
/* Rows between ticks wait this long and go out together: a write each would slow the target. */
#define FLUSH_DELAY (20 * CTR_MILLISECOND)

struct loop {
    struct ctr_session *session;
    const struct ctr_sampler *sampler;
    uint64_t slot; /* of the schedule, from 0 */
    int64_t flush_at;
    bool is_stopped, has_ended, is_well;
};

/* Whether a period leaves idle time after the last set's turn. */
static bool rests(const struct ctr_session *session)
{
    return session->run.rotates &&
           session->options.period / (int64_t)session->run.sets.count > session->options.interval;
}

/* With a period, each cycle has a slot for every set, and one more that ends the idle time. */
static uint64_t slots_per_cycle(const struct ctr_session *session)
{
    return session->run.rotates && session->options.period
               ? session->run.sets.count + rests(session)
               : 1;
}

static bool is_rest(const struct loop *loop)
{
    return rests(loop->session) && (loop->slot + 1) % slots_per_cycle(loop->session) == 0;
}

static int64_t deadline(const struct loop *loop)
{
    const struct ctr_session *session = loop->session;
    int64_t next = (int64_t)loop->slot + 1, slots = (int64_t)slots_per_cycle(session);

    if (!session->options.interval)
        return NEVER;
    if (!rests(session))
        return session->start + next * session->options.interval;
    return session->start + next / slots * session->options.period +
           next % slots * session->options.interval;
}

static bool is_count_used_up(const struct loop *loop)
{
    const struct ctr_session *session = loop->session;

    return session->options.count &&
           (loop->slot + rests(session)) / slots_per_cycle(session) >= session->options.count;
}

static void attend(struct loop *loop, pid_t child)
{
    const struct ctr_sampler *sampler = loop->sampler;

    if (sampler->attend) {
        loop->is_well &= sampler->attend(sampler->self, child, &loop->has_ended);
    } else if (sampler->command && ctr_command_is_zombie(sampler->command)) {
        ctr_command_reap(sampler->command);
        loop->has_ended = true;
    }
}

static void take_signal(struct loop *loop, const struct signalfd_siginfo *signal)
{
    const struct ctr_command *command = loop->sampler->command;

    if (signal->ssi_signo == SIGCHLD) {
        attend(loop, (pid_t)signal->ssi_pid);
        /* A shell that suspends itself has left our process group, and its parent must be told. */
        if (command && signal->ssi_code == CLD_STOPPED && ctr_command_is_stopped(command))
            ctr_signals_suspend_with(command->pid);
        return;
    }
    if (signal->ssi_signo == SIGTSTP) {
        ctr_report_step_aside(loop->session->report);
        ctr_signals_suspend();
    }
    if (signal->ssi_signo == SIGWINCH || signal->ssi_signo == SIGTSTP) {
        ctr_report_redraw(loop->session->report);
        return;
    }
    loop->session->stop_signal = (int)signal->ssi_signo;
    /* Ctrl-C reaches the command from the terminal too, and must not reach it twice. */
    if (!command)
        loop->is_stopped = true;
    else if (!command->has_ended && (signal->ssi_code != SI_KERNEL || signal->ssi_signo == SIGHUP))
        kill(command->pid, (int)signal->ssi_signo);
}

static void wait_until(struct loop *loop, int64_t until)
{
    struct pollfd watched[] = {{loop->session->signals.fd, POLLIN, 0},
                               {loop->sampler->end_fd, POLLIN, 0}};
    const int64_t *attend_at = loop->sampler->attend_at;
    bool has_wakeup = attend_at && *attend_at && *attend_at < until;
    int64_t left = (has_wakeup ? *attend_at : until) - ctr_now();
    struct timespec timeout = ctr_timespec(left > 0 ? left : 0);
    struct signalfd_siginfo signals[8];

    if (ppoll(watched, CTR_LENGTH(watched), until == NEVER && !has_wakeup ? NULL : &timeout, NULL) <
        0)
        return;

    ssize_t got = watched[0].revents ? read(watched[0].fd, signals, sizeof signals) : 0;
    for (ssize_t i = 0; i < got / (ssize_t)sizeof *signals && !loop->has_ended; i++)
        take_signal(loop, &signals[i]);
    if ((watched[1].revents || (has_wakeup && got <= 0)) && !loop->has_ended)
        attend(loop, 0);
}

static bool waits_for_exec(const struct loop *loop)
{
    return loop->sampler->command && !loop->session->awaits_command &&
           ctr_report_is_held(loop->session->report);
}

/* A run with a command has begun once its exec has worked. */
static void start_report_after_exec(const struct loop *loop)
{
    struct ctr_command *command = loop->sampler->command;

    if (!waits_for_exec(loop) || !command->is_released)
        return;
    ctr_command_listen(command);
    if (command->has_tried_exec && command->has_execed && !command->exec_error)
        ctr_report_start(loop->session->report);
}

static void flush(struct loop *loop)
{
    start_report_after_exec(loop);
    loop->is_well = loop->is_well && ctr_report_flush(loop->session->report, &loop->session->error);

    bool has_more =
        waits_for_exec(loop) || (loop->is_well && !ctr_report_is_held(loop->session->report) &&
                                 ctr_report_has_unwritten(loop->session->report));
    loop->flush_at = has_more ? ctr_now() + FLUSH_DELAY : NEVER;
}

static void tick(struct loop *loop, int64_t now)
{
    const struct ctr_session *session = loop->session;

    loop->is_well = loop->sampler->tick(loop->sampler->self,
                                        is_rest(loop) ? CTR_TICK_DISCARD : CTR_TICK_NEXT, now);
    loop->slot++;
    /* As on Solaris, ticks that we were too late for are dropped, and use up the count. */
    if (slots_per_cycle(session) == 1)
        loop->slot = (uint64_t)((ctr_now() - session->start) / session->options.interval);
    flush(loop);
}

static void count(struct loop *loop)
{
    while (loop->is_well && !is_count_used_up(loop)) {
        int64_t due = deadline(loop);

        wait_until(loop, due < loop->flush_at ? due : loop->flush_at);
        if (loop->is_stopped || loop->has_ended || !loop->is_well)
            return;

        int64_t now = ctr_now();
        if (now >= due)
            tick(loop, now);
        else if (now >= loop->flush_at)
            flush(loop);
        else if (loop->flush_at == NEVER && ctr_report_has_unwritten(loop->session->report))
            loop->flush_at = now + FLUSH_DELAY;
    }
}

/* early_signal asked for an end while the run was being set up. */
static void start(struct loop *loop, int early_signal)
{
    struct ctr_command *command = loop->sampler->command;

    if (command) {
        /* The terminal's signal may have come before the fork. It stays blocked until release. */
        if (early_signal)
            kill(command->pid, early_signal);
        ctr_command_release(command);
    } else if (!early_signal && ctr_report_is_held(loop->session->report)) {
        ctr_report_start(loop->session->report);
        flush(loop);
    }
}

static void take_status(struct ctr_session *session, const struct ctr_command *command)
{
    session->status = command->status;
    session->is_interrupted =
        command->signal == SIGINT ||
        (session->stop_signal == SIGINT && command->status != CTR_EXIT_INTERRUPTED);
}

bool ctr_loop_run(struct ctr_session *session, const struct ctr_sampler *sampler)
{
    struct loop loop = {.session = session, .sampler = sampler, .is_well = true};

    if (!ctr_signals_take(&session->signals, &session->error))
        return false;

    int early_signal = ctr_pending_end_signal();
    /* A report that cannot be written is found before the command runs. */
    flush(&loop);
    if (!session->start)
        session->start = ctr_now();
    if (!loop.is_well || !sampler->tick(sampler->self, CTR_TICK_DISCARD, ctr_now()))
        return false;
    start(&loop, early_signal);
    count(&loop);
    if (sampler->finish)
        loop.is_well &= sampler->finish(sampler->self, loop.is_well, ctr_now());
    else if (loop.is_well && !is_count_used_up(&loop) && !is_rest(&loop))
        loop.is_well = sampler->tick(sampler->self, CTR_TICK_NEXT, ctr_now());
    for (loop.has_ended = false; sampler->command && !sampler->command->has_ended;) {
        flush(&loop);
        wait_until(&loop, loop.flush_at);
    }
    start_report_after_exec(&loop);
    if (sampler->command)
        take_status(session, sampler->command);
    return loop.is_well;
}
