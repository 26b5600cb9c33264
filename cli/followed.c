#include "cli/followed.h"

#include "count/attach.h"

#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

static bool cannot_wait(struct ctr_followed *target)
{
    return ctr_fail(&target->session->error, errno, "cannot wait for the target: %s",
                    strerror(errno));
}

bool ctr_followed_open(struct ctr_followed *target, struct ctr_session *session)
{
    const struct ctr_options *options = &session->options;

    *target = (struct ctr_followed){.session = session, .pidfd = -1, .epoll_fd = -1};
    if (!ctr_signals_take(&session->signals, &session->error) ||
        (options->command &&
         !ctr_command_fork(&target->command, options->command, &session->signals, &session->error)))
        return false;
    target->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    if (target->epoll_fd < 0)
        return cannot_wait(target);
    ctr_machine_hold(session->machine, target->epoll_fd);
    if (!options->pid)
        return true;
    target->pidfd = ctr_watch_process(session->machine, options->pid, &session->error);
    return target->pidfd >= 0 && ctr_followed_watch(target, target->pidfd, EPOLLIN);
}

bool ctr_followed_watch(struct ctr_followed *target, int fd, uint32_t events)
{
    struct epoll_event event = {.events = events, .data.fd = fd};

    return epoll_ctl(target->epoll_fd, EPOLL_CTL_ADD, fd, &event) == 0 || cannot_wait(target);
}

bool ctr_followed_run(struct ctr_followed *target, struct ctr_sampler sampler)
{
    sampler.command = target->command.pid ? &target->command : NULL;
    sampler.end_fd = target->epoll_fd;
    return ctr_session_open_report(target->session) && ctr_loop_run(target->session, &sampler);
}

bool ctr_followed_has_ended(struct ctr_followed *target, pid_t child, bool *has_input)
{
    struct epoll_event events[64];
    bool has_ended = false;

    for (int i = epoll_wait(target->epoll_fd, events, CTR_LENGTH(events), 0); i-- > 0;) {
        has_ended |= events[i].data.fd == target->pidfd;
        if (has_input)
            *has_input |= events[i].data.fd == STDIN_FILENO;
    }
    if (child && target->command.pid && ctr_command_is_zombie(&target->command)) {
        ctr_command_reap(&target->command);
        has_ended = true;
    }
    return has_ended;
}
