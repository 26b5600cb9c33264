#include "callstat/holder.h"

#include "base/clock.h"
#include "base/pool.h"
#include "machine/process.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static struct ctr_pool pool;
static CTR_LIST(struct pending_map) seized; /* and yet to stop */

static void release_answered(const struct holder *holder)
{
    struct hold hold;
    ssize_t size;

    while ((size = recv(holder->socket, &hold, sizeof hold, MSG_DONTWAIT)) > 0)
        ptrace(PTRACE_DETACH, hold.map.tid, 0, (long)hold.signal);
    if (size == 0 || errno != EAGAIN)
        _exit(0);
}

/* Replies are read first, or both sides could block on a full socket. */
static void tell(const struct holder *holder, struct hold hold)
{
    release_answered(holder);
    if (send(holder->socket, &hold, sizeof hold, MSG_NOSIGNAL) < 0)
        _exit(0);
}

/* A task past its deadline may be asleep in a system call, which a pause could interrupt. */
static bool may_pause(const struct pending_map *map)
{
    if (!map->deadline || ctr_now() < (int64_t)map->deadline)
        return map->deadline;
    return ctr_live_stat((pid_t)map->pid, (pid_t)map->tid).state == 'R';
}

static void seize_pending_maps(const struct holder *holder)
{
    struct pending_map map;

    while (bpf_map_lookup_and_delete_elem(holder->pending_maps, NULL, &map) == 0) {
        if (may_pause(&map) && ptrace(PTRACE_SEIZE, map.tid, 0, 0) == 0) {
            ptrace(PTRACE_INTERRUPT, map.tid, 0, 0);
            CTR_APPEND(&pool, seized) = map;
            continue;
        }
        if (map.deadline)
            bpf_map_update_elem(holder->holding, &(uint32_t){HOLDING_REFUSED}, &map.tid, BPF_ANY);
        tell(holder, (struct hold){map});
    }
}

static bool is_where_announced(const struct pending_map *map)
{
    struct __ptrace_syscall_info info;

    return ptrace(PTRACE_GET_SYSCALL_INFO, map->tid, sizeof info, &info) > 0 &&
           info.instruction_pointer == map->pc;
}

/* This also hands a thread that was killed meanwhile back to its parent. */
static void tell_stops(const struct holder *holder)
{
    int status;

    for (pid_t tid; (tid = waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
        CTR_EACH (map, seized) {
            if ((pid_t)map->tid != tid)
                continue;
            if (WIFSTOPPED(status))
                tell(holder, (struct hold){*map, is_where_announced(map), true,
                                           status >> 16 ? 0 : WSTOPSIG(status)});
            *map = seized.items[--seized.count];
            break;
        }
    }
}

/* An inherited descriptor would keep a probe attached after callstat has ended. */
static struct holder close_others(struct holder holder)
{
    int fds[] = {holder.socket, holder.bell, holder.pending_maps, holder.holding};
    const int count = CTR_LENGTH(fds);

    for (int i = 0; i < count; i++)
        fds[i] = fcntl(fds[i], F_DUPFD, count);
    for (int i = 0; i < count; i++)
        dup2(fds[i], i);
    syscall(SYS_close_range, count, ~0U, 0);
    return (struct holder){0, 1, 2, 3};
}

static int ignore(void *context, void *data, size_t size)
{
    (void)context;
    (void)data;
    (void)size;
    return 0;
}

void holder_serve(struct holder holder)
{
    sigset_t signals;

    holder = close_others(holder);
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    signal(SIGCHLD, SIG_DFL);
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);

    struct ring_buffer *bell = ring_buffer__new(holder.bell, ignore, NULL, NULL);
    struct pollfd waits[] = {{holder.socket, POLLIN},
                             {signalfd(-1, &signals, SFD_NONBLOCK), POLLIN},
                             {holder.bell, POLLIN}};
    if (!bell || waits[1].fd < 0)
        _exit(1);
    tell(&holder, (struct hold){0});
    for (;;) {
        struct signalfd_siginfo info;

        poll(waits, CTR_LENGTH(waits), -1);
        ring_buffer__consume(bell);
        seize_pending_maps(&holder);
        if (read(waits[1].fd, &info, sizeof info) > 0)
            tell_stops(&holder);
        release_answered(&holder);
    }
}
