/* cpustat: what is each CPU doing? */
#include "base/clock.h"
#include "base/parse.h"
#include "cpustat/cpus.h"

#include <inttypes.h>

static const char help[] =
    "cpustat: performance counters, CPU by CPU\n"
    "\n"
    "  cpustat 1                           the most useful view, each second\n"
    "  cpustat -c cycles,instructions,sys 1 4\n"
    "  cpustat --preset cache --by socket 1\n"
    "  cpustat --preset ipc --top 5 --watch 1\n"
    "\n"
    "usage: cpustat [options] [interval [count]]\n";

static struct ctr_cpu_request request;
static const char *typed_period;

static bool take_period(struct ctr_session *session, const char *value)
{
    typed_period = value;
    return ctr_option_seconds(value, "period", false, &session->options.period, &session->error);
}

static bool take_cgroup(struct ctr_session *session, const char *path)
{
    if (!ctr_names_have(&request.cgroups, path))
        CTR_APPEND(&session->pool, request.cgroups) = path;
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
    {'s', NULL, NULL, "keep CPUs out of the idle loop while counting sys,nouser",
     CTR_STORE(request.soaks), .traits = CTR_LIVE_ONLY},
    {0, "cgroup", "PATH", "count only this cgroup; may be repeated", .take = take_cgroup,
     .traits = CTR_LIVE_ONLY | CTR_REPEATABLE},
    {0, "sensors", NULL, "add temperature and power", CTR_STORE(request.with_sensors),
     .traits = CTR_LIVE_ONLY},
    CTR_SHARED(0, cpus),
    CTR_SHARED(0, by),
    CTR_SOLARIS_11_OPTIONS,
    CTR_SHARED('D', debug),
    CTR_SHARED('h', event_help),
    CTR_MONITOR_OPTIONS,
    {0},
};

/* To most tools -p is a process. A period is a round number, with an interval or sets to pace. */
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

static bool measure(struct ctr_session *session)
{
    return check_period(session) && ctr_measure_cpus(session, &request);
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
