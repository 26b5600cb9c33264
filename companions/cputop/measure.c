/* One run of sampling, from opening the events to handing the profile to the report. */
#include "base/clock.h"
#include "cli/cpu_run.h"
#include "cli/followed.h"
#include "cli/listing.h"
#include "cputop/collector.h"
#include "cputop/cputop.h"
#include "cputop/live.h"
#include "cputop/samplers.h"
#include "machine/pids.h"
#include "profile/record_writer.h"

#include <inttypes.h>
#include <math.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <unistd.h>

/* A program's names must be read before a build replaces it. */
#define DRAIN_INTERVAL (100 * CTR_MILLISECOND)
#define NOTABLE_SHARE 0.05

struct measurement {
    struct ctr_session *session;
    struct sampled_event sampled;
    struct samplers samplers;
    struct collector collector;
    struct record_writer writer;
    struct ctr_followed target;
    int64_t ticked_at;
    int64_t ends_at, batch_ends_at, attend_at; /* attend_at is the next wakeup; 0 is never */
    bool wants_view, has_view;
};

static bool watch(struct measurement *self, int fd)
{
    return ctr_followed_watch(&self->target, fd, EPOLLIN | EPOLLET);
}

static void drain(void *context)
{
    struct measurement *self = context;

    rings_drain(&self->samplers.rings, collector_take, &self->collector);
}

/* Not before the first tick, so that a short command gets only its report. */
static bool open_view(struct measurement *self)
{
    struct ctr_session *session = self->session;

    self->wants_view = false;
    self->has_view = live_open(session->options.destination.fd, &self->collector.profile,
                               &session->run, session->options.command);
    if (!self->has_view)
        ctr_say("no live view, as the terminal's type is unknown; check TERM");
    return !self->has_view || watch(self, STDIN_FILENO);
}

static void close_view(struct measurement *self)
{
    if (self->has_view)
        epoll_ctl(self->target.epoll_fd, EPOLL_CTL_DEL, STDIN_FILENO, NULL);
    self->has_view = false;
    live_close();
}

static void schedule_wakeup(struct measurement *self, int64_t now)
{
    self->attend_at = MIN(now + DRAIN_INTERVAL, self->batch_ends_at);
    if (self->ends_at)
        self->attend_at = MIN(self->attend_at, self->ends_at);
}

static void start_batch(struct measurement *self, int64_t now)
{
    self->batch_ends_at = now + CTR_SECOND;
    schedule_wakeup(self, now);
}

static void follow_hotplug(struct measurement *self)
{
    struct profile *profile = &self->collector.profile;
    struct ctr_buffer list = {0};

    if (!samplers_follow_hotplug(&self->samplers, &self->collector.tasks))
        return;
    self->collector.tasks.gaps++;
    ctr_cpus_format(&self->samplers.missed, &list);
    if (list.length)
        profile->missed_cpus = profile_name(profile, ctr_buffer_text(&list));
    ctr_buffer_free(&list);
}

/* Reads what has come, and once a second hands it to the report. */
static void keep_up(struct measurement *self, int64_t now)
{
    struct profile *profile = &self->collector.profile;

    drain(self);
    profile->seconds = ctr_seconds(now - self->session->start);
    schedule_wakeup(self, now);
    if (samplers_heard_of_hotplug(&self->samplers) || now >= self->batch_ends_at)
        follow_hotplug(self);
    if (now < self->batch_ends_at)
        return;
    records_write(&self->writer, profile, false, self->session->report);
    if (!self->wants_view && !self->has_view)
        profile_decay(profile, 0);
    profile_restart_counts(profile);
    tasks_sweep(&self->collector.tasks);
    start_batch(self, now);
}

static bool tick(void *context, enum ctr_tick kind, int64_t now)
{
    struct measurement *self = context;

    if (kind == CTR_TICK_DISCARD) {
        self->ends_at = request.duration ? self->session->start + request.duration : 0;
        self->ticked_at = now;
        start_batch(self, now);
        return true;
    }
    keep_up(self, now);
    if (self->wants_view && live_is_possible(self->session->options.destination.fd) &&
        !open_view(self))
        return false;
    live_update();
    if (self->has_view && request.half_life)
        profile_decay(&self->collector.profile,
                      exp2((double)(self->ticked_at - now) / (double)request.half_life));
    self->ticked_at = now;
    return true;
}

