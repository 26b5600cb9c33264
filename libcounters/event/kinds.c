/* Which kinds of core stand behind the only core PMU of a hybrid model. */
#include "event/catalog.h"

#include "machine/identity.h"

#include <linux/perf_event.h>
#include <strings.h>

#define ONLY_ARCHITECTURAL \
    ", so only architectural events, such as cycles, instructions and branches, can be counted; "

static const char old_kernel_reason[] =
    "this kernel does not tell this CPU's P-cores from its E-cores" ONLY_ARCHITECTURAL
    "use a newer kernel";
static const char hypervisor_reason[] =
    "the hypervisor may run a CPU on a P-core or an E-core, unseen" ONLY_ARCHITECTURAL
    "if it pins them to one kind, see 'lone' in cpc-events(5)";

/* A user's file may hold sections for CPUs other than this one. */
static bool has_builtin_events(const struct ctr_catalog *catalog, const char *kind)
{
    CTR_EACH (section, catalog->tables.sections)
        if (section->kind == CTR_EVENTS_SECTION && strcmp(section->argument, kind) == 0 &&
            !ctr_names_have(&catalog->user_files, section->file))
            return true;
    return false;
}

void ctr_kinds_find(struct ctr_catalog *catalog)
{
    const ctr_pmus *cores = ctr_core_pmus(catalog->machine);
    const struct ctr_identity *identity = ctr_identity(catalog->machine);

    if (cores->count != 1)
        return;

    const char *name = cores->items[0]->name, *lone = catalog->tables.lone_kind;
    bool is_generic = strcmp(name, "cpu") == 0;

    if (lone && (is_generic || strcasecmp(lone, name) == 0))
        return;
    if (identity->cores == CTR_HYBRID_CORES) {
        catalog->mixed_kinds = is_generic ? old_kernel_reason : NULL;
        return;
    }
    /* Either the driver or the tables may know that the model is a hybrid. */
    if (strcmp(name, "cpu_core") != 0 &&
        !(has_builtin_events(catalog, "cpu_core") && has_builtin_events(catalog, "cpu_atom")))
        return;
    /* KVM passes the model on and hides the kinds. A guest's driver then sees only P-cores. */
    if (identity->hypervisor)
        catalog->mixed_kinds = hypervisor_reason;
    else if (is_generic && identity->cores == CTR_UNKNOWN_CORES)
        catalog->mixed_kinds = old_kernel_reason;
    else if (identity->cores == CTR_ATOM_CORES)
        catalog->tables.lone_kind = "cpu_atom";
}

bool ctr_is_architectural(const struct ctr_encoding *encoding)
{
    /* The unit mask and event of each that the kernel's generic hardware events stand for. */
    static const uint64_t codes[] = {0x003c, 0x00c0, 0x013c, 0x0300,
                                     0x4f2e, 0x412e, 0x00c4, 0x00c5};
    const uint64_t flags_and_cmask = 0xffff0000;

    if (encoding->type == PERF_TYPE_HARDWARE || encoding->type == PERF_TYPE_HW_CACHE)
        return encoding->type == PERF_TYPE_HARDWARE;
    for (size_t i = 0; i < CTR_LENGTH(codes); i++)
        if ((encoding->config[0] & ~flags_and_cmask) == codes[i])
            return true;
    return false;
}
