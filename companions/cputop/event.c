#include "cputop/event.h"

#include "base/clock.h"
#include "base/parse.h"
#include "cli/sets.h"
#include "cputop/cputop.h"
#include "cputop/precision.h"
#include "machine/access.h"
#include "machine/topology.h"

#include <inttypes.h>
#include <unistd.h>

enum {
    DEFAULT_FREQUENCY = 997,      /* a prime, so as not to keep step with anything periodic */
    SHORTEST_CLOCK_PERIOD = 10000 /* nanoseconds; the kernel lengthens any below it, silently */
};

/* cpu_core, cpu_atom and the like. */
static bool is_hybrid(const struct ctr_pmu *pmu)
{
    return ctr_after(pmu->name, "cpu_");
}

static struct perf_event_attr attr_of(const struct sampled_event *sampled,
                                      const struct ctr_encoding *encoding)
{
    struct perf_event_attr attr = ctr_member_attr(&(struct ctr_member){*encoding, sampled->event});

    attr.read_format = 0;
    /* A clock's count ignores exclude_user and exclude_kernel, but its samples obey them. */
    attr.exclude_kernel = !(sampled->event->mode & CTR_KERNEL);
    attr.exclude_idle = ctr_event_is_clock(sampled->event);
    attr.precise_ip = sampled->event->precision & CTR_HIGHEST_PRECISION;
    attr.freq = sampled->frequency != 0;
    attr.sample_period = sampled->frequency ? sampled->frequency : sampled->period;
    return attr;
}

/* Intel's hybrid PMUs list only online cores, so one that came online since is looked up. */
static bool serves(struct ctr_machine *machine, const struct ctr_pmu *pmu, int cpu)
{
    if (!pmu || ctr_cpus_have(&pmu->cpus, cpu))
        return true;
    if (!is_hybrid(pmu))
        return !pmu->cpus.count;
    CTR_EACH (other, *ctr_core_pmus(machine))
        if (ctr_cpus_have(&(*other)->cpus, cpu))
            return false;

    struct ctr_pool pool = {0};
    ctr_cpus cpus = {0};
    bool is_listed = ctr_machine_cpus(machine, &pool, &cpus,
                                      "/sys/bus/event_source/devices/%s/cpus", pmu->name) &&
                     ctr_cpus_have(&cpus, cpu);
    ctr_pool_free(&pool);
    return is_listed;
}

bool event_attr(struct ctr_machine *machine, const struct sampled_event *sampled, int cpu,
                struct perf_event_attr *attr)
{
    CTR_EACH (encoding, sampled->event->encodings) {
        if (encoding->weight && serves(machine, encoding->pmu, cpu)) {
            *attr = attr_of(sampled, encoding);
            return true;
        }
    }
    return false;
}

/*
 * Intel's hybrid driver refuses to copy an event of an offline core, which fails the fork of a task
 * that has one. A CPU's own events are never copied.
 */
static bool choose_owner(struct ctr_session *session, struct sampled_event *sampled,
                         bool is_default)
{
    bool is_at_risk = false;

    CTR_EACH (encoding, sampled->event->encodings)
        is_at_risk |= encoding->pmu && is_hybrid(encoding->pmu);
    sampled->is_on_cpus = is_system_wide(session) ||
                          (is_at_risk && !ctr_access_error(session->machine, CTR_CPU_WIDE));
    sampled->can_fail_forks = is_at_risk && !sampled->is_on_cpus;
    return !(sampled->can_fail_forks && is_default) ||
           ctr_fail(
               &session->error, EACCES,
               "on this hybrid CPU, sampling cycles can fail the target's forks as a core goes "
               "offline, except with CAP_PERFMON or kernel.perf_event_paranoid at 0; "
               "-c cycles does so anyway");
}

