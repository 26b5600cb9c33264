/* --stacks: unwinds each call's copy of its stack as it arrives, and counts it in a profile. */
#pragma once

#include "callstat/names.h"
#include "profile/profile.h"
#include "profile/tasks.h"

enum {
    DEEPEST_STACK = 256
};

struct stacks {
    struct tasks tasks;
    struct names *names;
    struct profile profile; /* it counts the calls whose stack there was no room for as lost */
};

void stacks_count(struct stacks *stacks, const struct stack_event *event);
