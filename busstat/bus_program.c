/* Which devices an order names, and the sets that follow. */
#include "busstat/bus.h"

#include "base/nearest.h"

#include <strings.h>

/* For each counter, the events that take turns on it. */
typedef CTR_LIST(ctr_event_specs) rotations;

bool ctr_bus_names(const ctr_devices *devices, const char *name, const struct ctr_device *device)
{
    if (!ctr_is_instance_of(device->name, name))
        return false;
    CTR_EACH (other, *devices)
        if (strcasecmp(other->name, name) == 0)
            return other == device;
    return true;
}

static bool check_device(const ctr_devices *devices, const char *name, struct ctr_error *error)
{
    struct ctr_nearest nearest = {.typed = name};

    CTR_EACH (device, *devices) {
        if (ctr_bus_names(devices, name, device))
            return true;
        ctr_nearest_consider(&nearest, device->name);
    }
    if (ctr_is_instance_of(name, "dram") && (!devices->count || devices->items[0].kind != CTR_DRAM))
        return ctr_fail(error, ENODEV, "there is no %s: %s; see busstat -l for what there is", name,
                        ctr_no_dram_reason);
    ctr_error_set(error, ENODEV, false, "there is no device '%.100s'", name);
    ctr_nearest_append(&nearest, error);
    ctr_error_append(error, "; see busstat -l");
    return false;
}

bool ctr_bus_devices(struct ctr_session *session, const ctr_bus_orders *orders,
                     ctr_devices *devices)
{
    for (int with_sensors = !orders; with_sensors <= 1; with_sensors++) {
        bool has_all = true;

        if (!ctr_devices_find(&session->catalog, with_sensors, devices, &session->error))
            return false;
        for (size_t i = 0; orders && has_all && i < orders->count; i++)
            has_all = check_device(devices, orders->items[i].device, &session->error);
        if (has_all)
            return true;
    }
    return false;
}

static bool specs_of(struct ctr_session *session, const struct ctr_bus_order *order,
                     const struct ctr_device *device, ctr_event_specs *specs)
{
    if (order->spec) {
        if (ctr_spec_parse(&session->pool, order->spec, specs, &session->error))
            return true;
        ctr_error_prepend(&session->error, "bad spec '%.100s': ", order->spec);
        return false;
    }
    ctr_names names = ctr_device_default_events(session->machine, device);
    *specs = (ctr_event_specs){0};
    for (size_t i = 0; i < names.count && i < CTR_EVENT_LIMIT; i++)
        CTR_APPEND(&session->pool, *specs) = (struct ctr_event_spec){
            .key = names.items[i], .name = names.items[i], .column = (int)i};
    return names.count ||
           ctr_misuse(
               &session->error,
               "%s has no default events; name some, as in -w %s,pic0=EVENT (see busstat -e %s)",
               device->name, order->device, device->name);
}

/* Orders for the device itself, or with is_own false for its whole family. */
static bool gather(struct ctr_session *session, const ctr_devices *devices,
                   const ctr_bus_orders *orders, const struct ctr_device *device, bool is_own,
                   rotations *counters)
{
    CTR_EACH (order, *orders) {
        ctr_event_specs specs;

        if (!ctr_bus_names(devices, order->device, device) ||
            (strcasecmp(order->device, device->name) == 0) != is_own)
            continue;
        if (!specs_of(session, order, device, &specs))
            return false;
        CTR_EACH (spec, specs) {
            while (!counters->items || (size_t)spec->column >= counters->count)
                CTR_APPEND(&session->pool, *counters) = (ctr_event_specs){0};
            CTR_APPEND(&session->pool, counters->items[spec->column]) = *spec;
        }
    }
    return true;
}

/* How many turns pass before every counter is back at its first event. */
static size_t cycle_length(const rotations *counters)
{
    for (size_t turns = 1; turns <= CTR_SET_LIMIT; turns++) {
        bool are_all_back = true;

        CTR_EACH (counter, *counters)
            are_all_back &= !counter->count || turns % counter->count == 0;
        if (are_all_back)
            return turns;
    }
    return 0;
}

