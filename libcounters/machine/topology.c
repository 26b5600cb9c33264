#include "machine/topology.h"

#include "base/library.h"
#include "base/parse.h"
#include "machine/pmu.h"

#include <numa.h>
#include <stdlib.h>

#define CPU_DIRECTORY "/sys/devices/system/cpu"
#define NODE_DIRECTORY "/sys/devices/system/node"

/* The numbers of the entries named prefixN. */
static ctr_cpus numbered_entries(struct ctr_machine *machine, const char *directory,
                                 const char *prefix)
{
    ctr_names names = ctr_machine_list(machine, "%s", directory);
    ctr_cpus numbers = {0};

    CTR_EACH (name, names) {
        const char *digits = ctr_after(*name, prefix);
        uint64_t number;

        if (digits && ctr_parse_count(digits, 10, &number) && number < CTR_CPU_LIMIT)
            CTR_APPEND(&machine->pool, numbers) = (int)number;
    }
    return numbers;
}

ctr_cpus ctr_online_cpus(struct ctr_machine *machine)
{
    ctr_cpus online;

    if (ctr_machine_cpus(machine, &machine->pool, &online, CPU_DIRECTORY "/online"))
        return online;

    /* Captured trees often lack the list. */
    ctr_cpus present = numbered_entries(machine, CPU_DIRECTORY, "cpu");
    online = (ctr_cpus){0};
    CTR_EACH (cpu, present)
        if (ctr_machine_number(machine, 1, CPU_DIRECTORY "/cpu%d/online", *cpu))
            CTR_APPEND(&machine->pool, online) = *cpu;
    return online;
}

int ctr_socket_of(struct ctr_machine *machine, int cpu)
{
    long socket =
        ctr_machine_number(machine, 0, CPU_DIRECTORY "/cpu%d/topology/physical_package_id", cpu);

    return socket < 0 ? 0 : (int)socket;
}

static int compare_places(const void *cpu, const void *place)
{
    return *(const int *)cpu - ((const struct ctr_place *)place)->cpu;
}

const struct ctr_place *ctr_place_of(const struct ctr_topology *topology, int cpu)
{
    if (!topology->places.count)
        return NULL;
    return bsearch(&cpu, topology->places.items, topology->places.count, sizeof(struct ctr_place),
                   compare_places);
}

/* The place already made for another thread of the same core, if any. */
static const struct ctr_place *earlier_sibling(struct ctr_machine *machine,
                                               const struct ctr_topology *topology,
                                               const struct ctr_place *place)
{
    ctr_cpus siblings;

    if (ctr_machine_cpus(machine, &machine->pool, &siblings,
                         CPU_DIRECTORY "/cpu%d/topology/thread_siblings_list", place->cpu)) {
        CTR_EACH (cpu, siblings)
            if (ctr_place_of(topology, *cpu))
                return ctr_place_of(topology, *cpu);
        return NULL;
    }
    CTR_EACH (other, topology->places)
        if (place->core_id >= 0 && other->core_id == place->core_id &&
            other->socket == place->socket)
            return other;
    return NULL;
}

static bool nodes_from_libnuma(struct ctr_topology *topology)
{
    struct {
        CTR_FUNCTION(numa_available);
        CTR_FUNCTION(numa_node_of_cpu);
    } numa;
    const struct ctr_symbol symbols[] = {CTR_SYMBOL(numa, numa_available),
                                         CTR_SYMBOL(numa, numa_node_of_cpu)};
    struct ctr_error ignored;

    if (!ctr_library_load(CTR_SONAME_NUMA, symbols, CTR_LENGTH(symbols), &ignored) ||
        numa.numa_available() < 0)
        return false;
    CTR_EACH (place, topology->places) {
        place->node = numa.numa_node_of_cpu(place->cpu);
        if (place->node < 0)
            return false;
    }
    return true;
}

/* The mask is hexadecimal, highest CPU first, with commas. Older captures have no list. */
static ctr_cpus cpus_in_node_mask(struct ctr_machine *machine, int node)
{
    static const char digits[] = "0123456789abcdef";
    const char *mask = ctr_machine_read(machine, NODE_DIRECTORY "/node%d/cpumap", node);
    ctr_cpus cpus = {0};
    int cpu = 0;

    for (size_t i = mask ? strlen(mask) : 0; i-- && cpu < CTR_CPU_LIMIT;) {
        const char *digit = strchr(digits, mask[i]);

        for (int bit = 0; digit && bit < 4; bit++, cpu++)
            if ((digit - digits) >> bit & 1)
                CTR_APPEND(&machine->pool, cpus) = cpu;
    }
    return cpus;
}

/* libnuma cannot read a captured tree, and gives up where seccomp forbids its system calls. */
static void nodes_from_files(struct ctr_machine *machine, struct ctr_topology *topology)
{
    CTR_EACH (place, topology->places)
        place->node = 0;
    CTR_EACH (node, topology->nodes) {
        const char *list = ctr_machine_read(machine, NODE_DIRECTORY "/node%d/cpulist", *node);
        ctr_cpus cpus = {0};

        if (!list)
            cpus = cpus_in_node_mask(machine, *node);
        else if (!ctr_cpus_parse(&machine->pool, list, &cpus))
            continue;
        CTR_EACH (place, topology->places)
            if (ctr_cpus_have(&cpus, place->cpu))
                place->node = *node;
    }
}

const struct ctr_topology *ctr_topology(struct ctr_machine *machine)
{
    if (machine->topology)
        return machine->topology;

    struct ctr_topology *topology = CTR_NEW(&machine->pool, struct ctr_topology, 1);
    int cores = 0;

    topology->online = ctr_online_cpus(machine);
    CTR_EACH (cpu, topology->online) {
        const struct ctr_pmu *pmu = ctr_core_pmu_of(machine, *cpu);
        struct ctr_place place = {
            .cpu = *cpu,
            .core_id =
                (int)ctr_machine_number(machine, -1, CPU_DIRECTORY "/cpu%d/topology/core_id", *cpu),
            .socket = ctr_socket_of(machine, *cpu),
            .kind = pmu ? pmu->name : "cpu",
        };
        const struct ctr_place *sibling = earlier_sibling(machine, topology, &place);

        place.core = sibling ? sibling->core : cores++;
        CTR_APPEND(&machine->pool, topology->places) = place;
    }
    topology->nodes = numbered_entries(machine, NODE_DIRECTORY, "node");
    if (topology->nodes.count < 2 || !ctr_machine_is_live(machine) || !nodes_from_libnuma(topology))
        nodes_from_files(machine, topology);
    machine->topology = topology;
    return topology;
}

bool ctr_check_online(const ctr_cpus *online, const ctr_cpus *chosen, struct ctr_error *error)
{
    struct ctr_buffer list = {0};

    CTR_EACH (cpu, *chosen) {
        if (ctr_cpus_have(online, *cpu))
            continue;
        ctr_cpus_format(online, &list);
        ctr_error_set(error, ENODEV, true, "CPU %d is not online; choose from %.500s", *cpu,
                      ctr_buffer_text(&list));
        ctr_buffer_free(&list);
        return false;
    }
    return true;
}
