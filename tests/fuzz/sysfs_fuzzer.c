/* The small files of /sys and /proc. The input holds their texts, between NULs. */
#include "count/usage.h"
#include "event/devices.h"
#include "input.h"
#include "machine/identity.h"

#include <sys/stat.h>

static const char *const paths[] = {
    "machine/proc/cpuinfo",
    "machine/proc/1/stat",
    "machine/sys/devices/system/cpu/online",
    "machine/sys/devices/system/cpu/cpu0/topology/thread_siblings_list",
    "machine/sys/devices/system/node/node0/cpulist",
    "machine/sys/bus/event_source/devices/cpu_core/cpus",
    "machine/sys/bus/event_source/devices/cpu_core/format/umask",
    "machine/sys/bus/event_source/devices/cpu_core/events/fuzzed",
    "machine/sys/bus/event_source/devices/cpu_core/events/fuzzed.scale",
    "machine/sys/bus/event_source/devices/cpu_core/events/fuzzed.unit",
};

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct ctr_catalog catalog = fuzz_catalog();
    const struct ctr_builder builder = {&catalog, &catalog.machine->pool, &(struct ctr_error){0}};

    mkdir("machine/proc/1", 0700);
    for (size_t i = 0; i < CTR_LENGTH(paths); i++) {
        size_t length = strnlen((const char *)bytes, size), used = length + (length < size);

        fuzz_write(paths[i], bytes, length);
        bytes += used;
        size -= used;
    }
    ctr_identity(catalog.machine);
    if (ctr_online_cpus(catalog.machine).count < 64) /* each costs four files */
        ctr_topology(catalog.machine);
    ctr_usage_of_tree(catalog.machine, 1, &(struct ctr_usage){0});
    ctr_build_spec(&builder, "fuzzed,0x3c,umask1=1");
    ctr_machine_free(catalog.machine);
    return 0;
}