static bool check_single(const struct ctr_set *set, struct ctr_error *error)
{
    if (set->events.count != 1)
        return ctr_misuse(error, "cputop samples one event, and '%.200s' is not one", set->label);

    const struct ctr_event *event = set->events.items;
    CTR_EACH (encoding, event->encodings) {
        if (encoding->pmu && encoding->pmu->role == CTR_PMU_UNCORE)
            return ctr_misuse(error,
                              "'%.200s' is counted outside the cores, where no code is "
                              "running; use busstat",
                              event->key);
        if (encoding > event->encodings.items && encoding->pmu == encoding[-1].pmu)
            return ctr_fail(error, ENOTSUP,
                            "'%.200s' is a sum of several counters on this CPU, which cannot be "
                            "sampled; name one of them (see --list)",
                            event->key);
    }
    return true;
}

/* Whether user mode alone still gives a true picture of user code. */
static bool happens_in_user_mode(const struct ctr_event *event)
{
    int id = ctr_event_software_id(event);

    return ctr_event_is_clock(event) || ctr_event_is_hardware(event) ||
           id == PERF_COUNT_SW_PAGE_FAULTS || id == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
           id == PERF_COUNT_SW_PAGE_FAULTS_MAJ;
}

/* The note to give if the event is used, or NULL. */
static const char *choose_mode(struct ctr_session *session, struct ctr_set *set)
{
    struct ctr_event *event = set->events.items;
    struct ctr_error refusal;

    if (!event->is_mode_fixed && precision_uses_ibs(session->machine, event)) {
        event->mode = CTR_BOTH_MODES;
        event->is_mode_fixed = true;
        return "AMD's IBS cannot leave out kernel mode, so this samples both modes";
    }
    if (event->is_mode_fixed || event->mode != CTR_BOTH_MODES || !happens_in_user_mode(event) ||
        session->options.is_dry_run || is_system_wide(session))
        return NULL;

    int code = ctr_access_error(session->machine, CTR_OWN_KERNEL);
    if (!code)
        return NULL;
    event->mode = CTR_USER;
    event->is_mode_fixed = true;
    ctr_explain_refusal(session->machine, CTR_OWN_KERNEL, code, &refusal);
    return ctr_pool_printf(&session->pool, "sampling user mode only: %s", refusal.message);
}

static bool choose_rate(struct ctr_session *session, struct sampled_event *sampled)
{
    long highest = ctr_machine_number(session->machine, INT32_MAX,
                                      "/proc/sys/kernel/perf_event_max_sample_rate");

    sampled->frequency = request.frequency;
    sampled->period = request.period ? request.period : sampled->event->period;
    if (sampled->event->period && (request.frequency || request.period))
        return ctr_misuse(&session->error,
                          "the event has a period of its own; leave out -F and --period");
    if (sampled->frequency > (uint64_t)highest)
        return ctr_fail(&session->error, EINVAL,
                        "%" PRIu64 " Hz is above kernel.perf_event_max_sample_rate, which is %ld; "
                        "ask for less, or raise that",
                        sampled->frequency, highest);
    if (ctr_event_is_clock(sampled->event) &&
        (sampled->frequency > CTR_SECOND / SHORTEST_CLOCK_PERIOD ||
         (sampled->period && sampled->period < SHORTEST_CLOCK_PERIOD)))
        return ctr_misuse(&session->error,
                          "a clock counts nanoseconds, and can be sampled once in %d at most; "
                          "give a longer --period, or a lower -F",
                          SHORTEST_CLOCK_PERIOD);
    if (sampled->frequency || sampled->period)
        return true;
    /* Faults and tracepoints come in bursts, which a frequency would follow too slowly. */
    if (ctr_event_is_clock(sampled->event) || ctr_event_is_hardware(sampled->event))
        sampled->frequency = highest < DEFAULT_FREQUENCY ? (uint64_t)highest : DEFAULT_FREQUENCY;
    else
        sampled->period = 1;
    return true;
}

