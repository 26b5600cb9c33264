/* cpustat: what is each CPU doing? */
#include "base/clock.h"
#include "base/parse.h"
#include "cli/cpu_run.h"
#include "cli/sets.h"
#include "cpustat/cpu_times.h"
#include "cpustat/soakers.h"
#include "machine/access.h"
#include "machine/cgroup.h"
#include "machine/sensors.h"

#include <inttypes.h>
#include <math.h>

static const char help[] =
    "cpustat: performance counters, CPU by CPU\n"
    "\n"
    "  cpustat 1                           the most useful view, each second\n"
    "  cpustat -c cycles,instructions,sys 1 4\n"
    "  cpustat --preset cache --by socket 1\n"
    "  cpustat --preset ipc --top 5 --watch 1\n"
    "\n"
    "usage: cpustat [options] [interval [count]]\n";

static ctr_names cgroups;
static bool with_sensors, soaks;
static const char *typed_period;

static bool take_period(struct ctr_session *session, const char *value)
{
    typed_period = value;
    return ctr_option_seconds(value, "period", false, &session->options.period, &session->error);
}

static bool take_cgroup(struct ctr_session *session, const char *path)
{
    if (!ctr_names_have(&cgroups, path))
        CTR_APPEND(&session->pool, cgroups) = path;
    return true;
}

static const struct ctr_option option_table[] = {
    CTR_SHARED('c', events),
    CTR_SHARED(0, preset),
    CTR_SHARED(0, multiplex),
    {'p', NULL, "PERIOD", "start a cycle of the sets every PERIOD seconds", .take = take_period,
     .traits = CTR_LIVE_ONLY},
    CTR_SHARED('n', no_header),
    CTR_SHARED('t', tsc),
    {'T', NULL, "u|d", "print epoch seconds or the date before each tick",
     CTR_STORE_OPTION(display.stamp), .choices = "u, d",
     .refusal = "-T takes u (epoch seconds) or d (the date), not '%.50s'"},
    {'s', NULL, NULL, "keep CPUs out of the idle loop while counting sys,nouser", CTR_STORE(soaks),
     .traits = CTR_LIVE_ONLY},
    {0, "cgroup", "PATH", "count only this cgroup; may be repeated", .take = take_cgroup,
     .traits = CTR_LIVE_ONLY | CTR_REPEATABLE},
    {0, "sensors", NULL, "add temperature and power", CTR_STORE(with_sensors),
     .traits = CTR_LIVE_ONLY},
    CTR_SHARED(0, cpus),
    CTR_SHARED(0, by),
    CTR_SOLARIS_11_OPTIONS,
    CTR_SHARED('D', debug),
    CTR_SHARED('h', event_help),
    CTR_MONITOR_OPTIONS,
    {0},
};

/* Most tools take a pid after -p. A real period is round, and comes with an interval or sets. */
static bool check_period(struct ctr_session *session)
{
    const struct ctr_options *options = &session->options;
    uint64_t number;

    if (!typed_period || !ctr_parse_count(typed_period, 10, &number))
        return true;

    /* A kernel thread has no arguments. */
    const char *arguments = ctr_machine_read(session->machine, "/proc/%" PRIu64 "/cmdline", number);
    bool is_process = arguments && *arguments;
    bool is_round = number <= 60 || number % 60 == 0;
    bool paces = options->has_pace_operands || options->choices.count > 1;

    if (is_process ? !is_round || !paces : !is_round && number > 1000)
        return ctr_misuse(&session->error,
                          "-p is a period in seconds, not a process; use cputrack -p %s, or write "
                          "the period as %s.0",
                          typed_period, typed_period);
    if (is_process && number > 1)
        ctr_session_note(session,
                         "-p %s is a period in seconds, and these counts are of whole "
                         "CPUs; for a process, use cputrack -p",
                         typed_period);
    return true;
}

static const struct sensor_column {
    const char *name;
    enum ctr_sensor_kind kind;
    enum ctr_combine combine;
} sensor_columns[] = {{"temp_celsius", CTR_TEMPERATURE, CTR_HIGHEST},
                      {"socket_watts", CTR_POWER, CTR_SUM_OF_SOCKETS}};

struct watch {
    struct ctr_session *session;
    struct ctr_cpu_run cpu_run;
    struct ctr_cpu_times *times; /* where perf is refused */
    struct ctr_soakers *soakers;
    ctr_sensors sensors;
    double *readings; /* one for each sensor; INFINITY until it is read in this tick */
};

static bool prepare(void *context)
{
    struct watch *watch = context;

    /* Reading a sensor can interrupt its CPU, and many CPUs share one. */
    for (size_t i = 0; i < watch->sensors.count; i++)
        watch->readings[i] = INFINITY;
    return !watch->times || ctr_cpu_times_read(watch->times, watch->cpu_run.pace.retakes);
}

static void add_readings(struct watch *watch, int cpu, struct ctr_row *row)
{
    const struct ctr_place *place = ctr_place_of(ctr_topology(watch->session->machine), cpu);

    for (size_t i = 0; place && i < CTR_LENGTH(sensor_columns); i++) {
        const struct ctr_sensor *sensor =
            ctr_sensor_near(&watch->sensors, sensor_columns[i].kind, place);
        int metric =
            ctr_set_find_metric(ctr_set_of(&watch->session->run, row), sensor_columns[i].name);
        if (!sensor || metric < 0)
            continue;

        double *reading = &watch->readings[sensor - watch->sensors.items];
        if (isinf(*reading))
            *reading = ctr_sensor_read(sensor);
        row->metrics[metric] = *reading;
    }
}

