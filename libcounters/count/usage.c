#include "count/usage.h"

#include "base/clock.h"
#include "base/parse.h"
#include "machine/process.h"

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

bool ctr_sets_need_usage(const ctr_sets *sets)
{
    CTR_EACH (set, *sets)
        CTR_EACH (event, (*set)->events)
            if (event->source == CTR_FROM_RUSAGE)
                return true;
    return false;
}

struct ctr_usage ctr_usage_from_rusage(const struct rusage *usage)
{
    return (struct ctr_usage){.figures = {
                                  [CTR_MINOR_FAULTS] = (uint64_t)usage->ru_minflt,
                                  [CTR_MAJOR_FAULTS] = (uint64_t)usage->ru_majflt,
                                  [CTR_SWITCHES] = (uint64_t)(usage->ru_nvcsw + usage->ru_nivcsw),
                                  [CTR_CPU_TIME] = (uint64_t)(ctr_timeval_ns(usage->ru_utime) +
                                                              ctr_timeval_ns(usage->ru_stime)),
                              }};
}

struct ctr_usage ctr_usage_of_self(void)
{
    struct rusage raw = {0};

    getrusage(RUSAGE_THREAD, &raw);

    struct ctr_usage usage = ctr_usage_from_rusage(&raw);
    usage.figures[CTR_CPU_TIME] = (uint64_t)ctr_clock(CLOCK_THREAD_CPUTIME_ID);
    return usage;
}

struct rusage ctr_usage_of_zombie(pid_t pid)
{
    struct rusage usage = {0};
    siginfo_t ignored;

    syscall(SYS_waitid, P_PID, pid, &ignored, WEXITED | WNOHANG | WNOWAIT, &usage);
    return usage;
}

static uint64_t ticks_to_ns(uint64_t ticks)
{
    return ticks * (uint64_t)(CTR_SECOND / sysconf(_SC_CLK_TCK));
}

static bool read_thread(struct ctr_machine *machine, pid_t pid, pid_t tid, struct ctr_usage *usage)
{
    struct ctr_stat stat = ctr_stat_of(machine, pid, tid);
    uint64_t voluntary, forced;

    if (!stat.state)
        return false;

    const char *status = ctr_status_of(machine, pid, tid);
    if (!ctr_field_count(status, "voluntary_ctxt_switches", &voluntary) ||
        !ctr_field_count(status, "nonvoluntary_ctxt_switches", &forced))
        return false;
    *usage = (struct ctr_usage){
        .figures = {stat.fields[CTR_STAT_MINOR], stat.fields[CTR_STAT_MAJOR], voluntary + forced,
                    ticks_to_ns(stat.fields[CTR_STAT_USER] + stat.fields[CTR_STAT_SYSTEM])}};
    return true;
}

bool ctr_usage_of_thread(struct ctr_machine *machine, pid_t pid, pid_t tid, struct ctr_usage *usage)
{
    if (!read_thread(machine, pid, tid, usage))
        return false;
    /* stat has only whole clock ticks. */
    usage->figures[CTR_CPU_TIME] =
        (uint64_t)ctr_run_time_of(machine, pid, tid, (int64_t)usage->figures[CTR_CPU_TIME]);
    return true;
}

int64_t ctr_cpu_time_of(pid_t pid)
{
    clockid_t clock;

    return clock_getcpuclockid(pid, &clock) == 0 ? ctr_clock(clock) : -1;
}

struct ctr_usage ctr_usage_of_process(struct ctr_machine *machine, pid_t pid)
{
    struct ctr_stat stat = ctr_stat_of(machine, pid, 0);
    int64_t cpu_time = ctr_cpu_time_of(pid);

    return (struct ctr_usage){.figures = {stat.fields[CTR_STAT_MINOR], stat.fields[CTR_STAT_MAJOR],
                                          0, cpu_time > 0 ? (uint64_t)cpu_time : 0}};
}

void ctr_usage_add(struct ctr_usage *sum, const struct ctr_usage *usage)
{
    for (size_t i = 0; i < CTR_USAGE_FIGURES; i++)
        sum->figures[i] += usage->figures[i];
}

/* Adds one process, and lists its children. */
static bool add_process(struct ctr_machine *machine, struct ctr_pool *pool, pid_t pid,
                        struct ctr_usage *usage, ctr_pids *children)
{
    struct ctr_stat stat = ctr_stat_of(machine, pid, 0);
    uint64_t live_faults = 0;

