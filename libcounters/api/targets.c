/* Opening a handle's counters on a thread, a process, a CPU or a cgroup. */
#include "api/handle.h"

#include "count/attach.h"
#include "machine/cgroup.h"
#include "machine/topology.h"

#include <unistd.h>

static bool open_one(struct counters *counters, const struct ctr_target *target)
{
    struct ctr_setup *setup = &counters->setup;
    const struct ctr_plan *plan = ctr_plan_make(&setup->pool, setup->set, target->cpu, true);

    CTR_RESERVE(&setup->pool, counters->opened.items, counters->opened.count + 1);

    struct ctr_counters *opened =
        ctr_counters_open(setup->machine, plan, target, setup->builder.error);
    if (opened)
        counters->opened.items[counters->opened.count++] = opened;
    return opened;
}

static void find_shortcuts(struct counters *counters)
{
    const struct ctr_plan *plan = counters->opened.items[0]->plan;
    struct ctr_shortcut *shortcuts =
        CTR_NEW(&counters->setup.pool, struct ctr_shortcut, counters->event_count);
    bool has_pages = true;

    for (size_t i = 0; i < counters->event_count; i++) {
        if (plan->first_part[i + 1] != i + 1 || plan->parts.items[i].weight != 1 ||
            plan->parts.items[i].needs_slots)
            return;
        shortcuts[i].page = counters->pages[i];
        has_pages &= counters->pages[i] != NULL;
    }
    counters->shortcuts = has_pages ? shortcuts : NULL;
    counters->is_one_group = plan->groups.count == 1;
}

static bool open_thread(struct counters *counters)
{
    if (!open_one(counters, &(struct ctr_target){.cpu = -1}))
        return false;
    CTR_RESERVE(&counters->setup.pool, counters->pages,
                counters->opened.items[0]->plan->parts.count);
    if (counters->setup.has_pages)
        ctr_pages_map(counters->opened.items[0], counters->pages);
    find_shortcuts(counters);
    return true;
}

int64_t ctr_handle_counted_time(const struct counters *counters)
{
    int64_t counted = 0;

    CTR_EACH (opened, counters->opened)
        counted += (int64_t)(*opened)->latest->enabled;
    return counted;
}

static bool open_process(struct counters *counters)
{
    struct ctr_setup *setup = &counters->setup;
    struct ctr_plan *plan = ctr_plan_make(&setup->pool, setup->set, -1, true);
    const struct ctr_process_target target = {counters->pid, &plan, 1, plan->groups.count};
    bool is_attached =
        ctr_watch_process(setup->machine, counters->pid, setup->builder.error) >= 0 &&
        ctr_process_attach(&setup->builder, &target, &counters->opened);

    CTR_EACH (opened, counters->opened)
        if (ctr_counters_read(*opened))
            ctr_counters_restart(*opened);
    if (is_attached && counters->pid != getpid() && plan->parts.count)
        counters->times_at_open = (struct ctr_setid_times){
            ctr_handle_counted_time(counters),
            ctr_setid_watch_running(&counters->setid, setup->machine, counters->pid,
                                    counters->opened.count)};
    return is_attached;
}

static bool open_cgroup(struct counters *counters, const char *name)
{
    struct ctr_setup *setup = &counters->setup;
    ctr_cpus online = counters->online = ctr_online_cpus(setup->machine);
    int fd = ctr_cgroup_open(setup->machine, name ? name : "(none)", setup->builder.error);

    CTR_EACH (event, setup->set->events)
        if (ctr_event_is_uncore(event))
            return ctr_misuse(setup->builder.error,
                              "'%s' counts for the whole machine, not for a cgroup", event->key);
    CTR_EACH (cpu, online)
        if (fd < 0 ||
            !open_one(counters, &(struct ctr_target){
                                    .pid = -1, .cpu = *cpu, .is_cgroup = true, .cgroup_fd = fd}))
            return false;
    return fd >= 0;
}

bool ctr_handle_open_target(struct counters *counters, const struct counters_options *options)
{
    struct ctr_setup *setup = &counters->setup;
    int cpu = options->cpu;

    counters->pid = options->target == COUNTERS_PROCESS && options->pid ? options->pid : getpid();
    counters->tid = gettid();
    if (options->target == COUNTERS_THREAD)
        return open_thread(counters);
    if (options->target == COUNTERS_PROCESS)
        return open_process(counters);
    if (options->target == COUNTERS_CGROUP)
        return open_cgroup(counters, options->cgroup);

    ctr_cpus online = ctr_online_cpus(setup->machine);
    return ctr_check_online(&online, &(ctr_cpus){&cpu, 1}, setup->builder.error) &&
           open_one(counters, &(struct ctr_target){.pid = -1, .cpu = cpu});
}
