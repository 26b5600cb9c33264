/* busstat -l, -e and --list */
#include "busstat/bus.h"

#include "cli/listing.h"
#include "count/names.h"
#include "report/json_text.h"

static const char *const kind_names[CTR_DEVICE_KINDS] = {"memory channel", "uncore PMU",
                                                         "NUMA node", "sensor chip"};

static bool names_of(struct ctr_session *session, const struct ctr_device *device,
                     ctr_known_names *names)
{
    ctr_names own = ctr_device_own_events(&session->pool, device);
    ctr_known_names of_pmu = {0};

    *names = (ctr_known_names){0};
    CTR_EACH (name, own)
        CTR_APPEND(&session->pool, *names) =
            (struct ctr_known_name){*name, "table", kind_names[device->kind]};
    if (device->pmu && !ctr_collect_names(&session->builder, device->pmu, &of_pmu))
        return false;
    CTR_EACH (known, of_pmu)
        CTR_APPEND(&session->pool, *names) = *known;
    return true;
}

static void list_records(struct ctr_listing *listing, const struct ctr_device *device,
                         const ctr_known_names *names)
{
    CTR_EACH (known, *names)
        if (ctr_listing_wants(listing, known->name, device->name))
            ctr_listing_add(listing,
                            json_pack("{ss so so ss so}", "type", "event", "device",
                                      ctr_json_string(device->name), "name",
                                      ctr_json_string(known->name), "origin", known->origin,
                                      "description", ctr_json_string(known->description)),
                            "device name description");
}

/* perf chooses the counter, so any picN takes any event. A memory channel lists pic0 and pic1. */
static bool list_events(struct ctr_listing *listing, const struct ctr_device *device)
{
    struct ctr_buffer *text = &listing->output.text;
    ctr_known_names names;

    if (!names_of(listing->session, device, &names))
        return false;
    if (listing->is_json)
        list_records(listing, device, &names);
    for (int counter = 0; !listing->is_json && counter < (device->kind == CTR_DRAM ? 2 : 1);
         counter++) {
        ctr_buffer_printf(text, "pic%d\n", counter);
        CTR_EACH (known, names) {
            ctr_buffer_add_printable(text, known->name);
            ctr_buffer_add(text, "\n");
        }
        ctr_buffer_add(text, "\n");
    }
    if (!names.count)
        ctr_say("no name is known for an event of %s; give a raw number, or the vendor's names "
                "with --event-dir",
                device->name);
    return true;
}

static void list_devices(struct ctr_listing *listing, const ctr_devices *devices)
{
    struct ctr_buffer *text = &listing->output.text;

    if (!devices->count)
        ctr_say("this machine has no uncore PMU, NUMA node or sensor");
    else if (!listing->is_json)
        ctr_buffer_add(text, "Busstat Device(s):\n");
    CTR_EACH (device, *devices) {
        if (listing->is_json) {
            ctr_listing_add(
                listing,
                json_pack("{ss so ss so so}", "type", "device", "device",
                          ctr_json_string(device->name), "kind", kind_names[device->kind], "pmu",
                          ctr_json_string(device->pmu ? device->pmu->name : NULL), "socket",
                          device->socket < 0 ? json_null() : json_integer(device->socket)),
                "");
            continue;
        }
        ctr_buffer_add_printable(text, device->name);
        ctr_buffer_add(text, device + 1 < devices->items + devices->count ? " " : "\n");
    }
}

bool ctr_list_bus(struct ctr_session *session, const char *name)
{
    const ctr_bus_orders orders = {&(struct ctr_bus_order){name, NULL}, 1};
    struct ctr_listing listing;
    ctr_devices devices;
    size_t first = 0;

    if (!ctr_bus_devices(session, name ? &orders : NULL, &devices) ||
        !ctr_listing_open(&listing, session))
        return false;
    while (name && !ctr_bus_names(&devices, name, &devices.items[first]))
        first++;
    if (!name)
        list_devices(&listing, &devices);

    bool is_well = !name || list_events(&listing, &devices.items[first]);
    return ctr_listing_close(&listing) && is_well;
}

bool ctr_list_bus_events(struct ctr_session *session)
{
    struct ctr_listing listing;
    ctr_known_names names;
    ctr_devices devices;
    bool is_well = true;

    if (!ctr_bus_devices(session, NULL, &devices) || !ctr_listing_open(&listing, session))
        return false;
    CTR_EACH (device, devices) {
        /* The first of a family stands for the rest. */
        if (device > devices.items && device->kind != CTR_SENSOR_CHIP &&
            ctr_is_same_family(device->name, device[-1].name))
            continue;
        is_well = is_well && names_of(session, device, &names);
        if (is_well)
            list_records(&listing, device, &names);
    }
    return ctr_listing_close(&listing) && is_well;
}
