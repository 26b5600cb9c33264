#include "machine/identity.h"

#include "base/library.h"
#include "base/parse.h"

#include <inttypes.h>

/* libcpuid identifies Arm CPUs too from 0.7 on, but not by the MIDR that the tables need. */
#if !defined(__x86_64__) && !defined(__i386__)
#undef CTR_SONAME_CPUID
#endif

#ifdef CTR_SONAME_CPUID
#include <libcpuid/libcpuid.h>
#endif

static void set_x86_key(struct ctr_pool *pool, struct ctr_identity *identity, const char *vendor,
                        uint64_t family, uint64_t model, uint64_t stepping)
{
    identity->key = ctr_pool_printf(pool, "%s-%" PRIu64 "-%" PRIX64, vendor, family, model);
    identity->key_with_stepping = ctr_pool_printf(pool, "%s-%" PRIX64, identity->key, stepping);
}

#ifdef CTR_SONAME_CPUID
static enum ctr_core_kinds core_kinds(const struct cpu_raw_data_t *raw)
{
    enum {
        FEATURE_LEAF = 7,
        HYBRID_FLAG = 1 << 15, /* in EDX */
        KIND_LEAF = 0x1a,
        ATOM_KIND = 0x20 /* in the top byte of EAX */
    };
    uint32_t last_leaf = raw->basic_cpuid[0][0];

    if (last_leaf >= FEATURE_LEAF && raw->basic_cpuid[FEATURE_LEAF][3] & HYBRID_FLAG)
        return CTR_HYBRID_CORES;
    return last_leaf >= KIND_LEAF && raw->basic_cpuid[KIND_LEAF][0] >> 24 == ATOM_KIND
               ? CTR_ATOM_CORES
               : CTR_PLAIN_CORES;
}

static bool from_libcpuid(struct ctr_pool *pool, struct ctr_identity *identity)
{
    struct {
        CTR_FUNCTION(cpuid_get_raw_data); /* cpuid_get_all_raw_data would leave us pinned */
        CTR_FUNCTION(cpu_identify);
        CTR_FUNCTION(cpu_exec_cpuid);
    } cpuid;
    const struct ctr_symbol symbols[] = {CTR_SYMBOL(cpuid, cpuid_get_raw_data),
                                         CTR_SYMBOL(cpuid, cpu_identify),
                                         CTR_SYMBOL(cpuid, cpu_exec_cpuid)};
    struct cpu_raw_data_t raw;
    struct cpu_id_t id;
    struct ctr_error ignored;

    if (!ctr_library_load(CTR_SONAME_CPUID, symbols, CTR_LENGTH(symbols), &ignored) ||
        cpuid.cpuid_get_raw_data(&raw) < 0 || cpuid.cpu_identify(&raw, &id) < 0)
        return false;
    set_x86_key(pool, identity, id.vendor_str, (uint64_t)id.ext_family, (uint64_t)id.ext_model,
                (uint64_t)id.stepping);
    identity->brand = ctr_trim(ctr_pool_copy(pool, id.brand_str));
    identity->cores = core_kinds(&raw);
    if (id.flags[CPU_FEATURE_HYPERVISOR]) {
        /* The hypervisor's own signature names those that libcpuid's list lacks. */
        uint32_t registers[4];

        cpuid.cpu_exec_cpuid(0x40000000, registers);
        identity->hypervisor = ctr_pool_copy_n(pool, (const char *)&registers[1], 12);
    }
    return true;
}
#endif

static const char *text_field(struct ctr_pool *pool, const char *lines, const char *key)
{
    const char *value = ctr_field(lines, key);

    return value ? ctr_pool_copy_n(pool, value, strcspn(value, "\r\n")) : NULL;
}

static void from_cpuinfo(struct ctr_machine *machine, struct ctr_identity *identity)
{
    const char *lines = ctr_machine_read(machine, "/proc/cpuinfo");
    const char *vendor = text_field(&machine->pool, lines, "vendor_id");
    const char *flags = text_field(&machine->pool, lines, "flags");
    uint64_t family, model, stepping = 0, implementer, part;

    identity->brand = text_field(&machine->pool, lines, "model name");
    identity->hypervisor = flags && strstr(flags, " hypervisor") ? "unknown" : NULL;
    identity->key = identity->key_with_stepping = "unknown";
    if (vendor && ctr_field_count(lines, "cpu family", &family) &&
        ctr_field_count(lines, "model", &model)) {
        ctr_field_count(lines, "stepping", &stepping);
        set_x86_key(&machine->pool, identity, vendor, family, model, stepping);
    } else if (ctr_field_count(lines, "CPU implementer", &implementer) &&
               ctr_field_count(lines, "CPU part", &part)) {
        identity->key = identity->key_with_stepping = ctr_pool_printf(
            &machine->pool, "0x%016" PRIx64, implementer << 24 | 0xf0000 | part << 4);
    }
}

const struct ctr_identity *ctr_identity(struct ctr_machine *machine)
{
    if (machine->identity)
        return machine->identity;
    machine->identity = CTR_NEW(&machine->pool, struct ctr_identity, 1);
#ifdef CTR_SONAME_CPUID
    if (ctr_machine_is_live(machine) && from_libcpuid(&machine->pool, machine->identity))
        return machine->identity;
#endif
    from_cpuinfo(machine, machine->identity);
    return machine->identity;
}

bool ctr_identity_matches(const struct ctr_identity *identity, const char *expression)
{
    return ctr_matches_whole(expression, identity->key) ||
           ctr_matches_whole(expression, identity->key_with_stepping);
}
