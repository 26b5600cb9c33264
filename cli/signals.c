#include "cli/signals.h"

#include <fcntl.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

static bool is_ignored(int signal)
{
    struct sigaction action;

    return sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

bool ctr_signals_take(struct ctr_signals *signals, struct ctr_error *error)
{
    static const int watched[] = {SIGINT, SIGTERM, SIGQUIT, SIGCHLD, SIGWINCH};
    sigset_t set;

    if (signals->is_taken)
        return true;
    sigemptyset(&set);
    for (size_t i = 0; i < CTR_LENGTH(watched); i++)
        sigaddset(&set, watched[i]);
    if (!is_ignored(SIGHUP)) /* by nohup */
        sigaddset(&set, SIGHUP);
    if (signals->watches_suspend && !is_ignored(SIGTSTP))
        sigaddset(&set, SIGTSTP);

    int fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    if (fd < 0)
        return ctr_fail(error, errno, "cannot watch for signals: %s", strerror(errno));
    signals->fd = fd;
    signals->is_taken = true;
    /* With these two blocked, a write that would have killed us fails instead. */
    sigaddset(&set, SIGPIPE);
    sigaddset(&set, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &set, &signals->mask);
    /* An ignored SIGCHLD would throw the command's status away. */
    signals->ignored_children = signal(SIGCHLD, SIG_DFL) == SIG_IGN;
    getrlimit(RLIMIT_NOFILE, &signals->descriptors);
    setrlimit(RLIMIT_NOFILE,
              &(struct rlimit){signals->descriptors.rlim_max, signals->descriptors.rlim_max});
    return true;
}

static void deliver(int number)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, number);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    sigprocmask(SIG_BLOCK, &set, NULL);
}

void ctr_signals_suspend(void)
{
    deliver(SIGTSTP);
}

void ctr_signals_suspend_with(pid_t child)
{
    int terminal = getpgrp() == getpid() ? open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    sigset_t resumption, mask;

    if (terminal < 0)
        return;
    sigemptyset(&resumption);
    sigaddset(&resumption, SIGCONT);
    if (tcgetpgrp(terminal) == child) {
        sigprocmask(SIG_BLOCK, &resumption, &mask);
        deliver(SIGTSTP);
        /* With no shell above us, the kernel drops that signal, and the child stays stopped. */
        if (sigtimedwait(&resumption, NULL, &(struct timespec){0}) == SIGCONT) {
            if (tcgetpgrp(terminal) == getpgrp())
                tcsetpgrp(terminal, child);
            killpg(child, SIGCONT);
        }
        sigprocmask(SIG_SETMASK, &mask, NULL);
    }
    close(terminal);
}

void ctr_signals_die(int number)
{
    signal(number, SIG_DFL);
    deliver(number);
}

void ctr_signals_restore(const struct ctr_signals *signals)
{
    if (signals->ignored_children)
        signal(SIGCHLD, SIG_IGN);
    setrlimit(RLIMIT_NOFILE, &signals->descriptors);
    sigprocmask(SIG_SETMASK, &signals->mask, NULL);
}
