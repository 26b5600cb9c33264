#include "event/pfm.h"

#include "base/library.h"
#include "base/parse.h"

#include <perfmon/pfmlib_perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/single_threaded.h>

#define DISABLED_TABLES "LIBPFM_DISABLED_PMUS"

enum {
    UNUSED_MODIFIER = 1 /* libpfm4's own errors are negative */
};

static struct {
    CTR_FUNCTION(pfm_initialize);
    CTR_FUNCTION(pfm_strerror);
    CTR_FUNCTION(pfm_get_os_event_encoding);
    CTR_FUNCTION(pfm_get_pmu_info);
    CTR_FUNCTION(pfm_get_event_info);
    CTR_FUNCTION(pfm_get_event_attr_info);
    CTR_FUNCTION(pfm_get_event_next);
} pfm;

static bool start(struct ctr_machine *machine)
{
    static enum {
        UNTRIED,
        STARTED,
        ABSENT
    } state;
    const struct ctr_symbol symbols[] = {
        CTR_SYMBOL(pfm, pfm_initialize),
        CTR_SYMBOL(pfm, pfm_strerror),
        CTR_SYMBOL(pfm, pfm_get_os_event_encoding),
        CTR_SYMBOL(pfm, pfm_get_pmu_info),
        CTR_SYMBOL(pfm, pfm_get_event_info),
        CTR_SYMBOL(pfm, pfm_get_event_attr_info),
        CTR_SYMBOL(pfm, pfm_get_event_next),
    };
    struct ctr_error ignored;

    if (!ctr_machine_is_live(machine))
        return false;
    if (state != UNTRIED)
        return state == STARTED;
    state = ABSENT;
    if (!ctr_library_load(CTR_SONAME_PFM, symbols, CTR_LENGTH(symbols), &ignored))
        return false;

    /* Its "perf" table reads every tracepoint from debugfs, for 20 ms, and we have those names. */
    bool skips_perf = __libc_single_threaded && !getenv(DISABLED_TABLES) &&
                      setenv(DISABLED_TABLES, "perf", 0) == 0;
    if (pfm.pfm_initialize() == PFM_SUCCESS)
        state = STARTED;
    if (skips_perf)
        unsetenv(DISABLED_TABLES);
    return state == STARTED;
}

/* Only tables of this CPU count: LIBPFM_ENCODE_INACTIVE makes any other encode too. */
static bool get_table(int id, pfm_pmu_info_t *table)
{
    *table = (pfm_pmu_info_t){.size = sizeof *table};
    return pfm.pfm_get_pmu_info((pfm_pmu_t)id, table) == PFM_SUCCESS && table->is_present &&
           (table->type == PFM_PMU_TYPE_CORE || table->type == PFM_PMU_TYPE_UNCORE);
}

static const struct ctr_pmu *uncore_of_type(struct ctr_machine *machine, uint32_t type)
{
    const ctr_pmus *all = ctr_all_pmus(machine);

    CTR_EACH (pmu, *all)
        if ((*pmu)->type == type && (*pmu)->role == CTR_PMU_UNCORE)
            return *pmu;
    return NULL;
}

static bool has_modifier(const char *name, const char *modifier)
{
    for (const char *mark = name; (mark = strpbrk(mark, ":.")); mark++) {
        const char *end = ctr_after(mark + 1, modifier);

        if (end && strchr(":.=", *end))
            return true;
    }
    return false;
}

/* encoding->pmu comes back set for an uncore event, and NULL for a core event. */
static int encode(struct ctr_machine *machine, const char *name, struct ctr_encoding *encoding,
                  pfm_pmu_info_t *table)
{
    struct perf_event_attr attr = {.size = sizeof attr};
    pfm_perf_encode_arg_t request = {.attr = &attr, .size = sizeof request};
    pfm_event_info_t event = {.size = sizeof event};
    int code =
        pfm.pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &request);

    if (code != PFM_SUCCESS)
        return code;
    if (pfm.pfm_get_event_info(request.idx, PFM_OS_NONE, &event) != PFM_SUCCESS ||
        !get_table(event.pmu, table))
        return PFM_ERR_NOTFOUND;
    /* Only the configs are kept. The spec's :u and :k choose the mode. */
    if (attr.exclude_user || attr.exclude_kernel || has_modifier(name, "h") ||
        has_modifier(name, "mg") || has_modifier(name, "mh"))
        return UNUSED_MODIFIER;
    *encoding = (struct ctr_encoding){
        .type = attr.type, .config = {attr.config, attr.config1, attr.config2}, .weight = 1};
    if (table->type == PFM_PMU_TYPE_CORE)
        return PFM_SUCCESS;
    /* Where its PMU is absent, a RAPL event comes back with the core's type. */
    encoding->pmu = uncore_of_type(machine, attr.type);
    return encoding->pmu ? PFM_SUCCESS : PFM_ERR_NOTFOUND;
}