/* 0, or the errno value with which the kernel refuses it. */
static int probe(const struct sampled_event *sampled, const struct ctr_encoding *encoding, int cpu,
                 bool is_precise)
{
    struct perf_event_attr attr = attr_of(sampled, encoding);

    attr.disabled = 1;
    if (!is_precise)
        attr.precise_ip = 0;
    return ctr_perf_try(&attr, cpu < 0 ? 0 : -1, cpu);
}

/* IBS is per CPU only in Linux 6.1, and a PEBS event may take less than its PMU's highest. */
static bool check_precision(struct ctr_session *session, const struct sampled_event *sampled,
                            const struct ctr_encoding *encoding, struct ctr_event *event,
                            bool takes_best)
{
    int cpu = -1, code;

    if (is_system_wide(session) && precision_uses_ibs(session->machine, event)) {
        ctr_cpus online = ctr_online_cpus(session->machine);

        cpu = online.count ? online.items[0] : 0;
    }
    while ((code = probe(sampled, encoding, cpu, true)) && takes_best && event->precision > 1)
        event->precision--;
    return !code || precision_explain(session->machine, event, is_system_wide(session), code,
                                      &session->error);
}

/* Some PMUs count and cannot interrupt, above all under a hypervisor. */
static bool check_interrupts(struct ctr_session *session, const struct sampled_event *sampled,
                             struct ctr_event *event, bool takes_best)
{
    CTR_EACH (encoding, event->encodings) {
        if (!encoding->weight || !encoding->pmu || session->options.is_dry_run)
            continue;

        int code = probe(sampled, encoding, -1, false);
        if (code == EMFILE)
            return ctr_explain_descriptors(0, &session->error);
        if (code)
            return ctr_fail(&session->error, code,
                            "the PMU %s can count '%.200s' but not sample it; try -c cpu-clock",
                            encoding->pmu->name, event->key);
        if (event->precision && !check_precision(session, sampled, encoding, event, takes_best))
            return false;
    }
    return true;
}

static bool try_event(struct ctr_session *session, const char *spec, bool is_default,
                      struct sampled_event *sampled)
{
    struct ctr_set *set = ctr_build_spec(&session->builder, spec);

    if (!set || !check_single(set, &session->error))
        return false;

    struct ctr_event *event = set->events.items;
    bool takes_best = event->precision == CTR_BEST_PRECISION;
    if (is_default)
        event->mode = CTR_BOTH_MODES;
    sampled->event = event;

    const char *note = choose_mode(session, set);
    if (!ctr_session_probe(session, set,
                           (struct ctr_probe_options){.is_cpu_wide = is_system_wide(session)}) ||
        !choose_owner(session, sampled, is_default) || !choose_rate(session, sampled) ||
        !precision_choose(session->machine, event, sampled->period, &session->error) ||
        !check_interrupts(session, sampled, event, takes_best))
        return false;
    if (takes_best)
        ctr_session_note(session, "the highest precision here is :%.*s", (int)event->precision,
                         "ppp");
    if (note)
        ctr_session_note(session, "%s", note);
    if (sampled->can_fail_forks)
        ctr_session_note(session,
                         "the target's forks can fail for a moment if a core goes offline; "
                         "CAP_PERFMON or -c cpu-clock avoids that");
    if (sampled->event->lacks_a_kind)
        ctr_session_note(session, "one kind of core has no such event, and gives no samples");
    ctr_note_modes(&session->builder, set);
    CTR_APPEND(&session->pool, session->run.sets) = set;
    return true;
}

bool event_choose(struct ctr_session *session, struct sampled_event *sampled)
{
    const struct ctr_options *options = &session->options;

    session->catalog.is_for_samples = true;
    if (options->choices.count)
        return try_event(session, options->choices.items->text, false, sampled);
    if (!ctr_core_pmus(session->machine)->count)
        ctr_session_note(session,
                         "this machine has no hardware PMU, so this samples the CPU clock");
    else if (try_event(session, "cycles", true, sampled))
        return true;
    else
        ctr_session_note(session, "sampling the CPU clock: %s", session->error.message);
    return try_event(session, "cpu-clock", true, sampled);
}
