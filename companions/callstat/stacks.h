/* --stacks: unwinds each call's copy of its stack as it arrives, and counts each chain. */
#pragma once

#include "callstat/names.h"

enum {
    DEEPEST_STACK = 256
};

struct stacks {
    struct sym_cache *cache;
    struct names *names;
    struct ctr_pool pool;
    void *processes; /* a tsearch(3) tree of those that live */
    struct ctr_hash by_hash;
    CTR_LIST(struct chain *) chains;
    uint64_t dropped; /* calls whose chain there was no room for */
};

/* Takes over a process's newest address space. */
void stacks_take_space(struct stacks *stacks, pid_t pid, struct sym_space *space);
void stacks_fork(struct stacks *stacks, pid_t parent, pid_t child);
void stacks_exit(struct stacks *stacks, pid_t pid);
void stacks_count(struct stacks *stacks, const struct stack_event *event);
/* A "stack" record for each, the commonest first; with a limit, only so many. */
void stacks_report(struct stacks *stacks, struct ctr_report *report, uint64_t limit);
void stacks_free(struct stacks *stacks);
