/* Whether a command has left processes running, found without becoming their parent. */
#pragma once

#include "count/usage.h"

/* When zeroed, it has only /proc to go by. */
struct ctr_survivors {
    int fd;
    void *page;
};

/* The command must not have been released yet. */
void ctr_survivors_watch(struct ctr_survivors *watch, pid_t command);
/* Once the command is a zombie: whether any task that it started is alive. */
bool ctr_survivors_exist(const struct ctr_survivors *watch, struct ctr_machine *machine,
                         pid_t command);
void ctr_survivors_close(struct ctr_survivors *watch);