/* Devices whose labels agree share a set in the report, so the label spells out the events. */
static struct ctr_set *build_turn(struct ctr_session *session, const struct ctr_device *device,
                                  const rotations *counters, size_t turn)
{
    size_t family =
        device->kind == CTR_SENSOR_CHIP ? strlen(device->name) : ctr_family_length(device->name);
    struct ctr_set *set =
        ctr_build_empty(&session->builder, ctr_pool_copy_n(&session->pool, device->name, family));
    CTR_EACH (counter, *counters) {
        if (!counter->count)
            continue;
        const struct ctr_event_spec *spec = &counter->items[turn % counter->count];

        if (!ctr_device_add_event(&session->builder, device, spec, set))
            return NULL;
        set->label =
            ctr_pool_printf(&session->pool, "%s,pic%d=%s", set->label, spec->column, spec->key);
        CTR_EACH (attribute, spec->attributes)
            set->label =
                ctr_pool_printf(&session->pool, "%s,%s%d=%#llx", set->label, attribute->field,
                                spec->column, (unsigned long long)attribute->value);
    }
    return set;
}

bool ctr_bus_program(struct ctr_session *session, const ctr_devices *devices,
                     const ctr_bus_orders *orders, const struct ctr_device *device, ctr_sets *sets)
{
    rotations counters = {0}, own = {0};

    *sets = (ctr_sets){0};
    if (!gather(session, devices, orders, device, false, &counters) ||
        !gather(session, devices, orders, device, true, &own))
        return false;
    if (own.count > counters.count)
        CTR_RESERVE(&session->pool, counters.items, counters.count = own.count);
    for (size_t i = 0; i < own.count; i++)
        if (own.items[i].count)
            counters.items[i] = own.items[i];

    size_t turns = cycle_length(&counters);
    if (!turns)
        return ctr_misuse(
            &session->error,
            "%s would need more than %d turns; give each counter the same number of events",
            device->name, CTR_SET_LIMIT);
    for (size_t turn = 0; counters.count && turn < turns; turn++) {
        struct ctr_set *set = build_turn(session, device, &counters, turn);

        if (!set)
            return false;
        CTR_APPEND(&session->pool, *sets) = set;
    }
    return true;
}

/* Adds a device's default events as hidden columns. Unless is_counted, they open nothing. */
static bool add_columns(struct ctr_session *session, const struct ctr_device *device,
                        bool is_counted, struct ctr_set *set)
{
    ctr_names names = ctr_device_default_events(session->machine, device);
    size_t first = set->events.count;

    CTR_EACH (name, names) {
        /* The other power domains are parts of the package, or hold it. */
        if (device->kind != CTR_DRAM && strcmp(*name, "energy-pkg") != 0 &&
            strcmp(*name, "energy-ram") != 0)
            continue;
        if (!ctr_device_add_event(
                &session->builder, device,
                &(struct ctr_event_spec){.key = *name, .name = *name, .column = -1}, set))
            return false;
    }
    for (size_t i = first; i < set->events.count; i++) {
        set->events.items[i].is_hidden = true;
        set->events.items[i].encodings.count *= is_counted;
    }
    return true;
}

struct ctr_set *ctr_bus_overview(struct ctr_session *session, const ctr_devices *devices,
                                 const struct ctr_device *device)
{
    struct ctr_set *set = ctr_build_empty(&session->builder, "memory");
    bool is_dram = device->kind == CTR_DRAM;

    if (!add_columns(session, is_dram ? device : &devices->items[0], is_dram, set))
        return NULL;
    CTR_EACH (metric, set->metrics)
        metric->is_hidden = false;
    CTR_EACH (other, *devices)
        if (strcmp(other->name, "power") == 0 && !add_columns(session, other, other == device, set))
            return NULL;
    return set;
}
