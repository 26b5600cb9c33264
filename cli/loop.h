/* The one interval loop. It waits for absolute deadlines, so lateness never adds up. */
#pragma once

#include "cli/launch.h"
#include "cli/session.h"

enum ctr_tick {
    CTR_TICK_NEXT,
    CTR_TICK_DISCARD, /* counting starts here: at first, and after a rest */
};

struct ctr_sampler {
    void *self;
    struct ctr_command *command; /* to release and wait for, or NULL */
    int end_fd;                  /* readable when the target has ended, or -1 */
    const int64_t *attend_at;    /* or NULL; unless 0, a time at which to attend without a signal */

    bool (*tick)(void *self, enum ctr_tick tick, int64_t now);
    /*
     * After a SIGCHLD, from that child if it is not 0; or when end_fd is readable. It sets
     * has_ended once the target has. NULL only waits for the command.
     */
    bool (*attend)(void *self, pid_t child, bool *has_ended);
    /* Reports the totals if is_well. The command may still be running. NULL takes a last tick. */
    bool (*finish)(void *self, bool is_well, int64_t now);
};

/* Returns when counting is over and any command has ended, even after a failure. */
bool ctr_loop_run(struct ctr_session *session, const struct ctr_sampler *sampler);
