#include "machine/pmu.h"

#include "base/parse.h"
#include "machine/topology.h"

#include <inttypes.h>
#include <linux/perf_event.h>
#include <strings.h>
#include <sys/file.h>
#include <unistd.h>

#define PMU_DIRECTORY "/sys/bus/event_source/devices"

const struct ctr_pmu ctr_absent_core = {.name = "cpu", .type = PERF_TYPE_RAW, .role = CTR_PMU_CORE};

static const struct {
    const char *prefix;
    unsigned quirks;
} drivers[] = {
    {"arm_dmc620_", CTR_PICKS_ITS_CPU}, /* drivers/perf/arm_dmc620_pmu.c */
    {"ali_drw_", CTR_OPEN_RESETS},      /* drivers/perf/alibaba_uncore_drw_pmu.c */
};

struct known_pmu {
    struct ctr_pmu pmu; /* first, so that a pointer to it can be cast to this */
    bool aliases_listed, is_claimed;
    ctr_names aliases;
};

struct ctr_pmu_cache {
    ctr_names names;
    struct known_pmu **loaded; /* beside names */
    bool cores_listed;
    ctr_pmus all, cores;
};

static struct ctr_pmu_cache *cache_of(struct ctr_machine *machine)
{
    if (!machine->pmus) {
        struct ctr_pmu_cache *cache = CTR_NEW(&machine->pool, struct ctr_pmu_cache, 1);

        cache->names = ctr_machine_list(machine, PMU_DIRECTORY);
        CTR_RESERVE(&machine->pool, cache->loaded, cache->names.count);
        machine->pmus = cache;
    }
    return machine->pmus;
}

static bool read_cpus(struct ctr_machine *machine, struct ctr_pmu *pmu, const char *file)
{
    return ctr_machine_cpus(machine, &machine->pool, &pmu->cpus, PMU_DIRECTORY "/%s/%s", pmu->name,
                            file);
}

static const struct ctr_pmu *load(struct ctr_machine *machine, size_t index)
{
    struct ctr_pmu_cache *cache = machine->pmus;

    if (!cache->loaded[index]) {
        struct known_pmu *known = CTR_NEW(&machine->pool, struct known_pmu, 1);
        struct ctr_pmu *pmu = &known->pmu;

        pmu->name = cache->names.items[index];
        pmu->type = (uint32_t)ctr_machine_number(machine, -1, PMU_DIRECTORY "/%s/type", pmu->name);
        if (strcmp(pmu->name, "cpu") == 0 || read_cpus(machine, pmu, "cpus"))
            pmu->role = CTR_PMU_CORE;
        else
            pmu->role = read_cpus(machine, pmu, "cpumask") ? CTR_PMU_UNCORE : CTR_PMU_KERNEL;
        for (size_t i = 0; i < CTR_LENGTH(drivers); i++)
            if (ctr_after(pmu->name, drivers[i].prefix))
                pmu->quirks = drivers[i].quirks;
        if (pmu->role == CTR_PMU_KERNEL && pmu->quirks & CTR_PICKS_ITS_CPU) {
            pmu->role = CTR_PMU_UNCORE;
            pmu->cpus = ctr_online_cpus(machine);
            pmu->cpus.count = pmu->cpus.count > 0; /* any one will do */
        }
        cache->loaded[index] = known;
    }
    return &cache->loaded[index]->pmu;
}

bool ctr_pmu_serves(struct ctr_machine *machine, const struct ctr_pmu *pmu, int cpu)
{
    const char *mask = ctr_machine_read(machine, PMU_DIRECTORY "/%s/cpumask", pmu->name);
    struct ctr_pool pool = {0};
    ctr_cpus owners = {0};
    bool serves = !mask || (ctr_cpus_parse(&pool, mask, &owners) && ctr_cpus_have(&owners, cpu));

    if (!serves && ctr_machine_number(machine, 1, "/sys/devices/system/cpu/cpu%d/online", cpu))
        CTR_EACH (owner, owners)
            serves |= ctr_socket_of(machine, *owner) == ctr_socket_of(machine, cpu);
    ctr_pool_free(&pool);
    return serves;
}

