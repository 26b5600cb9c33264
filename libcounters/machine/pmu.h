/* The kernel's PMUs, as sysfs describes them. */
#pragma once

#include "machine/machine.h"

enum ctr_pmu_role {
    CTR_PMU_CORE,   /* counts tasks and CPUs; a hybrid CPU has one for each kind of core */
    CTR_PMU_UNCORE, /* counts something shared, through the CPUs in its cpumask */
    CTR_PMU_KERNEL, /* software, tracepoints, msr and the like */
};

/* What some PMUs' drivers do that sysfs does not tell. */
enum ctr_quirk {
    /* It is an uncore PMU even with no cpumask, and moves each counter to a CPU that it chooses. */
    CTR_PICKS_ITS_CPU = 1,
    /* Each open resets all its counters, whoever owns them, and it refuses groups. */
    CTR_OPEN_RESETS = 2,
};

enum {
    CTR_CONFIG_WORDS = 3,
    CTR_KIND_LIMIT = 8
};

struct ctr_pmu {
    const char *name;
    uint32_t type;
    enum ctr_pmu_role role;
    ctr_cpus cpus;   /* empty: any */
    unsigned quirks; /* of enum ctr_quirk */
};

typedef CTR_LIST(const struct ctr_pmu *) ctr_pmus;

/* Stands in where sysfs shows no core PMU, so that the kernel still gets asked. */
extern const struct ctr_pmu ctr_absent_core;

/* An event that sysfs names. */
struct ctr_alias {
    const char *name;
    const char *fields;
    double scale;     /* 1 unless given */
    const char *unit; /* or NULL */
};

static inline bool ctr_pmu_has_cpu(const struct ctr_pmu *pmu, int cpu)
{
    return !pmu->cpus.count || ctr_cpus_have(&pmu->cpus, cpu);
}

/* NULL if there is none. Letter case is ignored. */
const struct ctr_pmu *ctr_pmu_named(struct ctr_machine *machine, const char *name);
const ctr_pmus *ctr_all_pmus(struct ctr_machine *machine);
const ctr_pmus *ctr_core_pmus(struct ctr_machine *machine);
const struct ctr_pmu *ctr_core_pmu_of(struct ctr_machine *machine, int cpu);
/* Whether an uncore PMU still has an online CPU on this one's socket. It reads sysfs afresh. */
bool ctr_pmu_serves(struct ctr_machine *machine, const struct ctr_pmu *pmu, int cpu);
/* Keeps other users of this library off the PMU, until the machine is freed. */
bool ctr_pmu_claim(struct ctr_machine *machine, const struct ctr_pmu *pmu, struct ctr_error *error);
/* Whether name is family, or family and an instance number. */
bool ctr_is_instance_of(const char *name, const char *family);
/* How much of a name comes before its instance number. */
size_t ctr_family_length(const char *name);
bool ctr_is_same_family(const char *a, const char *b);

ctr_names ctr_pmu_alias_names(struct ctr_machine *machine, const struct ctr_pmu *pmu);
bool ctr_pmu_alias(struct ctr_machine *machine, const struct ctr_pmu *pmu, const char *name,
                   struct ctr_alias *alias);

ctr_names ctr_pmu_field_names(struct ctr_machine *machine, const struct ctr_pmu *pmu);
/* Puts a value into the bits that the PMU's format gives the field, in place of what is there. */
bool ctr_pmu_place(struct ctr_machine *machine, const struct ctr_pmu *pmu, const char *field,
                   uint64_t value, uint64_t config[CTR_CONFIG_WORDS], struct ctr_error *error);
