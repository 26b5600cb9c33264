#include "cputop/samplers.h"

#include "base/clock.h"
#include "count/attach.h"
#include "machine/access.h"
#include "machine/topology.h"

#include <linux/netlink.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    FORMAT_TIMES = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
    FORMAT_LOST = 1 << 4, /* older headers lack PERF_FORMAT_LOST */
    EVERY_TASK = -1,
    ATTACH_ROUNDS = 8,
    RING_WITHOUT_STACKS = 1 << 20,
    SAMPLES_IN_A_RING = 512,
    RINGS_IN_ALL = 256 << 20
};

/* All the rounds together wait for less time than a ring lasts. */
#define TIMEOUT_STEP (8 * CTR_MILLISECOND)

/* Zeroes for what cannot be read. */
static struct event_reading read_event(int fd)
{
    struct event_reading reading = {0};

    return fd >= 0 && read(fd, &reading, sizeof reading) > 0 ? reading : (struct event_reading){0};
}

static bool is_chosen(const struct samplers *samplers, int cpu)
{
    return !samplers->chosen.count || ctr_cpus_have(&samplers->chosen, cpu);
}

/* The descriptor, or -1 with errno. */
static int open_event(struct samplers *samplers, pid_t tid, const struct ring *ring)
{
    struct ctr_session *session = samplers->session;
    bool is_of_task = tid != EVERY_TASK;
    struct perf_event_attr attr;

    if (!is_chosen(samplers, ring->cpu) || (is_of_task && samplers->sampled->is_on_cpus) ||
        !event_attr(session->machine, samplers->sampled, ring->cpu, &attr))
        attr = (struct perf_event_attr){
            .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .exclude_kernel = 1};
    ask_for_records(&attr, samplers->layout, is_of_task || is_system_wide(session));
    attr.inherit = is_of_task;
    attr.disabled = attr.enable_on_exec = is_of_task && samplers->awaits_exec;
    attr.read_format = FORMAT_TIMES | (samplers->cannot_read_losses ? 0 : FORMAT_LOST);

    int fd = ctr_perf_open(&attr, tid, ring->cpu, -1, 0);
    if (fd < 0 && errno == EINVAL && !samplers->cannot_read_losses) {
        attr.read_format = FORMAT_TIMES;
        fd = ctr_perf_open(&attr, tid, ring->cpu, -1, 0);
        samplers->cannot_read_losses = fd >= 0;
    }
    if (fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) != 0) {
        int code = errno;

        close(fd);
        errno = code;
        return -1;
    }
    return fd;
}

/* On each CPU, since an inherited event can only have a ring if it is bound to one. */
static int open_on(struct samplers *samplers, pid_t tid)
{
    int code = 0;

    for (size_t i = 0; i < samplers->rings.all.count; i++) {
        int fd = -1;

        if (!code && !samplers->is_unavailable[i]) {
            fd = open_event(samplers, tid, &samplers->rings.all.items[i]);
            code = fd >= 0 || (errno == ENODEV && tid == EVERY_TASK) ? 0 : errno;
        }
        CTR_APPEND(&samplers->session->pool, samplers->fds) = fd;
    }
    return code;
}

/* Of a task, or -1 if none is open. */
static int newest_event(const struct samplers *samplers)
{
    size_t first = samplers->sampled->is_on_cpus ? samplers->present.count : 0;

    for (size_t i = samplers->fds.count; i-- > first;)
        if (samplers->fds.items[i] >= 0)
            return samplers->fds.items[i];
    return -1;
}

static bool explain(const struct samplers *samplers, int code, size_t threads)
{
    struct ctr_session *session = samplers->session;
    const struct ctr_options *options = &session->options;
    bool needs_kernel = samplers->sampled->event->mode & CTR_KERNEL;

    if (code == EMFILE)
        return ctr_explain_descriptors((threads + 1) * samplers->rings.all.count + 16,
                                       &session->error);
    if ((code == EACCES || code == EPERM) && options->pid &&
        !ctr_access_error(session->machine, needs_kernel ? CTR_OWN_KERNEL : CTR_OWN_USER))
        return ctr_fail(&session->error, code,
                        "no permission to sample process %d, which is another user's or is set-id; "
                        "run as that user or as root",
                        options->pid);
    ctr_explain_refusal(session->machine,
                        is_system_wide(session) ? CTR_CPU_WIDE
                        : needs_kernel          ? CTR_OWN_KERNEL
                                                : CTR_OWN_USER,
                        code, &session->error);
    ctr_error_prepend(&session->error, "cannot sample '%.200s': ", samplers->sampled->event->key);
    return false;
}

