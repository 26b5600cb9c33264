/* A command, held between fork and exec until its counters are attached. */
#pragma once

#include "cli/signals.h"

#include <stdint.h>
#include <sys/wait.h>

/* The child's resource use up to its exec. It is subtracted from the command's. */
struct ctr_prelude {
    int64_t time;
    struct rusage usage;
    int64_t wait, read_bytes; /* run-queue time; bytes read from /proc to learn it */
};

struct ctr_command {
    char **argv;
    pid_t pid;
    int channel;
    bool tells_wait; /* the child reports its run-queue time; set before the release */
    bool is_released, has_execed, has_ended;
    bool has_tried_exec;           /* it was not killed before its exec */
    int64_t released_at, ended_at; /* on the monotonic clock */

    /* Once it has ended. */
    int status;     /* as a shell gives it */
    int signal;     /* that killed it, or 0 */
    int exec_error; /* an errno value if it never started */
    struct rusage usage;
    struct ctr_prelude before_exec; /* valid once has_execed is set */
};

bool ctr_command_fork(struct ctr_command *command, char **argv, const struct ctr_signals *signals,
                      struct ctr_error *error);
void ctr_command_release(struct ctr_command *command);
/* Reads the child's messages from the channel, without blocking. */
void ctr_command_listen(struct ctr_command *command);
/* Whether it has ended. It stays a zombie, whose /proc files can still be read. */
bool ctr_command_is_zombie(const struct ctr_command *command);
/* By a signal; false while it is traced. */
bool ctr_command_is_stopped(const struct ctr_command *command);
/* Collects the zombie, and says so if the command could not run. */
void ctr_command_reap(struct ctr_command *command);
/* A command that was never released ends without running. */
void ctr_command_close(struct ctr_command *command);
