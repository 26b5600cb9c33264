/* --doctor: what can be counted here, and why not the rest. */
#include "cli/listing.h"

#include "count/trial.h"
#include "event/devices.h"
#include "event/encode.h"
#include "machine/access.h"
#include "machine/identity.h"
#include "machine/tracefs.h"
#include "report/json_text.h"

#include <stdio.h>
#include <sys/resource.h>

enum verdict {
    FACT,
    YES,
    NO,
    SOME
};

CTR_PRINTF(4, 5)
static void finding(struct ctr_listing *listing, const char *check, enum verdict verdict,
                    const char *format, ...)
{
    static const char *const words[] = {"-", "yes", "no", "some"};
    char detail[1400];
    va_list values;

    va_start(values, format);
    vsnprintf(detail, sizeof detail, format, values);
    va_end(values);
    ctr_listing_add(listing,
                    json_pack("{ss ss ss so}", "type", "check", "check", check, "works",
                              words[verdict], "detail", ctr_json_string(detail)),
                    "check works detail");
}

static void check_cpu(struct ctr_listing *listing, const struct ctr_tables *tables)
{
    struct ctr_machine *machine = listing->session->machine;
    const struct ctr_identity *identity = ctr_identity(machine);
    const struct ctr_topology *topology = ctr_topology(machine);
    const char *pfm_table = ctr_pfm_core_table(machine);
    int cores = 0;
    ctr_names sockets = {0};

    CTR_EACH (place, topology->places) {
        const char *socket = ctr_pool_printf(&machine->pool, "%d", place->socket);

        cores = place->core >= cores ? place->core + 1 : cores;
        if (!ctr_names_have(&sockets, socket))
            CTR_APPEND(&machine->pool, sockets) = socket;
    }
    finding(listing, "cpu", FACT, "%s (%s)%s%s",
            identity->brand ? identity->brand : "no model name", identity->key_with_stepping,
            identity->hypervisor ? ", under the hypervisor " : "",
            identity->hypervisor ? identity->hypervisor : "");
    finding(listing, "topology", FACT, "CPUs online: %zu, cores: %d, sockets: %zu, nodes: %zu",
            topology->online.count, cores, sockets.count,
            topology->nodes.count ? topology->nodes.count : 1);
    finding(listing, "event tables", tables->cpu_name ? YES : NO, "%s",
            tables->cpu_name ? tables->cpu_name
                             : "none knows this CPU; generic, sysfs and raw events work, and "
                               "--event-dir adds the vendor's");
    finding(listing, "libpfm4 names", pfm_table ? YES : NO, "%s",
            pfm_table                      ? pfm_table
            : ctr_machine_is_live(machine) ? "it has no table for this CPU"
                                           : "they need the live machine");
}

static size_t free_counters(struct ctr_machine *machine, const struct ctr_pmu *core)
{
    const struct ctr_event event = {.mode = CTR_USER};
    struct ctr_member members[CTR_GROUP_LIMIT];
    size_t count = 0;

    for (size_t i = 0; i < CTR_LENGTH(members); i++)
        members[i] = (struct ctr_member){
            ctr_generic_encoding(machine, core, PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES),
            &event, 0};
    while (count < CTR_LENGTH(members) && ctr_members_run(members, count + 1, -1))
        count++;
    return count;
}

static void check_pmus(struct ctr_listing *listing)
{
    struct ctr_machine *machine = listing->session->machine;
    const ctr_pmus *cores = ctr_core_pmus(machine);
    bool can_try = ctr_machine_is_live(machine) && !ctr_access_error(machine, CTR_OWN_USER);
    struct ctr_error error;

    if (!cores->count) {
        ctr_explain_no_pmu(machine, &error);
        finding(listing, "hardware events", NO, "%s", error.message);
        return;
    }
    CTR_EACH (core, *cores) {
        size_t counters = can_try ? free_counters(machine, *core) : 0;

        if (!can_try)
            finding(listing, "hardware events", YES, "PMU %s", (*core)->name);
        else
            finding(listing, "hardware events", YES, "PMU %s, with %zu general counter%s free%s",
                    (*core)->name, counters, counters == 1 ? "" : "s",
                    counters ? "" : ": other programs hold them all");
    }
    if (listing->session->catalog.mixed_kinds)
        finding(listing, "kinds of core", NO, "%s", listing->session->catalog.mixed_kinds);
    if (ctr_machine_number(machine, 0, "/proc/sys/kernel/nmi_watchdog"))
        finding(listing, "NMI watchdog", FACT,
                "on: it holds a counter, so full sets are multiplexed; sysctl "
                "kernel.nmi_watchdog=0 frees it");
}

