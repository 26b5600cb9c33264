#include "trapstat/traps.h"

#include "base/clock.h"
#include "base/nearest.h"
#include "base/parse.h"
#include "cli/cpu_run.h"
#include "cli/sets.h"
#include "cli/track/job.h"
#include "trapstat/irq_columns.h"

#include <stdlib.h>

struct watch {
    struct ctr_session *session;
    const struct ctr_trap_request *request;
    struct ctr_cpu_run cpu_run;
    struct ctr_irq_columns irqs;
    struct ctr_set counted; /* the set at the start: counters need one that does not grow */
    ctr_cpus chosen;        /* by --cpus; empty for all */
    bool is_running, has_fresh_read;
};

static const char *read_cpuset(struct ctr_machine *machine, const char *name)
{
    static const char *const parents[] = {"", "/sys/fs/cgroup/", "/sys/fs/cgroup/cpuset/",
                                          "/sys/fs/cgroup/unified/"};
    static const char *const files[] = {"cpuset.cpus.effective", "cpuset.effective_cpus",
                                        "cpuset.cpus"};
    const char *list = NULL;

    for (size_t i = 0; !list && i < CTR_LENGTH(parents) * CTR_LENGTH(files); i++)
        list = ctr_machine_read(machine, "%s%s/%s", parents[i / CTR_LENGTH(files)], name,
                                files[i % CTR_LENGTH(files)]);
    return list;
}

/* A cpuset is read at each tick, since CPUs move between them. */
static bool follow_cpuset(struct watch *watch, struct ctr_pool *scratch)
{
    const char *list = read_cpuset(watch->session->machine, watch->request->cpuset);
    ctr_cpus members;

    if (!list || !ctr_cpus_parse(scratch, list, &members)) {
        ctr_error_set(&watch->session->error, ENOENT, !watch->is_running,
                      "there is no cpuset '%.200s'; name a directory under /sys/fs/cgroup that has "
                      "the cpuset controller",
                      watch->request->cpuset);
        return false;
    }
    CTR_EACH (counters, watch->cpu_run.all)
        counters->is_left_out = !ctr_cpus_have(&members, counters->target.cpu);
    return true;
}

static int compare_cpus(const void *a, const void *b)
{
    return ((const struct ctr_cpu_counters *)a)->target.cpu -
           ((const struct ctr_cpu_counters *)b)->target.cpu;
}

static void add_new_cpus(struct watch *watch, const ctr_cpus *cpus)
{
    struct ctr_cpu_run *cpu_run = &watch->cpu_run;
    size_t known = cpu_run->all.count;

    CTR_EACH (cpu, *cpus) {
        const struct ctr_cpu_counters wanted = {.target.cpu = *cpu};

        if ((watch->chosen.count && !ctr_cpus_have(&watch->chosen, *cpu)) ||
            (known && bsearch(&wanted, cpu_run->all.items, known, sizeof wanted, compare_cpus)))
            continue;
        struct ctr_cpu_counters *added = ctr_cpu_run_add_cpu(cpu_run, *cpu);
        added->turns.items[0].set = &watch->counted;
        if (watch->is_running) /* if this fails, it is tried again at each tick */
            ctr_cpu_counters_open(watch->session, added);
    }
    if (cpu_run->all.count > known)
        qsort(cpu_run->all.items, cpu_run->all.count, sizeof *cpu_run->all.items, compare_cpus);
}

static bool prepare(void *context)
{
    struct watch *watch = context;
    struct ctr_pool scratch = {0};
    bool has_irqs = watch->request->layout == CTR_LAYOUT_TRAPS;
    bool is_well = !has_irqs || watch->has_fresh_read ||
                   ctr_irq_columns_read(&watch->irqs, watch->cpu_run.pace.retakes);

    watch->has_fresh_read = false;
    if (is_well && (has_irqs || !watch->is_running)) {
        ctr_cpus cpus = has_irqs ? ctr_irq_columns_cpus(&watch->irqs, &scratch)
                                 : ctr_online_cpus(watch->session->machine);

        is_well =
            watch->is_running || ctr_check_online(&cpus, &watch->chosen, &watch->session->error);
        add_new_cpus(watch, &cpus);
    }
    is_well = is_well && (!watch->request->cpuset || follow_cpuset(watch, &scratch));
    ctr_pool_free(&scratch);
    return is_well;
}

static void complete(void *context, const struct ctr_cpu_counters *counters, struct ctr_row *row)
{
    const struct watch *watch = context;

    if (watch->request->layout == CTR_LAYOUT_TRAPS)
        ctr_irq_columns_fill(&watch->irqs, counters->target.cpu, row);
}

struct search {
    struct ctr_nearest nearest;
    bool is_found;
};

static void look_for_trap(void *context, const char *name, const char *origin,
                          const char *description)
{
    struct search *search = context;

    (void)origin;
    (void)description;
    search->is_found |= ctr_key_is_named(name, search->nearest.typed);
    ctr_nearest_consider(&search->nearest, name);
}

static bool find_trap(struct ctr_session *session, struct ctr_irq_columns *irqs, const char *name)
{
    struct search search = {.nearest.typed = name};
    bool is_since_boot = irqs && irqs->is_since_boot;

    if (!is_since_boot)
        ctr_list_counted_traps(session, look_for_trap, &search);
    if (irqs)
        ctr_irq_columns_list(irqs, look_for_trap, &search);
    if (search.is_found)
        return true;
    ctr_error_set(&session->error, EINVAL, true, "unknown trap '%.100s'", name);
    ctr_nearest_append(&search.nearest, &session->error);
    ctr_error_append(&session->error,
                     is_since_boot ? "; --since-boot has only the interrupts of trapstat -l"
                     : irqs        ? "; see trapstat -l"
                            : " for a program; interrupts belong to none, and need --system-wide");
    return false;
}

