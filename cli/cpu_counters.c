#include "cli/cpu_counters.h"

#include "count/pace.h"

static bool open_turns(struct ctr_machine *machine, struct ctr_cpu_counters *self,
                       struct ctr_error *error)
{
    CTR_EACH (turn, self->turns) {
        turn->counters = ctr_counters_open(machine, turn->plan, &self->target, error);
        if (!turn->counters) {
            ctr_cpu_counters_close(self);
            return false;
        }
    }
    return true;
}

bool ctr_cpu_counters_open(struct ctr_session *session, struct ctr_cpu_counters *self)
{
    CTR_EACH (turn, self->turns) {
        turn->plan = ctr_plan_make(&session->pool, turn->set, self->target.cpu, true);
        if (!session->run.rotates)
            self->target.shared_groups += turn->plan->groups.count;
    }
    return open_turns(session->machine, self, &session->error);
}

void ctr_cpu_counters_close(struct ctr_cpu_counters *self)
{
    CTR_EACH (turn, self->turns) {
        ctr_counters_close(turn->counters);
        turn->counters = NULL;
    }
}

static bool takes_turns(const struct ctr_session *session, const struct ctr_cpu_counters *self)
{
    return session->run.rotates && self->turns.count > 1;
}

static void read_turn(struct ctr_cpu_counters *self, const struct ctr_turn *turn)
{
    if (turn->counters && !ctr_counters_read(turn->counters))
        ctr_cpu_counters_close(self);
}

void ctr_cpu_counters_read(const struct ctr_session *session, struct ctr_cpu_counters *self)
{
    CTR_EACH (turn, self->turns)
        if (!takes_turns(session, self))
            read_turn(self, turn);
}

void ctr_cpu_counters_fill(struct ctr_session *session, struct ctr_cpu_counters *self, size_t index,
                           int64_t now, struct ctr_row *row)
{
    struct ctr_turn *turn = &self->turns.items[index];
    bool rotates = takes_turns(session, self);

    row->subject = self->subject;
    row->span = now - self->read_at;
    if (rotates && turn->counters) {
        ctr_counters_enable(turn->counters, false);
        read_turn(self, turn);
    }
    if (!turn->counters) {
        ctr_counts_missing(turn->set, ctr_offline_reason, row->counts);
        return;
    }
    /* Groups are switched one by one, and a switch cannot be taken again. */
    if (rotates && !self->target.is_cgroup)
        ctr_counters_level_times(turn->counters, ctr_tolerance(session->options.interval));

    int64_t enabled = ctr_counters_take_delta(turn->counters, row->counts);
    /* A cgroup's counters are enabled only while it runs. */
    if (enabled > 0 && !self->target.is_cgroup)
        row->span = enabled;
}

/* When hotplug moves a device's counters to another CPU, the kernel enables the disabled ones too.
 */
static void drop_idle_counts(const struct ctr_cpu_counters *self)
{
    struct ctr_counters *counters = self->turns.items[self->active].counters;

    if (self->subject.label[CTR_DEVICE] && counters && ctr_counters_read(counters))
        ctr_counters_restart(counters);
}

void ctr_cpu_counters_resume(struct ctr_session *session, struct ctr_cpu_counters *self,
                             bool moves_on, int64_t now)
{
    bool rotates = takes_turns(session, self), was_closed = !self->turns.items[0].counters;

    if (rotates && moves_on)
        self->active = (self->active + 1) % self->turns.count;
    if (was_closed && !open_turns(session->machine, self, &(struct ctr_error){0}))
        was_closed = rotates = false;
    if (rotates)
        drop_idle_counts(self);
    for (size_t i = 0; (was_closed || rotates || !self->read_at) && i < self->turns.count; i++)
        if (self->turns.items[i].counters && (!session->run.rotates || i == self->active))
            ctr_counters_enable(self->turns.items[i].counters, true);
    self->read_at = now;
}
