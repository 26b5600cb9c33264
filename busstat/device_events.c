#include "busstat/device_events.h"

#include "base/nearest.h"
#include "base/parse.h"
#include "event/encode.h"
#include "event/resolve.h"

#include <strings.h>

enum {
    DEFAULT_EVENT_LIMIT = 5,
    DEFAULT_NODE_EVENTS = 2
};

static const struct traffic {
    const char *event, *bytes_key, *bytes_metric, *count_metric;
} traffics[] = {
    {"mem_reads", "read_bytes", "read_bytes_per_s", "reads_per_s"},
    {"mem_writes", "write_bytes", "write_bytes_per_s", "writes_per_s"},
    {"mem_accesses", "access_bytes", "access_bytes_per_s", "accesses_per_s"},
};

/* Fields of numastat. They count page allocations, not traffic, as the first two names say. */
static const struct {
    const char *event, *field;
} node_events[] = {
    {"local_allocs", "local_node"},   {"remote_allocs", "other_node"},
    {"numa_hit", "numa_hit"},         {"numa_miss", "numa_miss"},
    {"numa_foreign", "numa_foreign"}, {"interleave_hit", "interleave_hit"},
    {"local_node", "local_node"},     {"other_node", "other_node"},
};

const char *ctr_node_field(const char *event)
{
    for (size_t i = 0; i < CTR_LENGTH(node_events); i++) {
        const char *rest = ctr_after(event, node_events[i].event);

        if (rest && (!*rest || *rest == '#'))
            return node_events[i].field;
    }
    return NULL;
}

ctr_names ctr_device_own_events(struct ctr_pool *pool, const struct ctr_device *device)
{
    ctr_names names = {0};

    for (size_t i = 0; device->kind == CTR_DRAM && i < CTR_LENGTH(traffics); i++)
        if (ctr_section_entry(device->channel, traffics[i].event))
            CTR_APPEND(pool, names) = traffics[i].event;
    for (size_t i = 0; device->kind == CTR_NUMA_NODE && i < CTR_LENGTH(node_events); i++)
        CTR_APPEND(pool, names) = node_events[i].event;
    CTR_EACH (sensor, device->sensors)
        CTR_APPEND(pool, names) = sensor->key;
    return names;
}

ctr_names ctr_device_default_events(struct ctr_machine *machine, const struct ctr_device *device)
{
    ctr_names names = ctr_device_own_events(&machine->pool, device);
    struct ctr_alias alias;

    if (device->kind == CTR_NUMA_NODE)
        names.count = DEFAULT_NODE_EVENTS;
    if (device->kind != CTR_UNCORE)
        return names;

    ctr_names aliases = ctr_pmu_alias_names(machine, device->pmu);
    CTR_EACH (name, aliases)
        if (names.count < DEFAULT_EVENT_LIMIT &&
            ctr_pmu_alias(machine, device->pmu, *name, &alias) && !strchr(alias.fields, '?'))
            CTR_APPEND(&machine->pool, names) = *name;
    return names;
}

/* A device's own events have no fields to set, and no modes. */
static bool check_plain(const struct ctr_event_spec *spec, struct ctr_error *error)
{
    if (spec->attributes.count)
        return ctr_misuse(error, "%s takes no attributes; only a PMU's own events do", spec->key);
    if (ctr_check_modeless(spec, error))
        return true;
    ctr_error_prepend(error, "cannot count '%.200s': ", spec->key);
    return false;
}

static bool add_traffic(const struct ctr_builder *builder, const struct ctr_device *device,
                        const struct ctr_event_spec *spec, const struct traffic *traffic,
                        struct ctr_set *set)
{
    const struct ctr_entry *sum = ctr_section_entry(device->channel, traffic->event),
                           *bytes = ctr_section_entry(device->channel, traffic->bytes_key);
    struct ctr_event event = {.key = spec->key,
                              .column = spec->column,
                              .is_mode_fixed = true,
                              .is_optional = spec->is_optional};
    struct ctr_encoder encoder = {.catalog = builder->catalog,
                                  .pool = builder->pool,
                                  .pmu = device->pmu,
                                  .event = &event,
                                  .error = builder->error};
    const char *metric = bytes ? traffic->bytes_metric : traffic->count_metric;

