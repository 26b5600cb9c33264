/* Which CPU this is. It only chooses event tables: an unknown CPU stops nothing. */
#pragma once

#include "machine/machine.h"

/* What CPUID says of the kinds of core, which no file in /proc or /sys repeats. */
enum ctr_core_kinds {
    CTR_UNKNOWN_CORES,
    CTR_PLAIN_CORES,
    CTR_ATOM_CORES,
    CTR_HYBRID_CORES
};

struct ctr_identity {
    /* As vendors' map files spell it: GenuineIntel-6-55, or an Arm MIDR. "unknown" otherwise. */
    const char *key;
    const char *key_with_stepping;
    const char *brand;      /* or NULL */
    const char *hypervisor; /* or NULL */
    enum ctr_core_kinds cores;
};

const struct ctr_identity *ctr_identity(struct ctr_machine *machine);
/* Whether a map file's expression names this CPU. */
bool ctr_identity_matches(const struct ctr_identity *identity, const char *expression);