static bool table_serves(struct ctr_machine *machine, const pfm_pmu_info_t *table,
                         const struct ctr_encoding *encoding, const struct ctr_pmu *pmu)
{
    if (encoding->pmu)
        return !pmu ||
               (pmu->role == CTR_PMU_UNCORE && ctr_is_same_family(encoding->pmu->name, pmu->name));
    /* On a hybrid CPU a table is for one kind of core, unless it is the architectural one. */
    return pmu && pmu->role == CTR_PMU_CORE &&
           (ctr_core_pmus(machine)->count == 1 || encoding->type == pmu->type ||
            table->pmu == PFM_PMU_INTEL_X86_ARCH);
}

static int encode_for(struct ctr_machine *machine, const struct ctr_pmu *pmu, const char *name,
                      struct ctr_encoding *encoding)
{
    pfm_pmu_info_t table;
    int code = encode(machine, name, encoding, &table);

    if (code == PFM_SUCCESS && !table_serves(machine, &table, encoding, pmu))
        return PFM_ERR_NOTFOUND;
    if (code == PFM_SUCCESS && pmu) {
        encoding->pmu = pmu;
        encoding->type = pmu->type;
    }
    return code;
}

bool ctr_pfm_encode(struct ctr_machine *machine, const struct ctr_pmu *pmu, const char *name,
                    struct ctr_encoding *encoding, struct ctr_error *error)
{
    int code = start(machine) ? encode_for(machine, pmu, name, encoding) : PFM_ERR_NOTFOUND;

    if (code == PFM_SUCCESS)
        return true;
    if (code == UNUSED_MODIFIER)
        return ctr_misuse(error, "of libpfm4's modifiers for modes, it takes only :u and :k");
    if (code == PFM_ERR_NOTFOUND || code == PFM_ERR_NOTSUPP || code == PFM_ERR_ATTR ||
        code == PFM_ERR_INVAL)
        return ctr_fail(error, ENOENT, "libpfm4 has no such event");
    return ctr_misuse(error, "libpfm4 says: %s; see --list %.*s", pfm.pfm_strerror(code),
                      (int)strcspn(name, ":."), name);
}

/* Returns how many of the event's unit masks it visited. */
static int visit_masks(const pfm_event_info_t *event, ctr_name_visitor *visit, void *context)
{
    int masks = 0;

    for (int i = 0; i < event->nattrs; i++) {
        pfm_event_attr_info_t mask = {.size = sizeof mask};
        char name[256];

        if (pfm.pfm_get_event_attr_info(event->idx, i, PFM_OS_NONE, &mask) != PFM_SUCCESS ||
            mask.type != PFM_ATTR_UMASK)
            continue;
        snprintf(name, sizeof name, "%s:%s", event->name, mask.name);
        visit(context, name, "libpfm4", mask.desc);
        masks++;
    }
    return masks;
}

static bool get_event(int index, pfm_event_info_t *event)
{
    *event = (pfm_event_info_t){.size = sizeof *event};
    return pfm.pfm_get_event_info(index, PFM_OS_NONE, event) == PFM_SUCCESS;
}

/* A table does not say which PMU it drives, so encode its events until one tells. */
static bool table_is_for(struct ctr_machine *machine, const pfm_pmu_info_t *table,
                         const struct ctr_pmu *pmu)
{
    pfm_event_info_t event;

    if ((table->type == PFM_PMU_TYPE_CORE) != (pmu->role == CTR_PMU_CORE))
        return false;
    for (int index = table->first_event; index >= 0 && get_event(index, &event);
         index = pfm.pfm_get_event_next(index)) {
        struct ctr_encoding encoding;
        pfm_pmu_info_t found;
        char name[256];

        snprintf(name, sizeof name, "%s::%s", table->name, event.name);
        if (encode(machine, name, &encoding, &found) == PFM_SUCCESS)
            return encoding.pmu ? encoding.pmu == pmu
                                : table_serves(machine, table, &encoding, pmu);
    }
    return false;
}

void ctr_pfm_list(struct ctr_machine *machine, const struct ctr_pmu *pmu, ctr_name_visitor *visit,
                  void *context)
{
    pfm_pmu_info_t table;
    pfm_event_info_t event;

    for (int id = 0; id < PFM_PMU_MAX && start(machine); id++) {
        if (!get_table(id, &table) || !table_is_for(machine, &table, pmu))
            continue;
        for (int index = table.first_event; index >= 0 && get_event(index, &event);
             index = pfm.pfm_get_event_next(index))
            if (!visit_masks(&event, visit, context))
                visit(context, event.name, "libpfm4", event.desc);
    }
}

const char *ctr_pfm_core_table(struct ctr_machine *machine)
{
    pfm_pmu_info_t table;

    for (int id = 0; id < PFM_PMU_MAX && start(machine); id++)
        if (get_table(id, &table) && table.type == PFM_PMU_TYPE_CORE &&
            table.pmu != PFM_PMU_INTEL_X86_ARCH)
            return table.name;
    return NULL;
}