const struct ctr_pmu *ctr_pmu_named(struct ctr_machine *machine, const char *name)
{
    struct ctr_pmu_cache *cache = cache_of(machine);

    for (size_t i = 0; i < cache->names.count; i++)
        if (strcasecmp(cache->names.items[i], name) == 0)
            return load(machine, i);
    return NULL;
}

const ctr_pmus *ctr_all_pmus(struct ctr_machine *machine)
{
    struct ctr_pmu_cache *cache = cache_of(machine);

    for (size_t i = cache->all.count; i < cache->names.count; i++)
        CTR_APPEND(&machine->pool, cache->all) = load(machine, i);
    return &cache->all;
}

const ctr_pmus *ctr_core_pmus(struct ctr_machine *machine)
{
    struct ctr_pmu_cache *cache = cache_of(machine);

    if (cache->cores_listed)
        return &cache->cores;
    cache->cores_listed = true;

    /* A server has hundreds of PMUs: do not read them all to find the usual one. */
    const struct ctr_pmu *usual = ctr_pmu_named(machine, "cpu");
    if (usual) {
        CTR_APPEND(&machine->pool, cache->cores) = usual;
        return &cache->cores;
    }
    const ctr_pmus *all = ctr_all_pmus(machine);
    CTR_EACH (pmu, *all)
        if ((*pmu)->role == CTR_PMU_CORE && (*pmu)->cpus.count &&
            cache->cores.count < CTR_KIND_LIMIT)
            CTR_APPEND(&machine->pool, cache->cores) = *pmu;
    return &cache->cores;
}

const struct ctr_pmu *ctr_core_pmu_of(struct ctr_machine *machine, int cpu)
{
    const ctr_pmus *cores = ctr_core_pmus(machine);

    CTR_EACH (pmu, *cores)
        if (ctr_pmu_has_cpu(*pmu, cpu))
            return *pmu;
    return NULL;
}

/* The kernel does not say who else has counters on a PMU, so this is a lock on its directory. */
bool ctr_pmu_claim(struct ctr_machine *machine, const struct ctr_pmu *pmu, struct ctr_error *error)
{
    struct known_pmu *known = (struct known_pmu *)pmu;

    if (known->is_claimed)
        return true;

    int fd = ctr_machine_open(machine, PMU_DIRECTORY "/%s", pmu->name);
    if (fd < 0)
        return ctr_fail(error, errno, "cannot lock the PMU %s: %s", pmu->name, strerror(errno));
    if (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        close(fd);
        return ctr_fail(error, EBUSY,
                        "another run is using the PMU %s, whose driver would reset that run's "
                        "counters; end it first (lslocks shows which)",
                        pmu->name);
    }
    ctr_machine_hold(machine, fd);
    known->is_claimed = true;
    return true;
}

bool ctr_is_instance_of(const char *name, const char *family)
{
    const char *suffix = ctr_after(name, family);

    if (!suffix || !*family)
        return false;
    /* A family that ends in a digit needs the underscore, or dram1 would take in dram10. */
    if (*suffix == '_')
        return suffix[1] && !suffix[1 + strspn(suffix + 1, strlen(suffix) > 3 ? "0123456789abcdef"
                                                                              : "0123456789")];
    return !*suffix || (!strchr("0123456789", suffix[-1]) && !suffix[strspn(suffix, "0123456789")]);
}

size_t ctr_family_length(const char *name)
{
    size_t length = strlen(name);

    while (length > 1 && strchr("0123456789_", name[length - 1]))
        length--;
    return length;
}

bool ctr_is_same_family(const char *a, const char *b)
{
    return ctr_family_length(a) == ctr_family_length(b) && strncmp(a, b, ctr_family_length(a)) == 0;
}

