/* cpustat: what is each CPU doing? */
#include "base/clock.h"
#include "base/parse.h"
#include "cpustat/cpus.h"

#include <inttypes.h>

enum {
    OPT_CGROUP = CTR_OPT_TOOL,
    OPT_SENSORS
};

static const char help[] =
    "cpustat: performance counters, CPU by CPU\n"
    "\n"
    "  cpustat 1                           the most useful view, each second\n"
    "  cpustat -c cycles,instructions,sys 1 4\n"
    "  cpustat --preset cache --by socket 1\n"
    "  cpustat --preset ipc --top 5 --watch 1\n"
    "\n"
    "usage: cpustat [options] [interval [count]]\n"
    "\n"
    "  -c SPEC            [picN=]event[,attribute[N][=value]]...; several take turns\n"
    "  -p PERIOD          start a cycle of the sets every PERIOD seconds\n"
    "  -n                 no header\n"
    "  -t                 add the time-stamp counter\n"
    "  -T u|d             print epoch seconds or the date before each tick\n"
    "  -s                 keep CPUs out of the idle loop while counting sys,nouser\n"
    "  -A cor|soc|N       add up by core, by socket or into N bins; -m takes means\n"
    "  -k COLUMNS, -o N   sort; show only the first N rows\n"
    "  -O FILE, -I FILE   record; replay\n"
    "  -D                 add the system's error number to messages\n"
    "  -h                 this, and the CPU's events; --help has more options\n"
    "  --cgroup PATH      count only this cgroup; may be repeated\n"
    "  --sensors          add temperature and power\n";

static struct ctr_cpu_request request;
static const char *typed_period;

static bool take_option(struct ctr_session *session, int option, const char *value)
{
    struct ctr_options *options = &session->options;

    switch (option) {
    case 'p':
        typed_period = value;
        return ctr_option_seconds(value, "period", false, &options->period, &session->error);
    case 'n':
        return options->display.no_header = true;
    case 't':
        return options->with_tsc = true;
    case 'T':
        options->display.stamp = value;
        return strcmp(value, "u") == 0 || strcmp(value, "d") == 0 ||
               ctr_misuse(&session->error,
                          "-T takes u (epoch seconds) or d (the date), not '%.50s'", value);
    case 's':
        return request.soaks = true;
    case OPT_SENSORS:
        return request.with_sensors = true;
    default:
        if (!ctr_names_have(&request.cgroups, value))
            CTR_APPEND(&session->pool, request.cgroups) = value;
        return true;
    }
}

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
        .short_options = "c:p:ntT:s" CTR_SOLARIS_11_LETTERS "Dh",
        .synonyms = (const struct ctr_synonym[]){{'c', CTR_OPT_EVENTS},
                                                 CTR_SOLARIS_11_SYNONYMS,
                                                 {'D', CTR_OPT_DEBUG},
                                                 {'h', CTR_OPT_EVENT_HELP},
                                                 {0}},
        .long_options = (const struct option[]){{"cgroup", required_argument, NULL, OPT_CGROUP},
                                                {"sensors", no_argument, NULL, OPT_SENSORS},
                                                {0}},
        .live_options = (const int[]){'p', 't', 's', OPT_CGROUP, OPT_SENSORS, 0},
        .list_options = (const int[]){OPT_CGROUP, 0},
        .features = CTR_TAKES_SETS | CTR_TAKES_CPUS | CTR_TAKES_GROUPS | CTR_TAKES_PACE,
        .default_interval = 5 * CTR_SECOND,
        .take_option = take_option,
        .measure = measure,
    };

    return ctr_main(&tool, argc, argv);
}
