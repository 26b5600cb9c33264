/*
 * Intel's uncore devices for test guests. They sit behind PCI and MMIO, which ../model does not
 * have, so here the driver is made up too. The kernel's perf core schedules, multiplexes and keeps
 * time. Each count is floor(time_running * rate / 1e9), with a rate that follows from the encoding.
 *
 * The module cannot be unloaded, so nothing is ever freed.
 */
#ifndef RIGPMU_H
#define RIGPMU_H

#include <linux/perf_event.h>

/* Every list in a shape ends with a zeroed entry. */

struct rig_format {
    const char *name, *bits;
};

struct rig_alias {
    const char *name, *terms, *scale, *unit;
};

struct rig_uncore_shape {
    const char *shape, *name;
    int boxes;          /* PMUs called name_N */
    int extra_weight;   /* keeps its rates apart from those of another PMU with the same N */
    int counters;       /* 0 if free-running */
    const u64 *configs; /* all that a free-running PMU accepts */
    const struct rig_format *formats;
    const struct rig_alias *aliases;
};

extern const struct rig_uncore_shape rig_uncore_shapes[];

/* counter.c */

#define RIG_COUNTER_LIMIT 8

/* An event's state, in fields that a real driver would use for its registers. */
#define RATE(event) ((event)->hw.config)
#define BILLIONTHS(event) ((event)->hw.last_tag)
#define COUNTED_UNTIL(event) ((event)->hw.config_base)

struct rig_counters {
    struct perf_event *at[RIG_COUNTER_LIMIT]; /* NULL if it is free */
};

struct rig_pmu {
    struct pmu pmu;
    int counters;
    struct rig_counters __percpu *banks;
    struct cpumask cpus; /* shown as `cpumask` */
};

static inline struct rig_pmu *to_rig_pmu(struct pmu *pmu)
{
    return container_of(pmu, struct rig_pmu, pmu);
}

int rig_pmu_register(struct rig_pmu *rig, const char *name);
int rig_event_init(struct perf_event *event, u64 rate);

/* sysfs.c */

const struct attribute_group **rig_sysfs_groups(const struct rig_uncore_shape *shape);

/* rates.c: counts per second of running time */

u64 rig_uncore_rate(const struct perf_event_attr *attr, int box, int socket);

/* uncore.c */

int rig_uncore_add(const struct rig_uncore_shape *shape);
int rig_uncore_follow_cpus(void);

#endif