ctr_names ctr_pmu_alias_names(struct ctr_machine *machine, const struct ctr_pmu *pmu)
{
    struct known_pmu *known = (struct known_pmu *)pmu;

    if (pmu == &ctr_absent_core)
        return (ctr_names){0};
    if (!known->aliases_listed) {
        ctr_names files = ctr_machine_list(machine, PMU_DIRECTORY "/%s/events", pmu->name);

        /* Files with a dot, such as NAME.scale, describe another. */
        CTR_EACH (file, files)
            if (!strchr(*file, '.'))
                CTR_APPEND(&machine->pool, known->aliases) = *file;
        known->aliases_listed = true;
    }
    return known->aliases;
}

static const char *alias_file(struct ctr_machine *machine, const struct ctr_pmu *pmu,
                              const char *alias, const char *suffix)
{
    const char *text =
        ctr_machine_read(machine, PMU_DIRECTORY "/%s/events/%s%s", pmu->name, alias, suffix);

    return text && *text ? ctr_pool_copy(&machine->pool, text) : NULL;
}

bool ctr_pmu_alias(struct ctr_machine *machine, const struct ctr_pmu *pmu, const char *name,
                   struct ctr_alias *alias)
{
    ctr_names names = ctr_pmu_alias_names(machine, pmu);

    CTR_EACH (known, names) {
        if (strcasecmp(*known, name) != 0)
            continue;
        const char *scale = alias_file(machine, pmu, *known, ".scale");

        *alias = (struct ctr_alias){*known, alias_file(machine, pmu, *known, ""), 1,
                                    alias_file(machine, pmu, *known, ".unit")};
        return alias->fields && (!scale || ctr_parse_real(scale, &alias->scale));
    }
    return false;
}

ctr_names ctr_pmu_field_names(struct ctr_machine *machine, const struct ctr_pmu *pmu)
{
    return ctr_machine_list(machine, PMU_DIRECTORY "/%s/format", pmu->name);
}

/* The index of "config", "config1" or "config2" at the text's start, and where it ends. */
static int config_word(const char *text, const char **end)
{
    const char *digit = ctr_after(text, "config");

    if (!digit)
        return -1;
    bool numbered = *digit > '0' && *digit < '0' + CTR_CONFIG_WORDS;
    *end = digit + numbered;
    return numbered ? *digit - '0' : 0;
}

static bool no_such_field(struct ctr_machine *machine, const struct ctr_pmu *pmu, const char *field,
                          struct ctr_error *error)
{
    ctr_names fields = ctr_pmu_field_names(machine, pmu);

    ctr_error_set(error, EINVAL, true,
                  "the %s PMU has no field or event '%s'; its fields are: config", pmu->name,
                  field);
    CTR_EACH (known, fields)
        ctr_error_append(error, ", %s", *known);
    return false;
}

bool ctr_pmu_place(struct ctr_machine *machine, const struct ctr_pmu *pmu, const char *field,
                   uint64_t value, uint64_t config[CTR_CONFIG_WORDS], struct ctr_error *error)
{
    const char *rest = "";
    int word = config_word(field, &rest);

    if (word >= 0 && !*rest) {
        config[word] = value;
        return true;
    }
    const char *format =
        strchr(field, '/')
            ? NULL
            : ctr_machine_read(machine, PMU_DIRECTORY "/%s/format/%s", pmu->name, field);
    if (!format)
        return no_such_field(machine, pmu, field, error);

    /* Bit ranges are written like CPU lists, and take the value's bits from the lowest up. */
    ctr_cpus bits;
    word = config_word(format, &rest);
    if (word < 0 || *rest != ':' || !ctr_cpus_parse(&machine->pool, rest + 1, &bits) ||
        !bits.count || bits.items[bits.count - 1] > 63)
        return ctr_fail(
            error, ENOTSUP,
            "field '%s' of the %s PMU has the format '%s', which is not supported; leave it out",
            field, pmu->name, format);
    if (bits.count < 64 && value >> bits.count)
        return ctr_misuse(error,
                          "%s=%#" PRIx64 " does not fit the %s PMU; the largest is %#" PRIx64,
                          field, value, pmu->name, (UINT64_C(1) << bits.count) - 1);
    CTR_EACH (bit, bits) {
        config[word] = (config[word] & ~(UINT64_C(1) << *bit)) | (value & 1) << *bit;
        value >>= 1;
    }
    return true;
}
