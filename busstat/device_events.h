/* What each kind of device can count. */
#pragma once

#include "event/devices.h"

/* The events that the device has of its own, beyond its PMU's. */
ctr_names ctr_device_own_events(struct ctr_pool *pool, const struct ctr_device *device);
/* What it reports when no event is named. */
ctr_names ctr_device_default_events(struct ctr_machine *machine, const struct ctr_device *device);
/* Adds an event to a set for this device alone, with the figures that follow from it. */
bool ctr_device_add_event(const struct ctr_builder *builder, const struct ctr_device *device,
                          const struct ctr_event_spec *spec, struct ctr_set *set);
/* The line of a node's numastat file that an event of that node reads. */
const char *ctr_node_field(const char *event);
