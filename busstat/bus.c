#include "busstat/bus.h"

#include "base/clock.h"
#include "cli/cpu_run.h"
#include "cli/sets.h"
#include "machine/access.h"

#include <stdlib.h>

/* The device behind one ctr_cpu_counters. */
struct source {
    const struct ctr_device *device;
    bool is_alone_on_socket; /* of its PMU's units; dies of one socket cannot be told apart */
    char *last, *latest;     /* the node's numastat at the last tick, and at this one */
};

static bool node_count(const char *lines, const char *field, uint64_t *count)
{
    const char *line = lines ? strstr(lines, field) : NULL;

    *count = line ? strtoull(line + strlen(field), NULL, 10) : 0;
    return line;
}

static void read_node(struct ctr_session *session, struct source *source, bool is_retake)
{
    const char *lines = ctr_machine_read(
        session->machine, "/sys/devices/system/node/node%d/numastat", source->device->node);
    size_t size = lines ? strlen(lines) + 1 : 1;

    if (!is_retake) {
        char *spare = source->last;

        source->last = source->latest;
        source->latest = spare;
    }
    memcpy(CTR_RESERVE(&session->pool, source->latest, size), lines ? lines : "", size);
}

static void fill_node(const struct ctr_set *set, const struct source *source, struct ctr_row *row)
{
    for (size_t i = 0; i < set->events.count; i++) {
        const char *field = ctr_node_field(set->events.items[i].key);
        uint64_t before, now;

        if (node_count(source->last, field, &before) && node_count(source->latest, field, &now) &&
            now >= before)
            row->counts[i] = ctr_exact(now - before);
        else
            row->counts[i] = ctr_missing("the node's numastat could not be read, or went back");
    }
}

/* The one CPU of the list that is on the socket; -1 if there is none, or several. */
static int only_cpu_on(struct ctr_machine *machine, const ctr_cpus *cpus, int socket)
{
    int found = -1, count = 0;

    CTR_EACH (cpu, *cpus)
        if (ctr_socket_of(machine, *cpu) == socket && count++ == 0)
            found = *cpu;
    return count == 1 ? found : -1;
}

/* After a whole socket was offline, its devices belong to whichever CPU came back first. */
static void follow_owner(struct ctr_machine *machine, struct ctr_cpu_counters *counters)
{
    const struct source *source = counters->owner;
    struct ctr_pool pool = {0};
    ctr_cpus owners = {0};
    int cpu = ctr_machine_cpus(machine, &pool, &owners, "/sys/bus/event_source/devices/%s/cpumask",
                               source->device->pmu->name)
                  ? only_cpu_on(machine, &owners, counters->subject.id[CTR_SOCKET])
                  : -1;

    if (cpu >= 0)
        counters->target.cpu = cpu;
    ctr_pool_free(&pool);
}

static bool prepare(void *context)
{
    struct ctr_cpu_run *cpu_run = context;

    CTR_EACH (counters, cpu_run->all) {
        struct source *source = counters->owner;

        if (source->device->kind == CTR_NUMA_NODE)
            read_node(cpu_run->session, source, cpu_run->pace.retakes);
        else if (source->is_alone_on_socket && !counters->turns.items[0].counters)
            follow_owner(cpu_run->session->machine, counters);
    }
    return true;
}

static void complete(void *context, const struct ctr_cpu_counters *counters, struct ctr_row *row)
{
    struct ctr_session *session = ((struct ctr_cpu_run *)context)->session;
    struct source *source = counters->owner;

    if (source->device->kind == CTR_NUMA_NODE)
        fill_node(ctr_set_of(&session->run, row), source, row);
    CTR_EACH (sensor, source->device->sensors) {
        int metric = ctr_set_find_metric(ctr_set_of(&session->run, row), sensor->key);

        if (metric >= 0)
            row->metrics[metric] = ctr_sensor_read(sensor);
    }
}

static int index_in_run(struct ctr_session *session, struct ctr_set *set)
{
    ctr_sets *sets = &session->run.sets;

    CTR_EACH (known, *sets)
        if (strcmp((*known)->label, set->label) == 0)
            return (int)(known - sets->items);
    CTR_APPEND(&session->pool, *sets) = set;
    return (int)sets->count - 1;
}

static bool has_several_sockets(struct ctr_machine *machine)
{
    const struct ctr_topology *topology = ctr_topology(machine);

    CTR_EACH (place, topology->places)
        if (place->socket != topology->places.items[0].socket)
            return true;
    return false;
}

