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

static bool start_holder(struct pending_maps *self, const struct kernel *kernel,
                         const cpu_set_t *cpus)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return false;

    pid_t pid = fork();
    if (pid == 0)
        holder_serve(
            (struct holder){ends[1], kernel_map(kernel, self->count ? "second_bell" : "first_bell"),
                            kernel_map(kernel, "pending_maps"), kernel_map(kernel, "holding")});
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return false;
    }
    self->holders[self->count].pid = pid;
    self->holders[self->count++].socket = ends[0];
    /* If these fail, the holder only has more latency. */
    sched_setaffinity(pid, sizeof *cpus, cpus);
    if (sched_setscheduler(pid, SCHED_FIFO,
                           &(struct sched_param){sched_get_priority_max(SCHED_FIFO)}) != 0)
        sched_setscheduler(pid, SCHED_FIFO, &(struct sched_param){1});
    return true;
}

bool pending_maps_open(struct pending_maps *self, const struct kernel *kernel,
                       struct ctr_followed *target)
{
    struct ctr_error *error = &kernel->session->error;
    cpu_set_t all = {0}, halves[2] = {0};
    int cpus = 0;

    sched_getaffinity(0, sizeof all, &all);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &all))
            CPU_SET(cpu, &halves[cpus++ % 2]);
    while (self->count < (cpus == 1 ? 1 : 2))
        if (!start_holder(self, kernel, &halves[self->count]))
            return ctr_fail(error, errno, "cannot start a process: %s", strerror(errno));
    for (int i = 0; i < self->count; i++) {
        struct hold ready;

        if (recv(self->holders[i].socket, &ready, sizeof ready, 0) <= 0)
            return ctr_fail(error, ENOMEM, "cannot start a process: it ran out of memory");
        if (!ctr_followed_watch(target, self->holders[i].socket, EPOLLIN | EPOLLET))
            return false;
    }
    bpf_map_update_elem(kernel_map(kernel, "holding"), &(uint32_t){HOLDING_TIMEOUT},
                        &(uint32_t){cpus == 1 ? TIMEOUT_ON_ONE_CPU : TIMEOUT}, BPF_ANY);
    return true;
}

bool pending_maps_next(struct pending_maps *self, struct hold *hold)
{
    for (int i = 0; i < self->count; i++) {
        self->turn = (self->turn + 1) % self->count;
        if (recv(self->holders[self->turn].socket, hold, sizeof *hold, MSG_DONTWAIT) > 0)
            return true;
    }
    return false;
}

void pending_maps_release(const struct pending_maps *self, const struct hold *hold)
{
    if (hold->is_stopped)
        send(self->holders[self->turn].socket, hold, sizeof *hold, MSG_NOSIGNAL);
}

void pending_maps_close(struct pending_maps *self)
{
    for (int i = 0; i < self->count; i++) {
        shutdown(self->holders[i].socket, SHUT_RDWR);
        close(self->holders[i].socket);
    }
    for (int i = 0; i < self->count; i++)
        waitpid(self->holders[i].pid, NULL, 0);
    *self = (struct pending_maps){0};
}
