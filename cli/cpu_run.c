#include "cli/cpu_run.h"

#include "base/clock.h"
#include "cli/listing.h"
#include "cli/loop.h"
#include "machine/access.h"

struct ctr_cpu_counters *ctr_cpu_run_add_cpu(struct ctr_cpu_run *self, int cpu)
{
    struct ctr_session *session = self->session;
    struct ctr_cpu_counters counters = {.subject = ctr_no_subject,
                                        .target = {.pid = -1, .cpu = cpu}};

    counters.subject.id[CTR_CPU] = cpu;
    for (size_t i = 0; i < session->run.sets.count; i++)
        CTR_APPEND(&session->pool, counters.turns) =
            (struct ctr_turn){.index = (int)i, .set = session->run.sets.items[i]};
    CTR_APPEND(&session->pool, self->all) = counters;
    return &self->all.items[self->all.count - 1];
}

void ctr_cpu_run_await_offline(struct ctr_cpu_run *self)
{
    struct ctr_session *session = self->session;

    if (!session->options.display.cpus && ctr_machine_is_live(session->machine))
        ctr_machine_cpus(session->machine, &session->pool, &self->offline,
                         "/sys/devices/system/cpu/offline");
}

/* Copies the counters to a new CPU, and keeps the list in order of cgroup and then of CPU. */
static void copy_cpu_counters(struct ctr_cpu_run *self, size_t index, int cpu, int64_t now)
{
    struct ctr_session *session = self->session;
    struct ctr_cpu_counters model = self->all.items[index], copy = {.subject = model.subject,
                                                                    .target = model.target,
                                                                    .active = model.active};

    copy.subject.id[CTR_CPU] = copy.target.cpu = cpu;
    copy.target.shared_groups = 0;
    CTR_EACH (turn, model.turns)
        CTR_APPEND(&session->pool, copy.turns) =
            (struct ctr_turn){.index = turn->index, .set = turn->set};
    ctr_cpu_counters_open(session, &copy); /* if this fails, it is tried again at each tick */
    ctr_cpu_counters_resume(session, &copy, false, now);
    while (index < self->all.count && self->all.items[index].target.cpu < cpu &&
           self->all.items[index].target.cgroup_fd == copy.target.cgroup_fd)
        index++;
    CTR_APPEND(&session->pool, self->all) = copy;
    memmove(&self->all.items[index + 1], &self->all.items[index],
            (self->all.count - 1 - index) * sizeof copy);
    self->all.items[index] = copy;
}

static void add_late_cpus(struct ctr_cpu_run *self, int64_t now)
{
    struct ctr_pool scratch = {0};
    ctr_cpus online;
    size_t kept = 0;

    ctr_machine_cpus(self->session->machine, &scratch, &online, "/sys/devices/system/cpu/online");
    CTR_EACH (cpu, self->offline) {
        int first = self->all.items[0].target.cpu;

        if (!ctr_cpus_have(&online, *cpu))
            self->offline.items[kept++] = *cpu;
        else
            for (size_t i = self->all.count; i-- > 0;)
                if (self->all.items[i].target.cpu == first)
                    copy_cpu_counters(self, i, *cpu, now);
    }
    self->offline.count = kept;
    ctr_pool_free(&scratch);
}

bool ctr_chosen_cpus(struct ctr_session *session, ctr_cpus *cpus)
{
    const char *list = session->options.display.cpus;
    ctr_cpus online = ctr_online_cpus(session->machine);

    *cpus = online;
    if (!online.count)
        return ctr_fail(&session->error, ENOENT,
                        "no CPU is listed in %s/sys/devices/system/cpu; sysfs must be there",
                        session->machine->root);
    return (!list || ctr_cpus_choose(&session->pool, list, cpus, &session->error)) &&
           ctr_check_online(&online, cpus, &session->error);
}

/* Counters stand still through a suspend, and some come back with nonsense. */
static bool has_just_woken(struct ctr_cpu_run *self, int64_t now)
{
    int64_t slept = ctr_clock(CLOCK_BOOTTIME) - now, before = self->slept;

    if (slept - before > 100 * CTR_MILLISECOND) /* or we were held up between the two clocks */
        slept = ctr_clock(CLOCK_BOOTTIME) - ctr_now();
    self->slept = slept;
    return slept - before > 100 * CTR_MILLISECOND;
}