static bool attend(void *context, pid_t child, bool *has_ended)
{
    struct measurement *self = context;
    bool has_keys = false;

    *has_ended |= ctr_followed_has_ended(&self->target, child, &has_keys);
    /* A command is never killed, so it is sampled to its end without the view. */
    if (has_keys && !live_take_keys()) {
        close_view(self);
        request.has_quit = !self->session->options.command;
        *has_ended |= request.has_quit;
        if (!*has_ended)
            ctr_say("sampling until the command ends; Ctrl-C interrupts it");
    }
    /* Sampling is over, and only the command is awaited. */
    if (!self->attend_at)
        return true;

    int64_t now = ctr_now();
    *has_ended |= self->ends_at && now >= self->ends_at;
    if (!*has_ended)
        keep_up(self, now);
    return true;
}

static void tell_losses(const struct profile *profile)
{
    if (profile->lost)
        ctr_say("%" PRIu64 " samples were lost, as they came faster than they could be read; take "
                "fewer (%s)%s",
                profile->lost, profile->period ? "--period" : "-F",
                profile->has_chains ? " or smaller ones (--stack-size)" : "");
    if (profile->set_id_programs)
        ctr_say("the kernel stops sampling a task that starts a set-id program; attach to it with "
                "-p, or sample the whole system, as root");
    if (profile->short_tasks)
        ctr_say("each task starts its own period, and %" PRIu64 " ended before their first sample; "
                "take more (%s), or sample the whole system",
                profile->short_tasks, profile->period ? "--period" : "-F");
    if (profile->no_counter_percent)
        ctr_say("other events had the counters for %" PRIu64 "%% of the time, which has no "
                "samples; stop their users, or sample -c cpu-clock",
                profile->no_counter_percent);
    if (profile->missed_cpus)
        ctr_say("CPU %s came online, and ran unsampled for a time", profile->missed_cpus);
}

/* Debug information may take the last of the memory, so every sample is written out first. */
static void find_lines(struct measurement *self)
{
    struct ctr_session *session = self->session;
    struct profile *profile = &self->collector.profile;

    records_write(&self->writer, profile, false, session->report);
    profile_restart_counts(profile);
    /* The output keeps a failure until it is closed. */
    ctr_report_flush(session->report, &(struct ctr_error){0});
    collector_find_lines(&self->collector,
                         session->options.destination.recording ? NULL : request.annotated);
}

/* A task's last partial period is counted but never sampled. Estimates the share lost that way. */
static void find_short_tasks(struct measurement *self, double count)
{
    struct profile *profile = &self->collector.profile;
    uint64_t tasks = self->collector.unsampled_tasks;

    if (self->sampled.is_on_cpus || tasks < 2)
        return;

    double period = profile->period        ? (double)profile->period
                    : is_weighted(profile) ? weight_of_a_sample(profile)
                                           : (double)CTR_SECOND / (double)profile->frequency,
           missed = count - (double)(profile->samples + profile->lost) * period;
    /* Clocks also count in excluded modes, so at most a period for each short task is blamed. */
    if (count > 0 && MIN(missed, (double)tasks * period) >= NOTABLE_SHARE * count) {
        profile->short_tasks = tasks;
        profile->unsampled_percent = (uint64_t)ceil(100 * missed / count);
    }
}

static bool finish(void *context, bool is_well, int64_t now)
{
    struct measurement *self = context;
    struct ctr_session *session = self->session;
    struct profile *profile = &self->collector.profile;

    follow_hotplug(self);
    samplers_stop(&self->samplers);
    drain(self);

    struct event_reading total = samplers_total(&self->samplers);
    profile->lost = MAX(profile->lost, total.lost);
    profile->seconds = ctr_seconds(now - session->start);
    find_short_tasks(self, (double)total.count);
    if (ctr_event_is_hardware(self->sampled.event))
        profile->no_counter_percent =
            (uint64_t)lround(100 * samplers_share_without_counter(&self->samplers));
    self->attend_at = 0;
    samplers_close(&self->samplers);
    close_view(self);
    if (self->target.command.exec_error)
        return is_well;
    if (!ctr_report_is_quiet(session->report)) {
        tell_losses(profile);
        collector_tell_problems(&self->collector);
    }
    if (self->collector.addresses.count)
        find_lines(self);
    records_write(&self->writer, profile, true, session->report);
    return is_well;
}

