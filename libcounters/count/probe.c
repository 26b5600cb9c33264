#include "count/probe.h"

#include "count/topdown.h"
#include "count/trial.h"
#include "event/resolve.h"
#include "machine/access.h"

#include <unistd.h>

struct prober {
    struct ctr_machine *machine;
    struct ctr_pool *pool;
    struct ctr_probe_options options;
    struct ctr_error *error;
};

static bool refuse(const struct prober *prober, enum ctr_scope scope)
{
    return ctr_explain_refusal(prober->machine, scope, ctr_access_error(prober->machine, scope),
                               prober->error);
}

static bool is_in_usage(const struct ctr_event *event)
{
    switch (event->mode == CTR_BOTH_MODES ? ctr_event_software_id(event) : -1) {
    case PERF_COUNT_SW_TASK_CLOCK:
    case PERF_COUNT_SW_CPU_CLOCK:
    case PERF_COUNT_SW_PAGE_FAULTS:
    case PERF_COUNT_SW_PAGE_FAULTS_MIN:
    case PERF_COUNT_SW_PAGE_FAULTS_MAJ:
    case PERF_COUNT_SW_CONTEXT_SWITCHES:
        return true;
    default:
        return false;
    }
}

/* Without kernel mode, perf's own events read too low or 0, with no error. */
static bool check_task_access(const struct prober *prober, struct ctr_event *event)
{
    enum ctr_scope scope =
        ctr_event_is_clock(event) || event->mode == CTR_USER ? CTR_OWN_USER : CTR_OWN_KERNEL;

    if (!ctr_access_error(prober->machine, CTR_OWN_KERNEL) ||
        !ctr_access_error(prober->machine, scope))
        return true;
    if (ctr_event_is_hardware(event) && !event->is_mode_fixed) {
        event->mode = CTR_USER;
        return !ctr_access_error(prober->machine, CTR_OWN_USER) || refuse(prober, CTR_OWN_USER);
    }
    if (prober->options.has_usage && is_in_usage(event)) {
        event->source = CTR_FROM_RUSAGE;
        return true;
    }
    /* The kernel's other events are no reason to give up on the rest of the set. */
    event->is_optional |= prober->options.has_usage && ctr_event_software_id(event) >= 0 &&
                          event->mode == CTR_BOTH_MODES;
    return refuse(prober, scope);
}

/* 0, or the errno value with which the kernel refuses the encoding alone. */
static int probe(const struct prober *prober, const struct ctr_event *event,
                 const struct ctr_encoding *encoding)
{
    struct ctr_member members[2] = {{*encoding, event, 0}};
    bool is_uncore = encoding->pmu && encoding->pmu->role == CTR_PMU_UNCORE;
    int fds[2];

    if (is_uncore && !encoding->pmu->cpus.count)
        return ENODEV;

    size_t count = ctr_topdown_arrange(members, 1);
    size_t opened =
        ctr_members_open(members, count, is_uncore ? encoding->pmu->cpus.items[0] : -1, fds);
    int code = opened < count ? errno : 0;
    if (opened && encoding->type == PERF_TYPE_TRACEPOINT)
        CTR_APPEND(&prober->machine->pool, prober->machine->tracepoint_fds) = fds[--opened];
    while (opened)
        close(fds[--opened]);
    return code;
}

static bool is_unsupported(int code)
{
    return code == ENOENT || code == EINVAL || code == EOPNOTSUPP || code == ENODEV;
}

static bool explain_probe(const struct prober *prober, const struct ctr_encoding *encoding,
                          int code)
{
    if (!is_unsupported(code))
        return ctr_explain_refusal(prober->machine,
                                   prober->options.is_cpu_wide ? CTR_CPU_WIDE : CTR_OWN_KERNEL,
                                   code, prober->error);
    if (encoding->pmu == &ctr_absent_core)
        return ctr_explain_no_pmu(prober->machine, prober->error);
    return ctr_fail(prober->error, code, "%s%s does not support it; see --list",
                    encoding->pmu ? "the PMU " : "this kernel",
                    encoding->pmu ? encoding->pmu->name : "");
}

static bool counts_on_another_kind(const struct ctr_event *event, const struct ctr_pmu *kind)
{
    CTR_EACH (encoding, event->encodings)
        if (encoding->weight && encoding->pmu != kind)
            return ctr_event_is_hardware(event);
    return false;
}

/* cgroup-switches, for one, came with Linux 5.13. */
static bool is_in_every_kernel(const struct ctr_encoding *encoding)
{
    return encoding->type == PERF_TYPE_SOFTWARE && encoding->config[0] <= PERF_COUNT_SW_DUMMY;
}

static bool probe_encodings(const struct prober *prober, struct ctr_event *event)
{
    const struct ctr_pmu *pmu = event->encodings.items[0].pmu;

    if (pmu && pmu->quirks & CTR_OPEN_RESETS)
        return ctr_pmu_claim(prober->machine, pmu, prober->error);
    CTR_EACH (encoding, event->encodings) {
        int code =
            encoding->weight && !is_in_every_kernel(encoding) ? probe(prober, event, encoding) : 0;

        if (!code)
            continue;
        if (!is_unsupported(code) || !counts_on_another_kind(event, encoding->pmu))
            return explain_probe(prober, encoding, code);
        ctr_event_skip_kind(prober->machine, prober->pool, event, encoding->pmu);
        event->lacks_a_kind = true;
        return probe_encodings(prober, event);
    }
    return true;
}

static bool probe_event(const struct prober *prober, struct ctr_event *event)
{
    const struct ctr_pmu *pmu = event->encodings.items[0].pmu;
    bool is_cpu_wide = prober->options.is_cpu_wide;

    if (!is_cpu_wide && pmu && pmu->role == CTR_PMU_UNCORE)
        return ctr_misuse(prober->error,
                          "the PMU %s counts for the whole machine, not for a program; use busstat",
                          pmu->name);

    if (prober->options.opens_nothing)
        return true;

    bool is_allowed = is_cpu_wide ? !ctr_access_error(prober->machine, CTR_CPU_WIDE) ||
                                        refuse(prober, CTR_CPU_WIDE)
                                  : check_task_access(prober, event);
    /* The kernel checks permission first, but more of it would not make a PMU appear. */
    if (pmu == &ctr_absent_core && !is_allowed)
        return ctr_explain_no_pmu(prober->machine, prober->error);
    return is_allowed && (event->source != CTR_FROM_PERF || probe_encodings(prober, event));
}

bool ctr_set_probe(struct ctr_machine *machine, struct ctr_pool *pool, struct ctr_set *set,
                   struct ctr_probe_options options, struct ctr_error *error)
{
    const struct prober prober = {machine, pool, options, error};

    CTR_EACH (event, set->events) {
        if (event->missing || event->source != CTR_FROM_PERF || !event->encodings.count ||
            probe_event(&prober, event))
            continue;
        if (!event->is_optional || error->code == EMFILE) {
            ctr_error_prepend(error, "cannot count '%.200s': ", event->key);
            return false;
        }
        event->missing = ctr_pool_copy(pool, error->message);
    }
    return true;
}