static void report_turn(struct ctr_cpu_run *self, struct ctr_cpu_counters *counters, size_t turn,
                        bool has_woken, int64_t now)
{
    struct ctr_session *session = self->session;
    struct ctr_row *row =
        ctr_session_row(session, CTR_TICK, counters->turns.items[turn].index, now);

    ctr_cpu_counters_fill(session, counters, turn, now, row);
    if (has_woken)
        ctr_counts_missing(counters->turns.items[turn].set, "the machine was suspended",
                           row->counts);
    if (self->complete)
        self->complete(self->context, counters, row);
    session->batch.rows.count -= counters->is_left_out;
}

static bool read_all(struct ctr_cpu_run *self, int64_t *now)
{
    struct ctr_session *session = self->session;

    do {
        if (self->prepare && !self->prepare(self->context))
            return false;
        CTR_EACH (counters, self->all)
            ctr_cpu_counters_read(session, counters);
    } while (ctr_machine_is_live(session->machine) &&
             ctr_was_held_up(&self->pace, session->options.interval, now));
    return true;
}

static bool tick(void *context, enum ctr_tick tick, int64_t now)
{
    struct ctr_cpu_run *self = context;
    struct ctr_session *session = self->session;

    /* Starting is slower than reading, so the first interval too begins with a reading. */
    CTR_EACH (counters, self->all)
        if (!counters->read_at)
            ctr_cpu_counters_resume(session, counters, false, now);
    if (!read_all(self, &now))
        return false;

    bool has_woken = has_just_woken(self, now), has_more = true;
    /* Set by set, so that each set's rows stand together. */
    for (size_t turn = 0; has_more; turn++) {
        has_more = false;
        CTR_EACH (counters, self->all) {
            size_t turns = session->run.rotates ? 1 : counters->turns.count;

            if (turn < turns)
                report_turn(self, counters, session->run.rotates ? counters->active : turn,
                            has_woken, now);
            if (turn + 1 == turns)
                ctr_cpu_counters_resume(session, counters, tick == CTR_TICK_NEXT, now);
            has_more |= turn + 1 < turns;
        }
    }
    if (self->offline.count)
        add_late_cpus(self, now);
    if (self->resumed)
        self->resumed(self->context);
    if (tick == CTR_TICK_DISCARD)
        session->batch.rows.count = 0;
    ctr_session_emit(session);
    return true;
}

static bool open_all(struct ctr_cpu_run *self)
{
    struct ctr_session *session = self->session;
    size_t needed = 16;

    CTR_EACH (counters, self->all) {
        if (ctr_cpu_counters_open(session, counters) || session->error.code == ENODEV)
            continue;
        if (session->error.code != EMFILE)
            return false;
        CTR_EACH (turn, counters->turns)
            needed += turn->plan->member_count * self->all.count;
        return ctr_explain_descriptors(needed, &session->error);
    }
    return true;
}

static bool describe_all(struct ctr_cpu_run *self)
{
    struct ctr_listing listing;

    if (!ctr_listing_open(&listing, self->session))
        return false;
    CTR_EACH (counters, self->all)
        CTR_EACH (turn, counters->turns)
            ctr_list_opens(&listing, turn->set, turn->index, counters->target.cpu,
                           &counters->subject);
    return ctr_listing_close(&listing);
}

bool ctr_cpu_run_run(struct ctr_cpu_run *self)
{
    struct ctr_session *session = self->session;
    struct ctr_command command = {0};
    struct ctr_sampler sampler = {.self = self,
                                  .end_fd = -1,
                                  .command = session->options.command ? &command : NULL,
                                  .tick = tick};

    if (session->options.is_dry_run)
        return describe_all(self);

    bool is_well = ctr_signals_take(&session->signals, &session->error) &&
                   (!sampler.command || ctr_command_fork(&command, session->options.command,
                                                         &session->signals, &session->error)) &&
                   open_all(self) && ctr_session_open_report(session) &&
                   ctr_loop_run(session, &sampler);
    ctr_command_close(&command);
    CTR_EACH (counters, self->all)
        ctr_cpu_counters_close(counters);
    return is_well;
}
