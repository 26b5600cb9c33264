/*
 * The instructions of one file that get a probe, and what each probe means.
 *
 * A return is seen by a probe on each return instruction. The kernel's own return probes replace
 * the return address, which ends a program that throws, switches stacks or moves them.
 */
#pragma once

#include "base/hash.h"
#include "callstat/code_file.h"
#include "callstat/uprobes.h"

/* Ready for use when all but the file is zeroed. */
struct sites {
    struct code_file file;
    struct ctr_pool pool;
    CTR_LIST(struct site) waiting, settled;
    struct ctr_hash followed; /* the functions whose returns are added, by address */
};

/* False if no probe can see its calls. */
bool sites_add_entry(struct sites *sites, uint64_t address, uint64_t cookie, bool needs_arguments);
/* Keeps a jump between two bodies of one function from counting as a second call. */
void sites_add_handover(struct sites *sites, uint64_t from, uint64_t to);
/* Also those of all that it jumps to. A jump that leaves the file is passed to import. */
void sites_add_returns(struct sites *sites, uint64_t address, bool is_tail_call,
                       void (*import)(void *context, const char *stub), void *context);
/* Appends the waiting sites to the settled ones, merging those at one offset. */
void sites_settle(struct sites *sites);
void sites_free(struct sites *sites);
