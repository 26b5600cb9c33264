#include "callstat/arrivals.h"

#include "base/clock.h"

#include <sched.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* How long a thread spins. A holder that shares its CPU can run only afterwards. */
#define PATIENCE (50 * CTR_MILLISECOND)
#define PATIENCE_ON_ONE_CPU (CTR_MILLISECOND / 2)

static bool start_holder(struct arrivals *arrivals, const struct kernel *kernel,
                         const cpu_set_t *cpus)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return false;

    pid_t pid = fork();
    if (pid == 0)
        holder_serve((struct holder){
            ends[1], kernel_map(kernel, arrivals->count ? "second_bell" : "first_bell"),
            kernel_map(kernel, "arrivals"), kernel_map(kernel, "holding")});
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return false;
    }
    arrivals->holders[arrivals->count].pid = pid;
    arrivals->holders[arrivals->count++].socket = ends[0];
    /* If these fail, the holder only has more latency. */
    sched_setaffinity(pid, sizeof *cpus, cpus);
    if (sched_setscheduler(pid, SCHED_FIFO,
                           &(struct sched_param){sched_get_priority_max(SCHED_FIFO)}) != 0)
        sched_setscheduler(pid, SCHED_FIFO, &(struct sched_param){1});
    return true;
}

bool arrivals_open(struct arrivals *arrivals, const struct kernel *kernel,
                   struct ctr_followed *target)
{
    struct ctr_error *error = &kernel->session->error;
    cpu_set_t all = {0}, halves[2] = {0};
    int cpus = 0;

    sched_getaffinity(0, sizeof all, &all);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &all))
            CPU_SET(cpu, &halves[cpus++ % 2]);
    while (arrivals->count < (cpus == 1 ? 1 : 2))
        if (!start_holder(arrivals, kernel, &halves[arrivals->count]))
            return ctr_fail(error, errno, "cannot start a process: %s", strerror(errno));
    for (int i = 0; i < arrivals->count; i++) {
        struct visit ready;

        if (recv(arrivals->holders[i].socket, &ready, sizeof ready, 0) <= 0)
            return ctr_fail(error, ENOMEM, "cannot start a process: it ran out of memory");
        if (!ctr_followed_watch(target, arrivals->holders[i].socket, EPOLLIN | EPOLLET))
            return false;
    }
    bpf_map_update_elem(kernel_map(kernel, "holding"), &(uint32_t){HOLDING_PATIENCE},
                        &(uint32_t){cpus == 1 ? PATIENCE_ON_ONE_CPU : PATIENCE}, BPF_ANY);
    return true;
}

bool arrivals_next(struct arrivals *arrivals, struct visit *visit)
{
    for (int i = 0; i < arrivals->count; i++) {
        arrivals->turn = (arrivals->turn + 1) % arrivals->count;
        if (recv(arrivals->holders[arrivals->turn].socket, visit, sizeof *visit, MSG_DONTWAIT) > 0)
            return true;
    }
    return false;
}

void arrivals_release(const struct arrivals *arrivals, const struct visit *visit)
{
    if (visit->is_stopped)
        send(arrivals->holders[arrivals->turn].socket, visit, sizeof *visit, MSG_NOSIGNAL);
}

void arrivals_close(struct arrivals *arrivals)
{
    for (int i = 0; i < arrivals->count; i++) {
        shutdown(arrivals->holders[i].socket, SHUT_RDWR);
        close(arrivals->holders[i].socket);
    }
    for (int i = 0; i < arrivals->count; i++)
        waitpid(arrivals->holders[i].pid, NULL, 0);
    *arrivals = (struct arrivals){0};
}