static void check_access(struct ctr_listing *listing)
{
    static const char *const checks[] = {"own programs", "kernel mode", "whole CPUs"};
    struct ctr_machine *machine = listing->session->machine;
    struct ctr_error error;
    struct rlimit limit = {0};
    uint64_t id;

    finding(listing, "perf_event_paranoid", FACT, "%ld",
            ctr_machine_number(machine, 2, "/proc/sys/kernel/perf_event_paranoid"));
    for (enum ctr_scope scope = CTR_OWN_USER; scope <= CTR_CPU_WIDE; scope++) {
        int code = ctr_access_error(machine, scope);

        if (code)
            ctr_explain_refusal(machine, scope, code, &error);
        finding(listing, checks[scope], code ? NO : YES, "%s", code ? error.message : "allowed");
    }
    if (ctr_tracepoint_id(machine, "raw_syscalls:sys_enter", &id, &error))
        finding(listing, "tracepoints", YES, "%zu", ctr_tracepoint_names(machine).count);
    else
        finding(listing, "tracepoints", NO, "%s", error.message);
    getrlimit(RLIMIT_NOFILE, &limit);
    finding(listing, "descriptors", FACT, "up to %lu; each event takes one for each CPU or thread",
            (unsigned long)limit.rlim_max);
}

static bool check_devices(struct ctr_listing *listing)
{
    struct ctr_session *session = listing->session;
    size_t counts[CTR_DEVICE_KINDS] = {0};
    ctr_devices devices;

    if (!ctr_devices_find(&session->catalog, true, &devices, &session->error))
        return false;
    CTR_EACH (device, devices)
        counts[device->kind]++;
    if (counts[CTR_DRAM])
        finding(listing, "memory controllers", YES, "channels: %zu, on %s and its like",
                counts[CTR_DRAM], devices.items[0].pmu->name);
    else
        finding(listing, "memory controllers", NO, "%s", ctr_no_dram_reason);
    finding(listing, "uncore PMUs", counts[CTR_UNCORE] ? YES : NO, "%zu; see busstat -l",
            counts[CTR_UNCORE]);
    finding(listing, "sensors", counts[CTR_SENSOR_CHIP] ? YES : NO, "chips: %zu",
            counts[CTR_SENSOR_CHIP]);
    return true;
}

static bool is_refused(struct ctr_machine *machine)
{
    return ctr_machine_is_live(machine) && ctr_core_pmus(machine)->count &&
           ctr_access_error(machine, CTR_OWN_USER);
}

static void check_preset(struct ctr_listing *listing, const char *name)
{
    struct ctr_session *session = listing->session;
    const char *check = ctr_pool_printf(&session->pool, "preset %s", name);
    struct ctr_probe_options probing = {.opens_nothing = !ctr_machine_is_live(session->machine),
                                        .has_usage = true};
    struct ctr_set *set = ctr_build_preset(&session->builder, name);
    struct ctr_buffer lacking = {0};
    size_t missing = 0, flawed = 0;

    if (!set || !ctr_set_probe(session->machine, &session->pool, set, probing, &session->error)) {
        finding(listing, check, NO, "%s", session->error.message);
        return;
    }
    CTR_EACH (event, set->events) {
        bool is_missing = event->missing ||
                          (ctr_event_is_hardware(event) && !ctr_core_pmus(session->machine)->count);

        missing += is_missing;
        if (is_missing || event->lacks_a_kind)
            ctr_buffer_printf(&lacking, "%s%s%s", flawed++ ? ", " : "lacks ", event->key,
                              is_missing ? "" : " on some cores");
    }
    if (missing < set->events.count && ctr_set_check_useful(set, &session->error))
        finding(listing, check, flawed ? SOME : YES, "%s", ctr_buffer_text(&lacking));
    else if (is_refused(session->machine))
        finding(listing, check, NO, "no permission; see 'own programs'");
    else
        finding(listing, check, NO, "%s", ctr_buffer_text(&lacking));
    ctr_buffer_free(&lacking);
}

bool ctr_doctor(struct ctr_session *session)
{
    const struct ctr_tables *tables = ctr_catalog_tables(&session->catalog, &session->error);
    struct ctr_listing listing;

    if (!tables || !ctr_listing_open(&listing, session))
        return false;
    check_cpu(&listing, tables);
    check_pmus(&listing);
    if (ctr_machine_is_live(session->machine))
        check_access(&listing);

    bool is_whole = check_devices(&listing);
    CTR_EACH (section, tables->sections)
        if (section == ctr_tables_preset(tables, section->argument))
            check_preset(&listing, section->argument);
    return ctr_listing_close(&listing) && is_whole;
}