/* A thread's handle points to one of its descriptors. */
static bool open_thread(struct ctr_attach *attach, struct ctr_attached_thread *thread)
{
    struct samplers *samplers = attach->context;
    int code = open_on(samplers, thread->tid);

    if (code)
        return code == ESRCH || explain(samplers, code, attach->threads.count);

    int *fd = thread->handle = CTR_NEW(&attach->pool, int, 1);
    *fd = newest_event(samplers);
    return true;
}

/* A task's event is enabled only while the task runs. */
static bool has_run(struct ctr_attach *attach, void *fd)
{
    (void)attach;
    return read_event(*(int *)fd).time_enabled;
}

static int64_t timeout(struct ctr_attach *attach, unsigned round)
{
    (void)attach;
    return round < ATTACH_ROUNDS ? round * TIMEOUT_STEP : -1;
}

/*
 * No event is closed, so a thread that starts meanwhile may get a second, whose samples are dropped
 * later. Each copy costs the thread time, which is why the rounds are few.
 */
static bool attach_to_process(struct samplers *samplers)
{
    struct ctr_session *session = samplers->session;
    struct ctr_attach attach = {.machine = session->machine,
                                .error = &session->error,
                                .pid = session->options.pid,
                                .opens_newest_first = true,
                                .context = samplers,
                                .open = open_thread,
                                .has_run = has_run,
                                .timeout = timeout};
    bool is_open = ctr_attach(&attach);

    ctr_pool_free(&attach.pool);
    if (is_open && !attach.is_complete)
        ctr_session_note(session, "threads came and went too fast to be sure that all are sampled; "
                                  "start the program under cputop, or sample the whole system");
    return is_open;
}

static size_t ring_size(const struct samplers *samplers, size_t cpus)
{
    size_t size = RING_WITHOUT_STACKS;

    while (size < (size_t)samplers->layout.stack_size * SAMPLES_IN_A_RING &&
           2 * size * cpus <= RINGS_IN_ALL)
        size *= 2;
    return size;
}

/* "present" or "online". */
static ctr_cpus read_cpus(struct ctr_machine *machine, struct ctr_pool *pool, const char *which)
{
    ctr_cpus cpus;

    ctr_machine_cpus(machine, pool, &cpus, "/sys/devices/system/cpu/%s", which);
    return cpus;
}

/* Or -1. */
static int listen_for_uevents(void)
{
    const struct sockaddr_nl kernel = {.nl_family = AF_NETLINK, .nl_groups = 1};
    int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_KOBJECT_UEVENT);

    if (fd >= 0 && bind(fd, (const struct sockaddr *)&kernel, sizeof kernel) == 0)
        return fd;
    if (fd >= 0)
        close(fd);
    return -1;
}

bool samplers_heard_of_hotplug(struct samplers *samplers)
{
    char start[64] = ""; /* "ACTION@PATH" */
    bool has_heard = false;

    while (samplers->hotplug_fd >= 0 && recv(samplers->hotplug_fd, start, sizeof start - 1, 0) > 0)
        has_heard |= strstr(start, "line@/devices/system/cpu/") != NULL;
    return has_heard;
}

bool samplers_open(struct samplers *samplers, pid_t command)
{
    struct ctr_session *session = samplers->session;
    const ctr_cpus online = ctr_online_cpus(session->machine), *present = &samplers->present;
    const struct sampled_event *sampled = samplers->sampled;

    if (sampled->is_on_cpus || sampled->can_fail_forks)
        samplers->hotplug_fd = listen_for_uevents();
    samplers->present = read_cpus(session->machine, &session->pool, "present");
    if (!present->count)
        samplers->present = online;
    if (!rings_open(&samplers->rings, present, ring_size(samplers, present->count),
                    &session->error))
        return false;
    samplers->is_unavailable = CTR_NEW(&session->pool, bool, present->count);
    for (size_t i = 0; i < present->count && sampled->can_fail_forks; i++)
        samplers->is_unavailable[i] = !ctr_cpus_have(&online, present->items[i]);

    int code = sampled->is_on_cpus ? open_on(samplers, EVERY_TASK) : 0;
    if (!code && session->options.pid)
        return attach_to_process(samplers);
    samplers->awaits_exec = true;
    if (!code && command)
        code = open_on(samplers, command);
    samplers->awaits_exec = false;
    return !code || explain(samplers, code, 1);
}

/* An event's time stands still once its CPU has been offline. */
static bool is_running(int fd)
{
    uint64_t before = read_event(fd).time_enabled;

    return read_event(fd).time_enabled != before;
}