static bool check_named_traps(struct ctr_session *session, struct ctr_irq_columns *irqs)
{
    const char *only = session->options.display.only;

    for (char *rest = only ? ctr_pool_copy(&session->pool, only) : NULL; rest;)
        if (!find_trap(session, irqs, ctr_trim(strsep(&rest, ","))))
            return false;
    return true;
}

/* Checked here, since the view cannot tell a mistyped trap from one that has not fired yet. */
static bool check_sort_keys(struct ctr_session *session, struct ctr_irq_columns *irqs)
{
    const char *keys = session->options.display.sort;

    if (!keys || !session->run.layout->is_sparse || strcmp(keys, CTR_SORT_BUSIEST) == 0)
        return true;
    for (char *rest = ctr_pool_copy(&session->pool, keys); rest;) {
        const char *key = ctr_trim(strsep(&rest, ","));

        if (ctr_set_find_metric(irqs->set, key) < 0 &&
            ctr_name_index(ctr_id_names, CTR_IDS, key) < 0 && !find_trap(session, irqs, key))
            return false;
    }
    return true;
}

static bool probe_set(struct ctr_session *session, struct ctr_set *set,
                      struct ctr_probe_options probing)
{
    /* A trap that was named must be counted. */
    CTR_EACH (event, set->events) {
        if (session->options.display.only && event->missing)
            return ctr_fail(&session->error, ENOTSUP, "cannot count '%s': %s", event->key,
                            event->missing);
        event->is_optional &= !session->options.display.only;
    }
    if (!ctr_session_add_metrics(session) || !ctr_session_probe(session, set, probing))
        return false;
    if (!session->options.is_dry_run && ctr_machine_is_live(session->machine))
        ctr_set_group_metrics(session->machine, &session->pool, set);
    ctr_note_modes(&session->builder, set);
    return (session->run.layout->is_sparse && probing.is_cpu_wide) ||
           ctr_check_trap_set(session, set);
}

/*
 * The kernel keeps 32 bits of each count, and no sign of a wrap. A CPU takes at most about a
 * million interrupts a second; and a wrapped count is unlikely to be small.
 */
static void mark_possible_wraps(struct ctr_row *row, double seconds)
{
    const uint64_t small = 1 << 20;

    for (struct ctr_count *count = row->counts; count < row->counts + row->width; count++)
        if (ctr_has_value(count) && count->value >= small &&
            seconds * 1e6 >= 0x1p32 + (double)count->value) {
            count->missing_parts = 1;
            count->reason = "the kernel's count may have wrapped at 32 bits since boot; measure an "
                            "interval instead";
        }
}

static bool report_since_boot(struct watch *watch)
{
    struct ctr_session *session = watch->session;
    char *uptime = ctr_machine_read(session->machine, "/proc/uptime");
    double seconds = 0;

    if (!uptime || !ctr_parse_real(strsep(&uptime, " "), &seconds) || seconds < 0 || seconds > 1e9)
        seconds = 0;
    session->options.display.shows_counts = true;
    if (!ctr_session_open_report(session))
        return false;
    ctr_report_start(session->report);
    CTR_EACH (counters, watch->cpu_run.all) {
        if (counters->is_left_out)
            continue;
        struct ctr_row *row =
            ctr_session_row(session, CTR_TICK, 0, (int64_t)(seconds * (double)CTR_SECOND));
        row->subject = counters->subject;
        row->span = row->time;
        ctr_irq_columns_fill(&watch->irqs, counters->target.cpu, row);
        mark_possible_wraps(row, seconds);
    }
    ctr_session_emit(session);
    return true;
}

static bool watch_cpus(struct watch *watch)
{
    struct ctr_session *session = watch->session;
    const char *list = session->options.display.cpus;

    if (list && !ctr_cpus_choose(&session->pool, list, &watch->chosen, &session->error))
        return false;
    if (!prepare(watch) || !check_named_traps(session, &watch->irqs) ||
        !probe_set(session, watch->irqs.set, (struct ctr_probe_options){.is_cpu_wide = true}) ||
        !check_sort_keys(session, &watch->irqs))
        return false;
    CTR_EACH (event, watch->irqs.set->events)
        CTR_APPEND(&session->pool, watch->counted.events) = *event;
    /* With interrupts, the columns of /proc/interrupts tell of new CPUs. */
    if (watch->request->layout != CTR_LAYOUT_TRAPS)
        ctr_cpu_run_await_offline(&watch->cpu_run);
    watch->is_running = true;
    /* A captured tree does not move while the counters are opened, so its first read will do. */
    watch->has_fresh_read = !ctr_machine_is_live(session->machine);
    return watch->request->is_since_boot ? report_since_boot(watch)
                                         : ctr_cpu_run_run(&watch->cpu_run);
}

bool ctr_measure_traps(struct ctr_session *session, const struct ctr_trap_request *request)
{
    struct ctr_set *set = ctr_build_trap_set(session, request->layout, !request->is_since_boot);
    struct watch watch = {
        .session = session,
        .request = request,
        .cpu_run = {.session = session,
                    .context = &watch,
                    .prepare = prepare,
                    .complete = complete},
        .irqs = {.session = session, .set = set, .is_since_boot = request->is_since_boot},
    };

    if (!set)
        return false;
    if ((session->options.command || session->options.pid) && !request->is_system_wide) {
        session->run.layout = ctr_layout_find(session->run.layout->name, true);
        return check_named_traps(session, NULL) &&
               probe_set(session, set, (struct ctr_probe_options){.has_usage = true}) &&
               ctr_track(session);
    }

    bool is_well = watch_cpus(&watch);
    ctr_irq_columns_free(&watch.irqs);
    return is_well;
}