    if (!sum)
        return ctr_misuse(builder->error, "%s has no %s: %s", device->name, traffic->event,
                          ctr_section_entry(device->channel, "mem_accesses")
                              ? "it cannot tell reads from writes; use mem_accesses"
                              : "use mem_reads and mem_writes");
    if (!check_plain(spec, builder->error) || !ctr_encode_sum(&encoder, sum->value))
        return false;
    event.mode = CTR_BOTH_MODES; /* a device's PMU refuses to leave out a mode */
    ctr_build_add(builder, set, &event);
    return ctr_set_find_metric(set, metric) >= 0 ||
           ctr_build_derived(builder, set, metric,
                             ctr_pool_printf(builder->pool, "%s * %s / seconds", traffic->event,
                                             bytes ? bytes->value : "1"),
                             true);
}

static bool add_own_event(const struct ctr_builder *builder, const struct ctr_device *device,
                          const struct ctr_event_spec *spec, struct ctr_set *set)
{
    ctr_names names = ctr_device_own_events(builder->pool, device);
    struct ctr_nearest nearest = {.typed = spec->key};

    CTR_EACH (name, names) {
        ctr_nearest_consider(&nearest, *name);
        if (strcasecmp(*name, spec->key) != 0)
            continue;
        if (!check_plain(spec, builder->error))
            return false;
        if (device->kind == CTR_NUMA_NODE)
            ctr_set_add_event(builder->pool, set,
                              &(struct ctr_event){.key = spec->key,
                                                  .column = spec->column,
                                                  .mode = CTR_BOTH_MODES,
                                                  .source = CTR_FROM_PROC});
        else if (ctr_set_find_metric(set, *name) < 0)
            CTR_APPEND(builder->pool, set->metrics) =
                (struct ctr_metric){.name = *name, .combine = CTR_HIGHEST};
        return true;
    }
    ctr_error_set(builder->error, EINVAL, true, "unknown event '%.200s'", spec->key);
    ctr_nearest_append(&nearest, builder->error);
    return false;
}

static bool add_pmu_event(const struct ctr_builder *builder, const struct ctr_device *device,
                          const struct ctr_event_spec *spec, struct ctr_set *set)
{
    struct ctr_event event;

    if (!ctr_resolve(builder->catalog, builder->pool, device->pmu, spec, &event, builder->error))
        return false;
    ctr_build_add(builder, set, &event);
    return true;
}

/* The catalog suggests only the PMU's names. */
static void suggest_traffic(const struct ctr_builder *builder, const struct ctr_device *device,
                            const char *typed)
{
    ctr_names names = ctr_device_own_events(builder->pool, device);
    struct ctr_nearest nearest = {.typed = typed};

    CTR_EACH (name, names)
        ctr_nearest_consider(&nearest, *name);
    if (!nearest.count)
        return;
    ctr_error_set(builder->error, CTR_UNKNOWN_NAME, true, "unknown event '%.200s'", typed);
    ctr_nearest_append(&nearest, builder->error);
}

bool ctr_device_add_event(const struct ctr_builder *builder, const struct ctr_device *device,
                          const struct ctr_event_spec *spec, struct ctr_set *set)
{
    for (size_t i = 0; device->kind == CTR_DRAM && i < CTR_LENGTH(traffics); i++)
        if (strcasecmp(spec->key, traffics[i].event) == 0)
            return add_traffic(builder, device, spec, &traffics[i], set);
    if ((device->pmu ? add_pmu_event : add_own_event)(builder, device, spec, set))
        return true;
    if (device->kind == CTR_DRAM && builder->error->code == CTR_UNKNOWN_NAME)
        suggest_traffic(builder, device, spec->key);
    ctr_error_append(builder->error, "; see busstat -e %s", device->name);
    return false;
}