static void complete(void *context, const struct ctr_cpu_counters *counters, struct ctr_row *row)
{
    struct watch *watch = context;

    if (watch->times)
        ctr_cpu_times_fill(watch->times, counters->target.cpu, row);
    if (watch->sensors.count)
        add_readings(watch, counters->target.cpu, row);
}

static void resumed(void *context)
{
    const struct watch *watch = context;

    if (watch->soakers)
        ctr_soakers_follow(watch->soakers,
                           watch->session->run.sets.items[watch->cpu_run.all.items[0].active]);
}

static bool add_sensor_columns(struct watch *watch)
{
    struct ctr_session *session = watch->session;
    const struct ctr_topology *topology = ctr_topology(session->machine);
    bool has_any = false;

    if (!ctr_sensors_list(session->machine, &watch->sensors, &session->error))
        return false;
    watch->readings = CTR_NEW(&session->pool, double, watch->sensors.count);
    for (const struct sensor_column *column = sensor_columns;
         column < sensor_columns + CTR_LENGTH(sensor_columns); column++) {
        bool exists = false;

        CTR_EACH (place, topology->places)
            exists |= ctr_sensor_near(&watch->sensors, column->kind, place) != NULL;
        CTR_EACH (set, session->run.sets)
            CTR_APPEND(&session->pool, (*set)->metrics) =
                (struct ctr_metric){.name = column->name,
                                    .combine = column->combine,
                                    .is_hidden = !exists && column != sensor_columns};
        has_any |= exists;
    }
    if (!has_any)
        ctr_session_note(
            session,
            "libsensors finds no sensor of a CPU here, so temperature and power are missing; "
            "virtual machines have none, and others need the coretemp or k10temp module");
    return true;
}

static bool add_cpus(struct watch *watch, const ctr_cpus *cpus, const char *cgroup)
{
    int fd = cgroup ? ctr_cgroup_open(watch->session->machine, cgroup, &watch->session->error) : -1;

    CTR_EACH (cpu, *cpus) {
        struct ctr_cpu_counters *counters = ctr_cpu_run_add_cpu(&watch->cpu_run, *cpu);

        counters->subject.label[CTR_CGROUP] = cgroup;
        counters->target.is_cgroup = cgroup;
        counters->target.cgroup_fd = fd;
    }
    return !cgroup || fd >= 0;
}

static bool check_cgroup_events(struct ctr_session *session)
{
    CTR_EACH (set, session->run.sets)
        CTR_EACH (event, (*set)->events)
            if (ctr_event_is_uncore(event))
                return ctr_misuse(&session->error,
                                  "'%s' counts for the whole machine, not for a cgroup; leave "
                                  "out one or the other",
                                  event->key);
    return true;
}

static bool choose_sets(struct watch *watch)
{
    struct ctr_session *session = watch->session;
    const struct ctr_options *options = &session->options;
    bool has_choice = options->choices.count || options->metrics.count || options->with_tsc ||
                      options->is_dry_run || cgroups.count;
    int refusal = has_choice ? 0 : ctr_access_error(session->machine, CTR_CPU_WIDE);

    if (has_choice || (!refusal && ctr_machine_is_live(session->machine)))
        return ctr_session_build_sets(session, (struct ctr_probe_options){.is_cpu_wide = true}) &&
               (!cgroups.count || check_cgroup_events(session));
    if (refusal)
        ctr_explain_refusal(session->machine, CTR_CPU_WIDE, refusal, &session->error);
    ctr_session_note(session, "showing CPU time from /proc/stat instead of counters: %s",
                     refusal ? session->error.message : "--sysroot opens no counter");
    watch->times = ctr_cpu_times_new(session);
    return watch->times;
}

static bool measure(struct ctr_session *session)
{
    struct watch watch = {.session = session,
                          .cpu_run = {.session = session,
                                      .context = &watch,
                                      .prepare = prepare,
                                      .complete = complete,
                                      .resumed = resumed}};
    ctr_cpus cpus;

    session->run.layout = &ctr_layouts[CTR_LAYOUT_CPUS];
    if (!check_period(session) || !ctr_chosen_cpus(session, &cpus) || !choose_sets(&watch) ||
        (with_sensors && !add_sensor_columns(&watch)))
        return false;
    if (!cgroups.count)
        add_cpus(&watch, &cpus, NULL);
    CTR_EACH (cgroup, cgroups)
        if (!add_cpus(&watch, &cpus, *cgroup))
            return false;
    if (!watch.times)
        ctr_cpu_run_await_offline(&watch.cpu_run);
    if (soaks && !session->options.is_dry_run && !ctr_soakers_start(session, &cpus, &watch.soakers))
        return false;

    bool is_well = ctr_cpu_run_run(&watch.cpu_run);
    ctr_soakers_stop(watch.soakers);
    return is_well;
}

int main(int argc, char **argv)
{
    const struct ctr_tool tool = {
        .name = "cpustat",
        .help = help,
        .options = option_table,
        .takes_interval = true,
        .default_interval = 5 * CTR_SECOND,
        .measure = measure,
    };

    return ctr_main(&tool, argc, argv);
}
