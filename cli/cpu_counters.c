#include "cli/cpu_counters.h"

#include "count/pace.h"

static bool open_turns(struct ctr_machine *machine, struct ctr_cpu_counters *cpu_counters,
                       struct ctr_error *error)
{
    CTR_EACH (turn, cpu_counters->turns) {
        turn->counters = ctr_counters_open(machine, turn->plan, &cpu_counters->target, error);
        if (!turn->counters) {
            ctr_cpu_counters_close(cpu_counters);
            return false;
        }
    }
    return true;
}

bool ctr_cpu_counters_open(struct ctr_session *session, struct ctr_cpu_counters *cpu_counters)
{
    CTR_EACH (turn, cpu_counters->turns) {
        turn->plan = ctr_plan_make(&session->pool, turn->set, cpu_counters->target.cpu, true);
        if (!session->run.rotates)
            cpu_counters->target.shared_groups += turn->plan->groups.count;
    }
    return open_turns(session->machine, cpu_counters, &session->error);
}

void ctr_cpu_counters_close(struct ctr_cpu_counters *cpu_counters)
{
    CTR_EACH (turn, cpu_counters->turns) {
        ctr_counters_close(turn->counters);
        turn->counters = NULL;
    }
}

static bool takes_turns(const struct ctr_session *session,
                        const struct ctr_cpu_counters *cpu_counters)
{
    return session->run.rotates && cpu_counters->turns.count > 1;
}

static void read_turn(struct ctr_cpu_counters *cpu_counters, const struct ctr_turn *turn)
{
    if (turn->counters && !ctr_counters_read(turn->counters))
        ctr_cpu_counters_close(cpu_counters);
}

void ctr_cpu_counters_read(const struct ctr_session *session, struct ctr_cpu_counters *cpu_counters)
{
    CTR_EACH (turn, cpu_counters->turns)
        if (!takes_turns(session, cpu_counters))
            read_turn(cpu_counters, turn);
}

void ctr_cpu_counters_fill(struct ctr_session *session, struct ctr_cpu_counters *cpu_counters,
                           size_t index, int64_t now, struct ctr_row *row)
{
    struct ctr_turn *turn = &cpu_counters->turns.items[index];
    bool rotates = takes_turns(session, cpu_counters);

    row->subject = cpu_counters->subject;
    row->span = now - cpu_counters->read_at;
    if (rotates && turn->counters) {
        ctr_counters_enable(turn->counters, false);
        read_turn(cpu_counters, turn);
    }
    if (!turn->counters) {
        ctr_counts_missing(turn->set, ctr_offline_reason, row->counts);
        return;
    }
    /* Groups are switched one by one, and a switch cannot be taken again. */
    if (rotates && !cpu_counters->target.is_cgroup)
        ctr_counters_level_times(turn->counters, ctr_tolerance(session->options.interval));

    int64_t enabled = ctr_counters_take_delta(turn->counters, row->counts);
    /* A cgroup's counters are enabled only while it runs. */
    if (enabled > 0 && !cpu_counters->target.is_cgroup)
        row->span = enabled;
}

/* When hotplug moves a device's counters to another CPU, the kernel starts the resting ones too. */
static void forget_rest(const struct ctr_cpu_counters *cpu_counters)
{
    struct ctr_counters *counters = cpu_counters->turns.items[cpu_counters->active].counters;

    if (cpu_counters->subject.label[CTR_DEVICE] && counters && ctr_counters_read(counters))
        ctr_counters_restart(counters);
}

void ctr_cpu_counters_resume(struct ctr_session *session, struct ctr_cpu_counters *cpu_counters,
                             bool moves_on, int64_t now)
{
    bool rotates = takes_turns(session, cpu_counters),
         was_closed = !cpu_counters->turns.items[0].counters;

    if (rotates && moves_on)
        cpu_counters->active = (cpu_counters->active + 1) % cpu_counters->turns.count;
    if (was_closed && !open_turns(session->machine, cpu_counters, &(struct ctr_error){0}))
        was_closed = rotates = false;
    if (rotates)
        forget_rest(cpu_counters);
    for (size_t i = 0;
         (was_closed || rotates || !cpu_counters->read_at) && i < cpu_counters->turns.count; i++)
        if (cpu_counters->turns.items[i].counters &&
            (!session->run.rotates || i == cpu_counters->active))
            ctr_counters_enable(cpu_counters->turns.items[i].counters, true);
    cpu_counters->read_at = now;
}
