/* busstat: counts on devices. */
#pragma once

#include "busstat/device_events.h"
#include "cli/session.h"

/* One -w or -r. */
struct ctr_bus_order {
    const char *device;
    const char *spec; /* NULL for the device's default events */
};

typedef CTR_LIST(struct ctr_bus_order) ctr_bus_orders;

/* With no orders, the most useful overview that the machine allows. */
bool ctr_measure_bus(struct ctr_session *session, const ctr_bus_orders *orders);
/* With NULL, -l; with a device, -e. */
bool ctr_list_bus(struct ctr_session *session, const char *device);
/* --list: every device's events. */
bool ctr_list_bus_events(struct ctr_session *session);

/* Finds the devices, and fails if an order names none. orders may be NULL. */
bool ctr_bus_devices(struct ctr_session *session, const ctr_bus_orders *orders,
                     ctr_devices *devices);
/* An exact name wins over a family: uncore_imc does not also name uncore_imc_free_running_0. */
bool ctr_bus_names(const ctr_devices *devices, const char *name, const struct ctr_device *device);
/* The sets that a device takes turns with, from all the orders that name it. Empty if none does. */
bool ctr_bus_program(struct ctr_session *session, const ctr_devices *devices,
                     const ctr_bus_orders *orders, const struct ctr_device *device, ctr_sets *sets);
/* A set for one memory channel or power PMU, with the columns that all of them share. */
struct ctr_set *ctr_bus_overview(struct ctr_session *session, const ctr_devices *devices,
                                 const struct ctr_device *device);