static void close_event(struct samplers *samplers, int *fd)
{
    samplers->earlier_losses += read_event(*fd).lost;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static void close_offline_cores(struct samplers *samplers, const ctr_cpus *online)
{
    if (!samplers->sampled->can_fail_forks || !online->count)
        return;
    for (size_t ring = 0; ring < samplers->present.count; ring++) {
        if (samplers->is_unavailable[ring] || ctr_cpus_have(online, samplers->present.items[ring]))
            continue;
        for (size_t i = ring; i < samplers->fds.count; i += samplers->present.count)
            close_event(samplers, &samplers->fds.items[i]);
        samplers->is_unavailable[ring] = true;
    }
}

/* Every task needs its own, as they did not inherit one. */
static void reopen_core(struct samplers *samplers, size_t ring, struct tasks *tasks)
{
    size_t place = ring;

    for (uint32_t n = 0; n < tasks->by_tid.count; n++) {
        struct task *task = ctr_map_at(&tasks->by_tid, n);

        if (task->has_exited || task->sweeps_gone || task->tid <= 0)
            continue;
        while (samplers->fds.count <= place)
            for (size_t i = 0; i < samplers->present.count; i++)
                CTR_APPEND(&samplers->session->pool, samplers->fds) = -1;
        samplers->fds.items[place] =
            open_event(samplers, task->tid, &samplers->rings.all.items[ring]);
        place += samplers->present.count;
        task->event_ids.count = 0;
    }
    samplers->is_unavailable[ring] = false;
}

/* Whether the ring's CPU, which is online, has been without its event. */
static bool restore_event(struct samplers *samplers, size_t ring, struct tasks *tasks)
{
    int *fd = &samplers->fds.items[ring];

    if (samplers->is_unavailable[ring]) {
        reopen_core(samplers, ring, tasks);
        return true;
    }
    if (!samplers->sampled->is_on_cpus || is_running(*fd))
        return false;
    close_event(samplers, fd);
    *fd = open_event(samplers, EVERY_TASK, &samplers->rings.all.items[ring]);
    return true;
}

static void note_missed(struct samplers *samplers, int cpu)
{
    ctr_cpus *missed = &samplers->missed;
    size_t place = missed->count;

    if (!is_chosen(samplers, cpu) || ctr_cpus_have(missed, cpu))
        return;
    CTR_APPEND(&samplers->session->pool, *missed) = cpu;
    for (; place && missed->items[place - 1] > cpu; place--)
        missed->items[place] = missed->items[place - 1];
    missed->items[place] = cpu;
}

bool samplers_follow_hotplug(struct samplers *samplers, struct tasks *tasks)
{
    struct ctr_pool pool = {0};
    const ctr_cpus online = read_cpus(samplers->session->machine, &pool, "online"),
                   *present = &samplers->present;
    bool has_gap = false;
    size_t ring = 0;

    close_offline_cores(samplers, &online);
    CTR_EACH (cpu, online) {
        while (ring < present->count && present->items[ring] < *cpu)
            ring++;
        if (ring == present->count || present->items[ring] != *cpu ||
            restore_event(samplers, ring, tasks)) {
            note_missed(samplers, *cpu);
            has_gap = true;
        }
    }
    ctr_pool_free(&pool);
    return has_gap;
}

void samplers_stop(struct samplers *samplers)
{
    CTR_EACH (fd, samplers->fds)
        if (*fd >= 0)
            ioctl(*fd, PERF_EVENT_IOC_DISABLE, 0);
}

struct event_reading samplers_total(const struct samplers *samplers)
{
    struct event_reading sum = {.lost = samplers->earlier_losses};

    CTR_EACH (fd, samplers->fds) {
        struct event_reading reading = read_event(*fd);

        sum.count += reading.count;
        sum.lost += reading.lost;
    }
    return sum;
}

/* A task's events are all enabled wherever it runs, and only that CPU's can run. */
double samplers_share_without_counter(const struct samplers *samplers)
{
    bool is_on_cpus = samplers->sampled->is_on_cpus;
    size_t cpus = samplers->present.count;
    uint64_t enabled = 0, running = 0, longest = 0;

    for (size_t i = 0; i < (is_on_cpus ? cpus : samplers->fds.count); i++) {
        if (is_on_cpus && !is_chosen(samplers, samplers->present.items[i]))
            continue;

        struct event_reading reading = read_event(samplers->fds.items[i]);
        running += reading.time_running;
        longest = MAX(longest, reading.time_enabled);
        if (is_on_cpus || (i + 1) % cpus == 0) {
            enabled += longest;
            longest = 0;
        }
    }
    return running < enabled ? 1 - (double)running / (double)enabled : 0;
}

void samplers_close(struct samplers *samplers)
{
    CTR_EACH (fd, samplers->fds)
        if (*fd >= 0)
            close(*fd);
    samplers->fds.count = 0;
    if (samplers->hotplug_fd >= 0)
        close(samplers->hotplug_fd);
    samplers->hotplug_fd = -1;
    rings_close(&samplers->rings);
}
