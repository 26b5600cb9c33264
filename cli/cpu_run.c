#include "cli/cpu_run.h"

#include "base/clock.h"
#include "cli/listing.h"
#include "cli/loop.h"
#include "machine/access.h"

struct ctr_cpu_counters *ctr_cpu_run_add_cpu(struct ctr_cpu_run *cpu_run, int cpu)
{
    struct ctr_session *session = cpu_run->session;
    struct ctr_cpu_counters cpu_counters = {.subject = ctr_no_subject,
                                            .target = {.pid = -1, .cpu = cpu}};

    cpu_counters.subject.id[CTR_CPU] = cpu;
    for (size_t i = 0; i < session->run.sets.count; i++)
        CTR_APPEND(&session->pool, cpu_counters.turns) =
            (struct ctr_turn){.index = (int)i, .set = session->run.sets.items[i]};
    CTR_APPEND(&session->pool, cpu_run->all) = cpu_counters;
    return &cpu_run->all.items[cpu_run->all.count - 1];
}

void ctr_cpu_run_await_offline(struct ctr_cpu_run *cpu_run)
{
    struct ctr_session *session = cpu_run->session;

    if (!session->options.display.cpus && ctr_machine_is_live(session->machine))
        ctr_machine_cpus(session->machine, &session->pool, &cpu_run->offline,
                         "/sys/devices/system/cpu/offline");
}

/* Each copy follows the last station with its subject's cgroup and a lower CPU. */
static void copy_cpu_counters(struct ctr_cpu_run *cpu_run, size_t index, int cpu, int64_t now)
{
    struct ctr_session *session = cpu_run->session;
    struct ctr_cpu_counters model = cpu_run->all.items[index], copy = {.subject = model.subject,
                                                                       .target = model.target,
                                                                       .active = model.active};

    copy.subject.id[CTR_CPU] = copy.target.cpu = cpu;
    copy.target.shared_groups = 0;
    CTR_EACH (turn, model.turns)
        CTR_APPEND(&session->pool, copy.turns) =
            (struct ctr_turn){.index = turn->index, .set = turn->set};
    ctr_cpu_counters_open(session, &copy); /* if this fails, it is tried again at each tick */
    ctr_cpu_counters_resume(session, &copy, false, now);
    while (index < cpu_run->all.count && cpu_run->all.items[index].target.cpu < cpu &&
           cpu_run->all.items[index].target.cgroup_fd == copy.target.cgroup_fd)
        index++;
    CTR_APPEND(&session->pool, cpu_run->all) = copy;
    memmove(&cpu_run->all.items[index + 1], &cpu_run->all.items[index],
            (cpu_run->all.count - 1 - index) * sizeof copy);
    cpu_run->all.items[index] = copy;
}

