/*
 * A pause wakes a call as a signal would. A call is listed here only if it has then done nothing
 * yet, and starts again with the same deadline or with none. All others may fail, return a part of
 * their data, or wait for their whole timeout again.
 */
#include "calls.h"

#include "base/parse.h"
#include "machine/pids.h"
#include "view/run.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <termios.h>
#include <unistd.h>

/* A timeout would start again, and a low-water mark holds data that a pause would deliver. */
static bool socket_read_restarts(int fd)
{
    struct timeval timeout;
    int family, least;

    return getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &family, &(socklen_t){sizeof family}) == 0 &&
           (family == AF_UNIX || family == AF_INET || family == AF_INET6 || family == AF_NETLINK) &&
           getsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, &(socklen_t){sizeof timeout}) == 0 &&
           !timeout.tv_sec && !timeout.tv_usec &&
           getsockopt(fd, SOL_SOCKET, SO_RCVLOWAT, &least, &(socklen_t){sizeof least}) == 0 &&
           least <= 1;
}

static bool terminal_read_restarts(int fd)
{
    struct termios modes;

    return tcgetattr(fd, &modes) == 0 &&
           (modes.c_lflag & ICANON || (modes.c_cc[VMIN] == 1 && !modes.c_cc[VTIME]));
}

static bool ask_copy(struct target *target, int fd, bool (*question)(int fd))
{
    int copy = target_copy_descriptor(target, fd);
    bool answer = copy >= 0 && question(copy);

    if (copy >= 0)
        close(copy);
    return answer;
}

/* Whether a read has no timeout, and returns as soon as there is one byte. */
static bool read_restarts(struct target *target, int fd)
{
    static const char *const queues[] = {"anon_inode:[eventfd]", "anon_inode:[timerfd]",
                                         "anon_inode:[signalfd]", "anon_inode:inotify"};
    const char *link = CTR_PROC_PATH(target->living_tid, "fd/%d", fd);
    const char *name = target_link(target, link);
    struct statx status;

    if (!name)
        return false;
    if (ctr_after(name, "socket:"))
        return ask_copy(target, fd, socket_read_restarts);
    if (ctr_after(name, "/dev/pts/") || ctr_after(name, "/dev/tty"))
        return ask_copy(target, fd, terminal_read_restarts);
    return ctr_name_index(queues, CTR_LENGTH(queues), name) >= 0 ||
           (statx(AT_FDCWD, link, AT_STATX_DONT_SYNC, STATX_TYPE, &status) == 0 &&
            S_ISFIFO(status.stx_mode));
}

bool call_is_restartable(struct target *target, const struct call *call)
{
    const uint64_t *arguments = call->arguments;
    int fd = (int)arguments[0];

    switch (call->number) {
    case -1: /* a page fault, which is taken again */
#ifdef SYS_pause
    case SYS_pause:
    case SYS_poll:
    case SYS_select:
#endif
#ifdef SYS_futex_waitv
    case SYS_futex_waitv:
#endif
    case SYS_ppoll:
    case SYS_pselect6:
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_restart_syscall:
    case SYS_rt_sigsuspend:
    case SYS_wait4:
    case SYS_waitid:
    case SYS_msgrcv:
    case SYS_msgsnd:
    case SYS_mq_timedreceive:
    case SYS_mq_timedsend:
        return true;
    case SYS_futex:
        return ((int)arguments[1] & FUTEX_CMD_MASK) != FUTEX_WAIT_REQUEUE_PI;
    case SYS_read:
    case SYS_readv:
    case SYS_accept:
    case SYS_accept4:
        return read_restarts(target, fd);
    case SYS_recvfrom:
        return !(arguments[3] & MSG_WAITALL) && read_restarts(target, fd);
    case SYS_recvmsg:
        return !(arguments[2] & MSG_WAITALL) && read_restarts(target, fd);
#if defined(__x86_64__) /* these need call_arrange_restart */
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
        return (int)arguments[3] < 0;
#ifdef SYS_epoll_pwait2
    case SYS_epoll_pwait2:
#endif
    case SYS_semtimedop:
        return !arguments[3];
    case SYS_rt_sigtimedwait:
        return !arguments[2];
    case SYS_semop:
        return true;
#endif
    default:
        return false;
    }
}