    if (!stat.state)
        return false;

    int64_t cpu_time = ctr_cpu_time_of(pid);
    ctr_pids threads = ctr_threads_of(pool, pid);
    usage->figures[CTR_MINOR_FAULTS] +=
        stat.fields[CTR_STAT_MINOR] + stat.fields[CTR_STAT_CHILD_MINOR];
    usage->figures[CTR_MAJOR_FAULTS] +=
        stat.fields[CTR_STAT_MAJOR] + stat.fields[CTR_STAT_CHILD_MAJOR];
    usage->figures[CTR_CPU_TIME] +=
        (cpu_time > 0 ? (uint64_t)cpu_time : 0) +
        ticks_to_ns(stat.fields[CTR_STAT_CHILD_USER] + stat.fields[CTR_STAT_CHILD_SYSTEM]);
    CTR_EACH (tid, threads) {
        struct ctr_usage thread;

        if (!read_thread(machine, pid, *tid, &thread))
            continue;
        usage->figures[CTR_SWITCHES] += thread.figures[CTR_SWITCHES];
        live_faults += thread.figures[CTR_MINOR_FAULTS];
        ctr_add_children(machine, pool, pid, *tid, children);
    }
    usage->departed +=
        stat.fields[CTR_STAT_CHILD_MINOR] +
        (stat.fields[CTR_STAT_MINOR] > live_faults ? stat.fields[CTR_STAT_MINOR] - live_faults : 0);
    return true;
}

bool ctr_usage_of_tree(struct ctr_machine *machine, pid_t pid, struct ctr_usage *usage)
{
    struct ctr_pool pool = {0};
    ctr_pids waiting = {0};

    /* Parents are read first, so a child that is reaped meanwhile is late, and never doubled. */
    *usage = (struct ctr_usage){0};
    bool exists = add_process(machine, &pool, pid, usage, &waiting);
    while (waiting.count) {
        pid_t child = waiting.items[--waiting.count];

        add_process(machine, &pool, child, usage, &waiting);
    }
    ctr_pool_free(&pool);
    return exists;
}

struct ctr_usage ctr_usage_take(struct ctr_usage *taken, const struct ctr_usage *now)
{
    struct ctr_usage delta = *now;

    for (size_t i = 0; i < CTR_USAGE_FIGURES; i++) {
        delta.figures[i] =
            now->figures[i] > taken->figures[i] ? now->figures[i] - taken->figures[i] : 0;
        taken->figures[i] += delta.figures[i];
    }
    if (now->departed > taken->departed && !delta.shortfalls[CTR_SWITCHES])
        delta.shortfalls[CTR_SWITCHES] =
            "/proc keeps no switches of threads and children that have ended";
    return delta;
}

static struct ctr_count figure(const struct ctr_usage *usage, enum ctr_usage_figure which)
{
    struct ctr_count count = ctr_exact(usage->figures[which]);

    count.reason = usage->shortfalls[which];
    count.missing_parts = count.reason != NULL;
    return count.reason && !count.value ? ctr_missing(count.reason) : count;
}

struct ctr_count ctr_usage_count(const struct ctr_usage *usage, const struct ctr_event *event)
{
    struct ctr_count minor = figure(usage, CTR_MINOR_FAULTS),
                     major = figure(usage, CTR_MAJOR_FAULTS);

    switch (ctr_event_software_id(event)) {
    case PERF_COUNT_SW_PAGE_FAULTS:
        ctr_count_add(&minor, &major);
        return minor;
    case PERF_COUNT_SW_PAGE_FAULTS_MIN:
        return minor;
    case PERF_COUNT_SW_PAGE_FAULTS_MAJ:
        return major;
    case PERF_COUNT_SW_CONTEXT_SWITCHES:
        return figure(usage, CTR_SWITCHES);
    default:
        return figure(usage, CTR_CPU_TIME);
    }
}

void ctr_usage_add_counts(const struct ctr_set *set, struct ctr_usage before,
                          const struct ctr_usage *after, struct ctr_count *sums)
{
    struct ctr_usage used = ctr_usage_take(&before, after);

    for (size_t i = 0; i < set->events.count; i++) {
        if (set->events.items[i].source == CTR_FROM_RUSAGE) {
            struct ctr_count count = ctr_usage_count(&used, &set->events.items[i]);

            ctr_count_add(&sums[i], &count);
        }
    }
}
