#include "cli/facts.h"

#include "base/parse.h"
#include "cli/launch.h"
#include "machine/build_id.h"
#include "machine/identity.h"
#include "machine/pids.h"
#include "report/json_text.h"

#include <limits.h>
#include <stdlib.h>

static void set_text(json_t *object, const char *key, const char *text)
{
    if (text && *text)
        json_object_set_new(object, key, ctr_json_string(text));
}

static void set_cpus(json_t *object, const char *key, const ctr_cpus *cpus)
{
    struct ctr_buffer list = {0};

    ctr_cpus_format(cpus, &list);
    set_text(object, key, ctr_buffer_text(&list));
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

static json_t *facts_of_machine(struct ctr_machine *machine)
{
    const struct ctr_identity *identity = ctr_identity(machine);
    const ctr_cpus online = ctr_online_cpus(machine);
    const ctr_pmus *cores = ctr_core_pmus(machine);
    json_t *facts = json_object(), *pmus = json_array();
    uint64_t kibibytes;

    set_text(facts, "host", ctr_machine_read(machine, "/proc/sys/kernel/hostname"));
    set_text(facts, "cpu", identity->brand);
    set_text(facts, "cpu_id", identity->key_with_stepping);
    set_cpus(facts, "cpus_online", &online);
    set_text(facts, "nodes", ctr_machine_read(machine, "/sys/devices/system/node/online"));
    if (ctr_field_count(ctr_machine_read(machine, "/proc/meminfo"), "MemTotal", &kibibytes))
        json_object_set_new(facts, "memory_bytes", json_integer((json_int_t)kibibytes * 1024));
    json_object_set_new(facts, "load", load_averages(machine));
    set_text(facts, "kernel", ctr_machine_read(machine, "/proc/sys/kernel/osrelease"));
    set_text(facts, "distribution", distribution(machine));
    json_object_set_new(facts, "hypervisor", ctr_json_string(identity->hypervisor));
    CTR_EACH (core, *cores)
        json_array_append_new(pmus, ctr_json_string((*core)->name));
    json_object_set_new(facts, "core_pmus", pmus);
    set_text(facts, "sysroot", machine->root);
    return facts;
}

const char *ctr_process_args(struct ctr_machine *machine, pid_t pid)
{
    if (!ctr_machine_read(machine, "/proc/%d/cmdline", pid) || !machine->text.length)
        return NULL;
    for (size_t i = 0; i + 1 < machine->text.length; i++)
        if (!machine->text.data[i])
            machine->text.data[i] = ' ';
    return machine->text.data;
}

static json_t *facts_of_program(struct ctr_session *session)
{
    char **command = session->options.command, resolved[PATH_MAX];
    const char *path = command ? ctr_find_program(&session->pool, command[0])
                               : ctr_pool_printf(&session->pool, "/proc/%d/exe",
                                                 ctr_proc_id(session->options.pid));
    json_t *facts = json_object();

    if (command) {
        json_object_set_new(facts, "argv",
                            ctr_json_strings((const char *const *)command,
                                             (size_t)(session->argv + session->argc - command)));
    } else {
        json_object_set_new(facts, "pid", json_integer(session->options.pid));
        set_text(facts, "args", ctr_process_args(session->machine, session->options.pid));
    }
    if (path && realpath(path, resolved)) {
        set_text(facts, "executable", resolved);
        set_text(facts, "build_id", ctr_build_id(&session->pool, path));
    }
    return facts;
}

json_t *ctr_facts_of_run(struct ctr_session *session)
{
    json_t *facts =
        json_pack("{ss so so}", "version", CTR_RELEASE, "argv",
                  ctr_json_strings((const char *const *)session->argv, (size_t)session->argc),
                  "machine", facts_of_machine(session->machine));

    if (session->options.command || session->options.pid)
        json_object_set_new(facts, "program", facts_of_program(session));
    return facts;
}
