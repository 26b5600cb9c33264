#include "report/metadata.h"

#include "base/parse.h"
#include "machine/identity.h"
#include "machine/pmu.h"
#include "machine/topology.h"
#include "report/json_text.h"

void ctr_metadata_set(json_t *object, const char *key, const char *text)
{
    if (text && *text)
        json_object_set_new(object, key, ctr_json_string(text));
}

static void set_cpus(json_t *object, const char *key, const ctr_cpus *cpus)
{
    struct ctr_buffer list = {0};

    ctr_cpus_format(cpus, &list);
    ctr_metadata_set(object, key, ctr_buffer_text(&list));
    ctr_buffer_free(&list);
}

static const char *distribution(struct ctr_machine *machine)
{
    const char *name = ctr_field(ctr_machine_read(machine, "/etc/os-release"), "PRETTY_NAME");

    if (!name)
        return NULL;
    name += *name == '"';
    return ctr_pool_copy_n(&machine->pool, name, strcspn(name, "\"\n"));
}

static json_t *load_averages(struct ctr_machine *machine)
{
    char *rest = ctr_machine_read(machine, "/proc/loadavg");
    json_t *averages = json_array();
    double load;

    while (rest && json_array_size(averages) < 3 && ctr_parse_real(strsep(&rest, " "), &load))
        json_array_append_new(averages, json_real(load));
    return averages;
}

static json_t *metadata_of_machine(struct ctr_machine *machine)
{
    const struct ctr_identity *identity = ctr_identity(machine);
    const ctr_cpus online = ctr_online_cpus(machine);
    const ctr_pmus *cores = ctr_core_pmus(machine);
    json_t *metadata = json_object(), *pmus = json_array();
    uint64_t kibibytes;

    ctr_metadata_set(metadata, "host", ctr_machine_read(machine, "/proc/sys/kernel/hostname"));
    ctr_metadata_set(metadata, "cpu", identity->brand);
    ctr_metadata_set(metadata, "cpu_id", identity->key_with_stepping);
    set_cpus(metadata, "cpus_online", &online);
    ctr_metadata_set(metadata, "nodes",
                     ctr_machine_read(machine, "/sys/devices/system/node/online"));
    if (ctr_field_count(ctr_machine_read(machine, "/proc/meminfo"), "MemTotal", &kibibytes))
        json_object_set_new(metadata, "memory_bytes", json_integer((json_int_t)kibibytes * 1024));
    json_object_set_new(metadata, "load", load_averages(machine));
    ctr_metadata_set(metadata, "kernel", ctr_machine_read(machine, "/proc/sys/kernel/osrelease"));
    ctr_metadata_set(metadata, "distribution", distribution(machine));
    json_object_set_new(metadata, "hypervisor", ctr_json_string(identity->hypervisor));
    CTR_EACH (core, *cores)
        json_array_append_new(pmus, ctr_json_string((*core)->name));
    json_object_set_new(metadata, "core_pmus", pmus);
    ctr_metadata_set(metadata, "sysroot", machine->root);
    return metadata;
}

json_t *ctr_metadata_new(struct ctr_machine *machine, const char *const *words, size_t count)
{
    return json_pack("{ss so so}", "version", CTR_RELEASE, "argv", ctr_json_strings(words, count),
                     "machine", metadata_of_machine(machine));
}
