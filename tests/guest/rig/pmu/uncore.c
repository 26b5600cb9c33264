/*
 * Uncore PMUs. One CPU of each socket owns a PMU's events there: an event opened on another CPU
 * moves to the owner, and when the owner goes offline a neighbour inherits its events.
 */
#include <linux/cpuhotplug.h>
#include <linux/slab.h>
#include <linux/topology.h>

#include "rigpmu.h"

struct uncore_pmu {
    struct rig_pmu rig;
    const struct rig_uncore_shape *shape;
    char name[40];
    int box;
    struct list_head link;
};

static LIST_HEAD(uncore_pmus);

static int socket_of(int cpu)
{
    return topology_physical_package_id(cpu);
}

/* The first CPU of `cpus` on a socket, other than `except`; -1 if there is none. */
static int cpu_on_socket(const struct cpumask *cpus, int socket, int except)
{
    int cpu;

    for_each_cpu (cpu, cpus) {
        if (cpu != except && socket_of(cpu) == socket)
            return cpu;
    }
    return -1;
}

static bool accepts(const struct rig_uncore_shape *shape, u64 config)
{
    const u64 *known = shape->configs;

    if (!known)
        return true;
    while (*known && *known != config)
        known++;
    return *known;
}

static int uncore_event_init(struct perf_event *event)
{
    struct uncore_pmu *uncore = container_of(to_rig_pmu(event->pmu), struct uncore_pmu, rig);
    const struct rig_uncore_shape *shape = uncore->shape;
    int socket, owner;

    if (event->attr.type != event->pmu->type)
        return -ENOENT;
    if (event->cpu < 0 || is_sampling_event(event) || !accepts(shape, event->attr.config))
        return -EINVAL;
    socket = socket_of(event->cpu);
    owner = cpu_on_socket(&uncore->rig.cpus, socket, -1);
    if (owner < 0)
        return -ENODEV;
    event->cpu = owner;

    return rig_event_init(event,
                          rig_uncore_rate(&event->attr, uncore->box + shape->extra_weight, socket));
}

static int add_box(const struct rig_uncore_shape *shape, int box)
{
    struct uncore_pmu *uncore = kzalloc(sizeof(*uncore), GFP_KERNEL), *other;

    if (!uncore)
        return -ENOMEM;
    snprintf(uncore->name, sizeof(uncore->name), "%s_%d", shape->name, box);
    list_for_each_entry (other, &uncore_pmus, link) {
        if (!strcmp(other->name, uncore->name))
            return -EEXIST;
    }
    uncore->shape = shape;
    uncore->box = box;
    uncore->rig.counters = shape->counters;
    uncore->rig.pmu.task_ctx_nr = perf_invalid_context;
    uncore->rig.pmu.capabilities = PERF_PMU_CAP_NO_EXCLUDE | PERF_PMU_CAP_NO_INTERRUPT;
    uncore->rig.pmu.event_init = uncore_event_init;
    uncore->rig.pmu.attr_groups = rig_sysfs_groups(shape);
    list_add_tail(&uncore->link, &uncore_pmus);
    return rig_pmu_register(&uncore->rig, uncore->name);
}

int rig_uncore_add(const struct rig_uncore_shape *shape)
{
    int box, error = 0;

    for (box = 0; !error && box < shape->boxes; box++)
        error = add_box(shape, box);
    return error;
}

static int cpu_arrives(unsigned int cpu)
{
    int socket = socket_of(cpu);
    struct uncore_pmu *uncore;

    list_for_each_entry (uncore, &uncore_pmus, link) {
        if (cpu_on_socket(&uncore->rig.cpus, socket, -1) < 0)
            cpumask_set_cpu(cpu, &uncore->rig.cpus);
    }
    return 0;
}

static int cpu_leaves(unsigned int cpu)
{
    int heir = cpu_on_socket(cpu_online_mask, socket_of(cpu), cpu);
    struct uncore_pmu *uncore;

    list_for_each_entry (uncore, &uncore_pmus, link) {
        if (!cpumask_test_and_clear_cpu(cpu, &uncore->rig.cpus) || heir < 0)
            continue;
        cpumask_set_cpu(heir, &uncore->rig.cpus);
        perf_pmu_migrate_context(&uncore->rig.pmu, cpu, heir);
    }
    return 0;
}

int rig_uncore_follow_cpus(void)
{
    /* On the way down this stage comes before perf core drops the CPU's events. */
    int state = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "rigpmu/uncore", cpu_arrives, cpu_leaves);

    return state < 0 ? state : 0;
}