/* Copying and unwinding stacks is most of the cost, so it is done only where they are shown. */
static void choose_detail(struct measurement *self)
{
    const struct ctr_destination *destination = &self->session->options.destination;
    struct profile *profile = &self->collector.profile;
    bool is_text = ctr_format_is_text(destination->format);

    self->wants_view = is_text && !destination->path && !request.wants_report &&
                       !request.annotated && live_is_possible(destination->fd);
    self->session->signals.watches_suspend = self->wants_view;
    profile->has_chains =
        request.stack_size && (self->wants_view || request.shows_graph || request.has_stack_size ||
                               !is_text || destination->recording);
    profile->frequency = self->sampled.frequency;
    profile->period = self->sampled.period;
    if (profile->frequency && !ctr_event_is_clock(self->sampled.event))
        profile->weight_type = VALUE_EVENTS;
    /* With PERF_SAMPLE_PERIOD, software events and tracepoints ignore a fixed period. */
    self->samplers.layout = self->collector.layout = (struct sample_layout){
        .has_period = profile->frequency,
        .stack_size = profile->has_chains ? (uint32_t)request.stack_size : 0};
    self->collector.follows_tasks = !is_system_wide(self->session);
    self->collector.filters_samples = self->collector.follows_tasks && self->sampled.is_on_cpus;
    self->collector.may_see_duplicates = self->session->options.pid && !self->sampled.is_on_cpus;
    self->collector.keeps_addresses =
        request.annotated || destination->recording || destination->format == &ctr_json_format;
}

static bool open_target(struct measurement *self)
{
    struct ctr_session *session = self->session;
    const struct ctr_options *options = &session->options;

    /* System-wide, the mappings of running processes come only from /proc. */
    if (is_system_wide(session) && !ctr_check_seen(getpid(), &session->error))
        return false;
    if (!ctr_followed_open(&self->target, session))
        return false;
    /* Sampling starts as the events open; for a command, when the loop releases it. */
    if (!options->command)
        session->start = ctr_now();
    if (!samplers_open(&self->samplers, self->target.command.pid))
        return false;
    CTR_EACH (ring, self->samplers.rings.all)
        if (!watch(self, ring->fd))
            return false;
    if (self->samplers.hotplug_fd >= 0 && !watch(self, self->samplers.hotplug_fd))
        return false;
    /* After the events are open, so that any later change comes as a record. */
    if (options->pid)
        tasks_read_process(&self->collector.tasks, options->pid);
    else if (!options->command)
        tasks_read_all(&self->collector.tasks, drain, self);
    return true;
}

/* Running out of memory ends the program, which must first give the terminal back. */
static bool run(struct measurement *self)
{
    const struct ctr_sampler sampler = {.self = self,
                                        .attend_at = &self->attend_at,
                                        .tick = tick,
                                        .attend = attend,
                                        .finish = finish};
    jmp_buf escape;

    if (setjmp(escape)) {
        ctr_memory_escape = NULL;
        live_step_aside();
        ctr_out_of_memory();
    }
    ctr_memory_escape = &escape;

    bool is_well = ctr_followed_run(&self->target, sampler);
    ctr_memory_escape = NULL;
    return is_well;
}

bool measure_profile(struct ctr_session *session)
{
    struct measurement self = {
        .session = session,
        .samplers = {.session = session, .sampled = &self.sampled, .hotplug_fd = -1}};
    ctr_cpus cpus;

    if (!ctr_chosen_cpus(session, &cpus) || !event_choose(session, &self.sampled))
        return false;
    if (session->options.is_dry_run)
        return ctr_list_dry_run(session, &cpus);
    /* --cpus selects where to sample, and is no filter of the report. */
    if (session->options.display.cpus) {
        ctr_session_note(session, "sampling only CPUs %.200s", session->options.display.cpus);
        self.samplers.chosen = cpus;
    }
    session->options.display.cpus = NULL;

    struct sym_cache *cache = sym_cache_new();
    collector_init(&self.collector, session->machine, cache);
    choose_detail(&self);

    bool is_well = open_target(&self) && run(&self);
    ctr_command_close(&self.target.command);
    samplers_close(&self.samplers);
    record_writer_free(&self.writer);
    collector_free(&self.collector);
    sym_cache_free(cache);
    return is_well;
}