static void add_late_cpus(struct ctr_cpu_run *cpu_run, int64_t now)
{
    struct ctr_pool scratch = {0};
    ctr_cpus online;
    size_t kept = 0;

    ctr_machine_cpus(cpu_run->session->machine, &scratch, &online,
                     "/sys/devices/system/cpu/online");
    CTR_EACH (cpu, cpu_run->offline) {
        int first = cpu_run->all.items[0].target.cpu;

        if (!ctr_cpus_have(&online, *cpu))
            cpu_run->offline.items[kept++] = *cpu;
        else
            for (size_t i = cpu_run->all.count; i-- > 0;)
                if (cpu_run->all.items[i].target.cpu == first)
                    copy_cpu_counters(cpu_run, i, *cpu, now);
    }
    cpu_run->offline.count = kept;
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
static bool has_just_woken(struct ctr_cpu_run *cpu_run, int64_t now)
{
    int64_t slept = ctr_clock(CLOCK_BOOTTIME) - now, before = cpu_run->slept;

    if (slept - before > 100 * CTR_MILLISECOND) /* or we were held up between the two clocks */
        slept = ctr_clock(CLOCK_BOOTTIME) - ctr_now();
    cpu_run->slept = slept;
    return slept - before > 100 * CTR_MILLISECOND;
}

static void report_turn(struct ctr_cpu_run *cpu_run, struct ctr_cpu_counters *cpu_counters,
                        size_t turn, bool has_woken, int64_t now)
{
    struct ctr_session *session = cpu_run->session;
    struct ctr_row *row =
        ctr_session_row(session, CTR_TICK, cpu_counters->turns.items[turn].index, now);

    ctr_cpu_counters_fill(session, cpu_counters, turn, now, row);
    if (has_woken)
        ctr_counts_missing(cpu_counters->turns.items[turn].set, "the machine was suspended",
                           row->counts);
    if (cpu_run->complete)
        cpu_run->complete(cpu_run->context, cpu_counters, row);
    session->batch.rows.count -= cpu_counters->is_left_out;
}

static bool read_all(struct ctr_cpu_run *cpu_run, int64_t *now)
{
    struct ctr_session *session = cpu_run->session;

    do {
        if (cpu_run->prepare && !cpu_run->prepare(cpu_run->context))
            return false;
        CTR_EACH (cpu_counters, cpu_run->all)
            ctr_cpu_counters_read(session, cpu_counters);
    } while (ctr_machine_is_live(session->machine) &&
             ctr_was_held_up(&cpu_run->pace, session->options.interval, now));
    return true;
}

static bool tick(void *self, enum ctr_tick tick, int64_t now)
{
    struct ctr_cpu_run *cpu_run = self;
    struct ctr_session *session = cpu_run->session;

    /* Starting is slower than reading, so the first interval too begins with a reading. */
    CTR_EACH (cpu_counters, cpu_run->all)
        if (!cpu_counters->read_at)
            ctr_cpu_counters_resume(session, cpu_counters, false, now);
    if (!read_all(cpu_run, &now))
        return false;

    bool has_woken = has_just_woken(cpu_run, now), has_more = true;
    /* Set by set, so that each set's rows stand together. */
    for (size_t turn = 0; has_more; turn++) {
        has_more = false;
        CTR_EACH (cpu_counters, cpu_run->all) {
            size_t turns = session->run.rotates ? 1 : cpu_counters->turns.count;

            if (turn < turns)
                report_turn(cpu_run, cpu_counters,
                            session->run.rotates ? cpu_counters->active : turn, has_woken, now);
            if (turn + 1 == turns)
                ctr_cpu_counters_resume(session, cpu_counters, tick == CTR_TICK_NEXT, now);
            has_more |= turn + 1 < turns;
        }
    }
    if (cpu_run->offline.count)
        add_late_cpus(cpu_run, now);
    if (cpu_run->resumed)
        cpu_run->resumed(cpu_run->context);
    if (tick == CTR_TICK_DISCARD)
        session->batch.rows.count = 0;
    ctr_session_emit(session);
    return true;
}

static bool open_all(struct ctr_cpu_run *cpu_run)
{
    struct ctr_session *session = cpu_run->session;
    size_t needed = 16;

    CTR_EACH (cpu_counters, cpu_run->all) {
        if (ctr_cpu_counters_open(session, cpu_counters) || session->error.code == ENODEV)
            continue;
        if (session->error.code != EMFILE)
            return false;
        CTR_EACH (turn, cpu_counters->turns)
            needed += turn->plan->member_count * cpu_run->all.count;
        return ctr_explain_descriptors(needed, &session->error);
    }
    return true;
}

static bool describe_all(struct ctr_cpu_run *cpu_run)
{
    struct ctr_listing listing;

    if (!ctr_listing_open(&listing, cpu_run->session))
        return false;
    CTR_EACH (cpu_counters, cpu_run->all)
        CTR_EACH (turn, cpu_counters->turns)
            ctr_list_opens(&listing, turn->set, turn->index, cpu_counters->target.cpu,
                           &cpu_counters->subject);
    return ctr_listing_close(&listing);
}

bool ctr_cpu_run_run(struct ctr_cpu_run *cpu_run)
{
    struct ctr_session *session = cpu_run->session;
    struct ctr_command command = {0};
    struct ctr_sampler sampler = {.self = cpu_run,
                                  .end_fd = -1,
                                  .command = session->options.command ? &command : NULL,
                                  .tick = tick};

    if (session->options.is_dry_run)
        return describe_all(cpu_run);

    bool is_well = ctr_signals_take(&session->signals, &session->error) &&
                   (!sampler.command || ctr_command_fork(&command, session->options.command,
                                                         &session->signals, &session->error)) &&
                   open_all(cpu_run) && ctr_session_open_report(session) &&
                   ctr_loop_run(session, &sampler);
    ctr_command_close(&command);
    CTR_EACH (cpu_counters, cpu_run->all)
        ctr_cpu_counters_close(cpu_counters);
    return is_well;
}
