/* What a tool that reads the kernel's rings follows: a command, a running process, or neither. */
#pragma once

#include "cli/loop.h"

struct ctr_followed {
    struct ctr_session *session;
    struct ctr_command command; /* its pid is 0 if there is none */
    int pidfd;                  /* of -p's process, or -1 */
    int epoll_fd;
};

/* Forks the session's command and holds it, or finds its process. Close the command. */
bool ctr_followed_open(struct ctr_followed *target, struct ctr_session *session);
/* Has the sampler attend when the descriptor has these epoll events. */
bool ctr_followed_watch(struct ctr_followed *target, int fd, uint32_t events);
/* Opens the report and runs the loop. The sampler's command and end_fd are filled in here. */
bool ctr_followed_run(struct ctr_followed *target, struct ctr_sampler sampler);
/* For the sampler's attend. has_input, unless NULL, tells whether a watched stdin is readable. */
bool ctr_followed_has_ended(struct ctr_followed *target, pid_t child, bool *has_input);