/* A PMU has a unit for each CPU in its cpumask. Any other device is one unit. */
static struct ctr_cpu_counters unit_of(struct ctr_session *session, const struct ctr_device *device,
                                       size_t unit)
{
    struct ctr_machine *machine = session->machine;
    struct source *source = CTR_NEW(&session->pool, struct source, 1);
    struct ctr_subject subject = ctr_no_subject;
    int cpu = device->pmu ? device->cpus.items[unit] : -1;

    source->device = device;
    subject.label[CTR_DEVICE] = device->name;
    subject.id[CTR_CPU] = cpu;
    subject.id[CTR_NODE] = device->kind == CTR_NUMA_NODE ? device->node : CTR_NONE;
    /* A driver that picks its own CPU may pick one outside the device's socket. */
    if (!device->pmu) {
        subject.id[CTR_SOCKET] = device->socket;
    } else if (!(device->pmu->quirks & CTR_PICKS_ITS_CPU && has_several_sockets(machine))) {
        int socket = subject.id[CTR_SOCKET] = ctr_socket_of(machine, cpu);

        source->is_alone_on_socket = only_cpu_on(machine, &device->pmu->cpus, socket) >= 0;
    }
    return (struct ctr_cpu_counters){
        .subject = subject, .target = {.pid = -1, .cpu = cpu}, .owner = source};
}

static bool add_device(struct ctr_cpu_run *cpu_run, const struct ctr_device *device,
                       const ctr_sets *sets)
{
    struct ctr_session *session = cpu_run->session;

    CTR_EACH (set, *sets)
        if (!ctr_session_probe(session, *set, (struct ctr_probe_options){.is_cpu_wide = true}))
            return false;
    for (size_t unit = 0; sets->count && unit < (device->pmu ? device->cpus.count : 1); unit++) {
        struct ctr_cpu_counters counters = unit_of(session, device, unit);

        CTR_EACH (set, *sets)
            CTR_APPEND(&session->pool, counters.turns) =
                (struct ctr_turn){.index = index_in_run(session, *set), .set = *set};
        CTR_APPEND(&session->pool, cpu_run->all) = counters;
    }
    session->run.rotates |= sets->count > 1 && !session->options.destination.format->needs_sums;
    return true;
}

static bool add_ordered(struct ctr_cpu_run *cpu_run, const ctr_devices *devices,
                        const ctr_bus_orders *orders)
{
    CTR_EACH (device, *devices) {
        ctr_sets sets;

        if (!ctr_bus_program(cpu_run->session, devices, orders, device, &sets) ||
            !add_device(cpu_run, device, &sets))
            return false;
    }
    return true;
}

static bool add_bandwidth(struct ctr_cpu_run *cpu_run, const ctr_devices *devices)
{
    cpu_run->session->run.layout = &ctr_layouts[CTR_LAYOUT_BANDWIDTH];
    CTR_EACH (device, *devices) {
        if (device->kind != CTR_DRAM && strcmp(device->name, "power") != 0)
            continue;
        struct ctr_set *set = ctr_bus_overview(cpu_run->session, devices, device);

        if (!set || !add_device(cpu_run, device, &(ctr_sets){&set, 1}))
            return false;
    }
    return true;
}

static bool add_overview(struct ctr_cpu_run *cpu_run, const ctr_devices *devices)
{
    struct ctr_session *session = cpu_run->session;
    bool has_dram = devices->count && devices->items[0].kind == CTR_DRAM,
         is_dry_run = session->options.is_dry_run;
    bool can_open = is_dry_run || (ctr_machine_is_live(session->machine) &&
                                   !ctr_access_error(session->machine, CTR_CPU_WIDE));
    ctr_bus_orders orders = {0};

    if (has_dram && can_open)
        return add_bandwidth(cpu_run, devices);
    if (!has_dram)
        ctr_error_set(&session->error, ENODEV, false, "%s", ctr_no_dram_reason);
    else if (!ctr_machine_is_live(session->machine))
        ctr_error_set(&session->error, EINVAL, true, "--sysroot opens no counter");
    else
        ctr_explain_refusal(session->machine, CTR_CPU_WIDE,
                            ctr_access_error(session->machine, CTR_CPU_WIDE), &session->error);
    ctr_session_note(session,
                     "showing each NUMA node's page allocations, which are not memory traffic: %s",
                     session->error.message);
    CTR_EACH (device, *devices)
        if (device->kind == CTR_NUMA_NODE ||
            (can_open && strcmp(device->name, "power") == 0 &&
             ctr_device_default_events(session->machine, device).count))
            CTR_APPEND(&session->pool, orders) = (struct ctr_bus_order){device->name, NULL};
    return orders.count && add_ordered(cpu_run, devices, &orders);
}

bool ctr_measure_bus(struct ctr_session *session, const ctr_bus_orders *orders)
{
    struct ctr_cpu_run cpu_run = {
        .session = session, .context = &cpu_run, .prepare = prepare, .complete = complete};
    ctr_devices devices;

    session->run.layout = &ctr_layouts[CTR_LAYOUT_DEVICES];
    session->options.display.has_fractions = session->options.interval % CTR_SECOND;
    return ctr_bus_devices(session, orders, &devices) &&
           (orders->count ? add_ordered(&cpu_run, &devices, orders)
                          : add_overview(&cpu_run, &devices)) &&
           ctr_session_add_metrics(session) && ctr_cpu_run_run(&cpu_run);
}
