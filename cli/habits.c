/* Words that mean something else to perf, strace and their like. */
#include "cli/option_table.h"

#include <string.h>

static const struct {
    const char *tools, *word, *advice;
} habits[] = {
    {"cpustat cputrack cputop", "-e", "events go after -c"},
    {"cpustat cputrack cputop", "--event", "events go after -c"},
    {"cpustat cputop", "-a", "every CPU is the default"},
    {"cputrack", "-a", "cpustat counts every CPU"},
    {"cpustat cputop", "-C", "CPUs go after --cpus"},
    {"cpustat", "-G", "a cgroup goes after --cgroup"},
    {"cpustat cputrack", "-x", "for CSV, use --format csv"},
    {"cpustat cputrack", "-j", "for JSON, use --format json"},
    {"cputrack", "-r", "the number of runs goes after --repeat"},
    {"cputrack", "-I", "the interval goes after -T, in seconds"},
    {"cputrack", "-t", "for threads, use -v -p PID"},
    {"cputrack", "stat", "leave that word out"},
    {"cputrack cputop", "record", "to save the run, use --record FILE"},
    {"cputrack cputop", "report", "to read a saved run, use --replay FILE"},
    {"cputrack cputop", "list", "for the events, use --list"},
    {"cputop", "top", "leave that word out"},
    {"cputop", "-g", "a kind of graph goes after --call-graph"},
    {"cputop", "-i", "to read a saved run, use --replay FILE"},
};

const char *ctr_habit_advice(const char *tool, const char *word)
{
    for (size_t i = 0; i < CTR_LENGTH(habits); i++)
        if (strcmp(habits[i].word, word) == 0 && strstr(habits[i].tools, tool))
            return habits[i].advice;
    return NULL;
}
