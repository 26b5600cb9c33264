#include "cputop/precision.h"

#include <inttypes.h>
#include <linux/perf_event.h>
#include <sys/param.h>

enum {
    IBS_PRECISION = 2,
    IBS_PERIOD_STEP = 16,
    IBS_CYCLES = 0x76,
    IBS_MICRO_OPS = 0xc1
};

bool precision_uses_ibs(struct ctr_machine *machine, const struct ctr_event *event)
{
    return event->precision && ctr_pmu_named(machine, "ibs_op");
}

static bool check_ibs(const struct ctr_event *event, uint64_t period, struct ctr_error *error)
{
    const struct ctr_encoding *encoding = event->encodings.items;
    uint64_t config = encoding->config[0];

    if (encoding->type == PERF_TYPE_HARDWARE
            ? config != PERF_COUNT_HW_CPU_CYCLES
            : encoding->type != PERF_TYPE_RAW || (config != IBS_CYCLES && config != IBS_MICRO_OPS))
        return ctr_fail(error, ENOTSUP,
                        "AMD's IBS takes only cycles and micro-ops (r0c1); leave out the p");
    if (event->mode != CTR_BOTH_MODES)
        return ctr_fail(error, ENOTSUP,
                        "AMD's IBS cannot leave out user or kernel mode; sample both, or leave "
                        "out the p");
    /* The driver rounds it down, silently. */
    if (period % IBS_PERIOD_STEP)
        return ctr_fail(error, EINVAL,
                        "AMD's IBS needs a period that is a multiple of %d, which %" PRIu64
                        " is not",
                        IBS_PERIOD_STEP, period);
    return true;
}

/* Drivers that show no limit, such as Arm's, accept any precise_ip and ignore it. */
static unsigned highest_level(struct ctr_machine *machine, const struct ctr_event *event)
{
    long level = CTR_HIGHEST_PRECISION;

    CTR_EACH (encoding, event->encodings) {
        long offered = ctr_machine_number(
            machine, 0, "/sys/bus/event_source/devices/%s/caps/max_precise", encoding->pmu->name);

        level = encoding->weight ? MIN(level, offered) : level;
    }
    return (unsigned)MAX(level, 0);
}

static bool choose(struct ctr_machine *machine, struct ctr_event *event, uint64_t period,
                   struct ctr_error *error)
{
    if (!ctr_event_is_hardware(event))
        return ctr_misuse(error, "only the cores' hardware events take p; leave it out");

    bool is_ibs = precision_uses_ibs(machine, event);
    unsigned highest = is_ibs ? IBS_PRECISION : highest_level(machine, event);

    if (!highest)
        return ctr_fail(error, ENOTSUP,
                        "the kernel offers neither PEBS nor IBS here, as on Arm and in most "
                        "virtual machines; leave out the p");
    if (event->precision == CTR_BEST_PRECISION)
        event->precision = highest;
    if (event->precision > highest)
        return ctr_fail(error, ENOTSUP, "this PMU's highest precision is :%.*s; ask for that",
                        (int)highest, "ppp");
    return !is_ibs || check_ibs(event, period, error);
}

bool precision_choose(struct ctr_machine *machine, struct ctr_event *event, uint64_t period,
                      struct ctr_error *error)
{
    if (!event->precision || choose(machine, event, period, error))
        return true;
    ctr_error_prepend(error, "cannot sample '%.200s' precisely: ", event->key);
    return false;
}

bool precision_explain(struct ctr_machine *machine, const struct ctr_event *event,
                       bool is_system_wide, int code, struct ctr_error *error)
{
    const char *cause = "PEBS does not take this event at that level; ask for fewer p, or none";

    if (precision_uses_ibs(machine, event))
        cause = is_system_wide ? "AMD's IBS refuses it; give a longer period, or leave out the p"
                               : "this kernel's IBS cannot follow a program, or refuses the "
                                 "period; sample the whole system, or leave out the p";
    return ctr_fail(error, code, "cannot sample '%.200s' precisely: %s", event->key, cause);
}
