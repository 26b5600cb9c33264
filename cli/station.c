#include "cli/station.h"

#include "count/pace.h"

static bool open_turns(struct ctr_machine *machine, struct ctr_station *station,
                       struct ctr_error *error)
{
    CTR_EACH (turn, station->turns) {
        turn->counters = ctr_counters_open(machine, turn->plan, &station->target, error);
        if (!turn->counters) {
            ctr_station_close(station);
            return false;
        }
    }
    return true;
}

bool ctr_station_open(struct ctr_session *session, struct ctr_station *station)
{
    CTR_EACH (turn, station->turns) {
        turn->plan = ctr_plan_make(&session->pool, turn->set, station->target.cpu, true);
        if (!session->run.rotates)
            station->target.shared_groups += turn->plan->groups.count;
    }
    return open_turns(session->machine, station, &session->error);
}

void ctr_station_close(struct ctr_station *station)
{
    CTR_EACH (turn, station->turns) {
        ctr_counters_close(turn->counters);
        turn->counters = NULL;
    }
}

static bool takes_turns(const struct ctr_session *session, const struct ctr_station *station)
{
    return session->run.rotates && station->turns.count > 1;
}

static void read_turn(struct ctr_station *station, const struct ctr_turn *turn)
{
    if (turn->counters && !ctr_counters_read(turn->counters))
        ctr_station_close(station);
}

void ctr_station_read(const struct ctr_session *session, struct ctr_station *station)
{
    CTR_EACH (turn, station->turns)
        if (!takes_turns(session, station))
            read_turn(station, turn);
}

void ctr_station_fill(struct ctr_session *session, struct ctr_station *station, size_t index,
                      int64_t now, struct ctr_row *row)
{
    struct ctr_turn *turn = &station->turns.items[index];
    bool rotates = takes_turns(session, station);

    row->subject = station->subject;
    row->span = now - station->read_at;
    if (rotates && turn->counters) {
        ctr_counters_enable(turn->counters, false);
        read_turn(station, turn);
    }
    if (!turn->counters) {
        ctr_counts_missing(turn->set, ctr_offline_reason, row->counts);
        return;
    }
    /* Groups are switched one by one, and a switch cannot be taken again. */
    if (rotates && !station->target.is_cgroup)
        ctr_counters_level_times(turn->counters, ctr_tolerance(session->options.interval));

    int64_t enabled = ctr_counters_take_delta(turn->counters, row->counts);
    /* A cgroup's counters are enabled only while it runs. */
    if (enabled > 0 && !station->target.is_cgroup)
        row->span = enabled;
}

/* When hotplug moves a device's counters to another CPU, the kernel starts the resting ones too. */
static void forget_rest(const struct ctr_station *station)
{
    struct ctr_counters *counters = station->turns.items[station->active].counters;

    if (station->subject.label[CTR_DEVICE] && counters && ctr_counters_read(counters))
        ctr_counters_restart(counters);
}

void ctr_station_resume(struct ctr_session *session, struct ctr_station *station, bool moves_on,
                        int64_t now)
{
    bool rotates = takes_turns(session, station), was_closed = !station->turns.items[0].counters;

    if (rotates && moves_on)
        station->active = (station->active + 1) % station->turns.count;
    if (was_closed && !open_turns(session->machine, station, &(struct ctr_error){0}))
        was_closed = rotates = false;
    if (rotates)
        forget_rest(station);
    for (size_t i = 0; (was_closed || rotates || !station->read_at) && i < station->turns.count;
         i++)
        if (station->turns.items[i].counters && (!session->run.rotates || i == station->active))
            ctr_counters_enable(station->turns.items[i].counters, true);
    station->read_at = now;
}
