#include "callstat/pending_maps.h"

#include "base/clock.h"

#include <sched.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* How long a thread spins. A holder that shares its CPU can run only afterwards. */
#define TIMEOUT (50 * CTR_MILLISECOND)
#define TIMEOUT_ON_ONE_CPU (CTR_MILLISECOND / 2)

static bool start_holder(struct pending_maps *pending_maps, const struct kernel *kernel,
                         const cpu_set_t *cpus)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return false;

    pid_t pid = fork();
    if (pid == 0)
        holder_serve((struct holder){
            ends[1], kernel_map(kernel, pending_maps->count ? "second_bell" : "first_bell"),
            kernel_map(kernel, "pending_maps"), kernel_map(kernel, "holding")});
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return false;
    }
    pending_maps->holders[pending_maps->count].pid = pid;
    pending_maps->holders[pending_maps->count++].socket = ends[0];
    /* If these fail, the holder only has more latency. */
    sched_setaffinity(pid, sizeof *cpus, cpus);
    if (sched_setscheduler(pid, SCHED_FIFO,
                           &(struct sched_param){sched_get_priority_max(SCHED_FIFO)}) != 0)
        sched_setscheduler(pid, SCHED_FIFO, &(struct sched_param){1});
    return true;
}

bool pending_maps_open(struct pending_maps *pending_maps, const struct kernel *kernel,
                       struct ctr_followed *target)
{
    struct ctr_error *error = &kernel->session->error;
    cpu_set_t all = {0}, halves[2] = {0};
    int cpus = 0;

    sched_getaffinity(0, sizeof all, &all);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &all))
            CPU_SET(cpu, &halves[cpus++ % 2]);
    while (pending_maps->count < (cpus == 1 ? 1 : 2))
        if (!start_holder(pending_maps, kernel, &halves[pending_maps->count]))
            return ctr_fail(error, errno, "cannot start a process: %s", strerror(errno));
    for (int i = 0; i < pending_maps->count; i++) {
        struct visit ready;

        if (recv(pending_maps->holders[i].socket, &ready, sizeof ready, 0) <= 0)
            return ctr_fail(error, ENOMEM, "cannot start a process: it ran out of memory");
        if (!ctr_followed_watch(target, pending_maps->holders[i].socket, EPOLLIN | EPOLLET))
            return false;
    }
    bpf_map_update_elem(kernel_map(kernel, "holding"), &(uint32_t){HOLDING_TIMEOUT},
                        &(uint32_t){cpus == 1 ? TIMEOUT_ON_ONE_CPU : TIMEOUT}, BPF_ANY);
    return true;
}

bool pending_maps_next(struct pending_maps *pending_maps, struct visit *visit)
{
    for (int i = 0; i < pending_maps->count; i++) {
        pending_maps->turn = (pending_maps->turn + 1) % pending_maps->count;
        if (recv(pending_maps->holders[pending_maps->turn].socket, visit, sizeof *visit,
                 MSG_DONTWAIT) > 0)
            return true;
    }
    return false;
}

void pending_maps_release(const struct pending_maps *pending_maps, const struct visit *visit)
{
    if (visit->is_stopped)
        send(pending_maps->holders[pending_maps->turn].socket, visit, sizeof *visit, MSG_NOSIGNAL);
}

void pending_maps_close(struct pending_maps *pending_maps)
{
    for (int i = 0; i < pending_maps->count; i++) {
        shutdown(pending_maps->holders[i].socket, SHUT_RDWR);
        close(pending_maps->holders[i].socket);
    }
    for (int i = 0; i < pending_maps->count; i++)
        waitpid(pending_maps->holders[i].pid, NULL, 0);
    *pending_maps = (struct pending_maps){0};
}
