#include "cli/stations.h"

#include "base/clock.h"
#include "cli/inform.h"
#include "cli/loop.h"
#include "machine/access.h"

struct ctr_station *ctr_stations_add_cpu(struct ctr_stations *stations, int cpu)
{
    struct ctr_session *session = stations->session;
    struct ctr_station station = {.subject = ctr_no_subject, .target = {.pid = -1, .cpu = cpu}};

    station.subject.id[CTR_CPU] = cpu;
    for (size_t i = 0; i < session->run.sets.count; i++)
        CTR_APPEND(&session->pool, station.turns) =
            (struct ctr_turn){.index = (int)i, .set = session->run.sets.items[i]};
    CTR_APPEND(&session->pool, stations->all) = station;
    return &stations->all.items[stations->all.count - 1];
}

void ctr_stations_await_offline(struct ctr_stations *stations)
{
    struct ctr_session *session = stations->session;

    if (!session->options.display.cpus && ctr_machine_is_live(session->machine))
        ctr_machine_cpus(session->machine, &session->pool, &stations->offline,
                         "/sys/devices/system/cpu/offline");
}

/* Each copy follows the last station with its subject's cgroup and a lower CPU. */
static void copy_station(struct ctr_stations *stations, size_t index, int cpu, int64_t now)
{
    struct ctr_session *session = stations->session;
    struct ctr_station model = stations->all.items[index], copy = {.subject = model.subject,
                                                                   .target = model.target,
                                                                   .active = model.active};

    copy.subject.id[CTR_CPU] = copy.target.cpu = cpu;
    copy.target.shared_groups = 0;
    CTR_EACH (turn, model.turns)
        CTR_APPEND(&session->pool, copy.turns) =
            (struct ctr_turn){.index = turn->index, .set = turn->set};
    ctr_station_open(session, &copy); /* if this fails, it is tried again at each tick */
    ctr_station_resume(session, &copy, false, now);
    while (index < stations->all.count && stations->all.items[index].target.cpu < cpu &&
           stations->all.items[index].target.cgroup_fd == copy.target.cgroup_fd)
        index++;
    CTR_APPEND(&session->pool, stations->all) = copy;
    memmove(&stations->all.items[index + 1], &stations->all.items[index],
            (stations->all.count - 1 - index) * sizeof copy);
    stations->all.items[index] = copy;
}

static void add_late_cpus(struct ctr_stations *stations, int64_t now)
{
    struct ctr_pool scratch = {0};
    ctr_cpus online;
    size_t kept = 0;

    ctr_machine_cpus(stations->session->machine, &scratch, &online,
                     "/sys/devices/system/cpu/online");
    CTR_EACH (cpu, stations->offline) {
        int first = stations->all.items[0].target.cpu;

        if (!ctr_cpus_have(&online, *cpu))
            stations->offline.items[kept++] = *cpu;
        else
            for (size_t i = stations->all.count; i-- > 0;)
                if (stations->all.items[i].target.cpu == first)
                    copy_station(stations, i, *cpu, now);
    }
    stations->offline.count = kept;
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
static bool has_just_woken(struct ctr_stations *stations, int64_t now)
{
    int64_t slept = ctr_clock(CLOCK_BOOTTIME) - now, before = stations->slept;

    if (slept - before > 100 * CTR_MILLISECOND) /* or we were held up between the two clocks */
        slept = ctr_clock(CLOCK_BOOTTIME) - ctr_now();
    stations->slept = slept;
    return slept - before > 100 * CTR_MILLISECOND;
}

static void report_turn(struct ctr_stations *stations, struct ctr_station *station, size_t turn,
                        bool has_woken, int64_t now)
{
    struct ctr_session *session = stations->session;
    struct ctr_row *row = ctr_session_row(session, CTR_TICK, station->turns.items[turn].index, now);

    ctr_station_fill(session, station, turn, now, row);
    if (has_woken)
        ctr_counts_missing(station->turns.items[turn].set, "the machine was suspended",
                           row->counts);
    if (stations->complete)
        stations->complete(stations->context, station, row);
    session->batch.rows.count -= station->is_left_out;
}

static bool read_all(struct ctr_stations *stations, int64_t *now)
{
    struct ctr_session *session = stations->session;

    do {
        if (stations->prepare && !stations->prepare(stations->context))
            return false;
        CTR_EACH (station, stations->all)
            ctr_station_read(session, station);
    } while (ctr_machine_is_live(session->machine) &&
             ctr_was_held_up(&stations->pace, session->options.interval, now));
    return true;
}

static bool tick(void *self, enum ctr_tick tick, int64_t now)
{
    struct ctr_stations *stations = self;
    struct ctr_session *session = stations->session;

    /* Starting is slower than reading, so the first interval too begins with a reading. */
    CTR_EACH (station, stations->all)
        if (!station->read_at)
            ctr_station_resume(session, station, false, now);
    if (!read_all(stations, &now))
        return false;

    bool has_woken = has_just_woken(stations, now), has_more = true;
    /* Set by set, so that each set's rows stand together. */
    for (size_t turn = 0; has_more; turn++) {
        has_more = false;
        CTR_EACH (station, stations->all) {
            size_t turns = session->run.rotates ? 1 : station->turns.count;

            if (turn < turns)
                report_turn(stations, station, session->run.rotates ? station->active : turn,
                            has_woken, now);
            if (turn + 1 == turns)
                ctr_station_resume(session, station, tick == CTR_TICK_NEXT, now);
            has_more |= turn + 1 < turns;
        }
    }
    if (stations->offline.count)
        add_late_cpus(stations, now);
    if (stations->resumed)
        stations->resumed(stations->context);
    if (tick == CTR_TICK_DISCARD)
        session->batch.rows.count = 0;
    ctr_session_emit(session);
    return true;
}

static bool open_all(struct ctr_stations *stations)
{
    struct ctr_session *session = stations->session;
    size_t needed = 16;

    CTR_EACH (station, stations->all) {
        if (ctr_station_open(session, station) || session->error.code == ENODEV)
            continue;
        if (session->error.code != EMFILE)
            return false;
        CTR_EACH (turn, station->turns)
            needed += turn->plan->member_count * stations->all.count;
        return ctr_explain_descriptors(needed, &session->error);
    }
    return true;
}

static bool describe_all(struct ctr_stations *stations)
{
    struct ctr_listing listing;

    if (!ctr_listing_open(&listing, stations->session))
        return false;
    CTR_EACH (station, stations->all)
        CTR_EACH (turn, station->turns)
            ctr_list_opens(&listing, turn->set, turn->index, station->target.cpu,
                           &station->subject);
    return ctr_listing_close(&listing);
}

bool ctr_stations_run(struct ctr_stations *stations)
{
    struct ctr_session *session = stations->session;
    struct ctr_command command = {0};
    struct ctr_sampler sampler = {.self = stations,
                                  .end_fd = -1,
                                  .command = session->options.command ? &command : NULL,
                                  .tick = tick};

    if (session->options.is_dry_run)
        return describe_all(stations);

    bool is_well = ctr_signals_take(&session->signals, &session->error) &&
                   (!sampler.command || ctr_command_fork(&command, session->options.command,
                                                         &session->signals, &session->error)) &&
                   open_all(stations) && ctr_session_open_report(session) &&
                   ctr_loop_run(session, &sampler);
    ctr_command_close(&command);
    CTR_EACH (station, stations->all)
        ctr_station_close(station);
    return is_well;
}
