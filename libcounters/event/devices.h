/* Devices that count: memory channels, other uncore PMUs, NUMA nodes and sensor chips. */
#pragma once

#include "event/build.h"
#include "machine/sensors.h"

enum ctr_device_kind {
    CTR_DRAM,
    CTR_UNCORE,
    CTR_NUMA_NODE,
    CTR_SENSOR_CHIP,
    CTR_DEVICE_KINDS
};

struct ctr_device {
    const char *name;
    enum ctr_device_kind kind;
    const struct ctr_pmu *pmu;
    ctr_cpus cpus; /* it is opened once on each, and no more: that would count it twice */
    const struct ctr_section *channel; /* a dram device's entry in the tables */
    int socket;                        /* -1 if it is in none, or in several */
    int node;
    ctr_sensors sensors;
};

typedef CTR_LIST(struct ctr_device) ctr_devices;

extern const char ctr_no_dram_reason[];

/* In order of kind. Sensors cost a library's start, so they are found only on request. */
bool ctr_devices_find(struct ctr_catalog *catalog, bool with_sensors, ctr_devices *devices,
                      struct ctr_error *error);
