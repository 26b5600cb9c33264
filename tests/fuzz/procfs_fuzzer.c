/* What the monitors read in /proc: CPUs' times, a thread's usage and ids, and a run's metadata. */
#include "cli/session.h"
#include "count/setid.h"
#include "count/usage.h"
#include "cpustat/cpu_times.h"
#include "input.h"
#include "machine/access.h"
#include "machine/process.h"

#include <stdlib.h>
#include <unistd.h>

static const char *const patterns[] = {
    "machine/proc/stat",    "machine/proc/*/stat",  "machine/proc/*/status",  "*/schedstat",
    "machine/proc/loadavg", "machine/proc/meminfo", "machine/etc/os-release", "*/cmdline"};

static void read_task(struct ctr_machine *machine, pid_t pid)
{
    ctr_usage_of_thread(machine, pid, pid, &(struct ctr_usage){0});
    ctr_usage_of_tree(machine, pid, &(struct ctr_usage){0});
    ctr_setid_watch_running(&(struct ctr_setid_watch){0}, machine, pid, 1);
    ctr_has_capability(ctr_status_of(machine, pid, 0), 0);
    ctr_inner_id(ctr_status_of(machine, pid, 0), pid);
}

static void read_cpu_times(struct ctr_session *session)
{
    struct ctr_cpu_times *times = ctr_cpu_times_new(session);

    ctr_cpu_times_read(times, false);
    ctr_cpu_times_read(times, false);
    ctr_cpu_times_fill(times, 0, ctr_session_row(session, CTR_TICK, 0, 0));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const struct ctr_tool tool = {.name = "cputrack"};
    struct ctr_session session = {.tool = &tool,
                                  .options = {.sysroot = "machine", .pid = getpid()}};

    if (!ctr_session_open_machine(&session))
        abort();
    fuzz_serve(patterns, CTR_LENGTH(patterns), bytes, size);
    read_task(session.machine, getpid());
    read_cpu_times(&session);
    session.run.metadata = ctr_metadata_of_run(&session);
    fuzz_stop_serving();
    ctr_session_free(&session);
    return 0;
}
