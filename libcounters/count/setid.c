#include "count/setid.h"

#include "base/clock.h"
#include "base/parse.h"
#include "count/usage.h"
#include "machine/process.h"
#include "machine/program.h"
#include "machine/topology.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

/* Another process's CPU clock is brought up to date at each timer tick. */
#define LONGEST_JIFFY (10 * CTR_MILLISECOND)

bool ctr_grants_privileges(const char *path)
{
    struct stat status;
    struct statvfs mount;

    if (stat(path, &status) != 0)
        return false;

    bool asks = (status.st_mode & S_ISUID && status.st_uid != geteuid()) ||
                (status.st_mode & S_ISGID && status.st_gid != getegid()) ||
                (geteuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0);
    return asks && !(statvfs(path, &mount) == 0 && mount.f_flag & ST_NOSUID);
}

/* Whether the saved id, which a set-id exec leaves behind, is not the real one. */
static bool has_second_id(const char *status, const char *key, unsigned long ours)
{
    char *ids = (char *)ctr_field(status, key);
    unsigned long real = ids ? strtoul(ids, &ids, 10) : ours;

    if (ids)
        strtoul(ids, &ids, 10);
    return ids && (strtoul(ids, NULL, 10) != real || (real != ours && geteuid() != 0));
}

static bool has_other_ids(const struct ctr_setid_watch *watch)
{
    const char *status = ctr_status_of(watch->machine, watch->pid, 0);

    return has_second_id(status, "Uid", getuid()) || has_second_id(status, "Gid", getgid());
}

static bool is_set_id_program(const char *command)
{
    struct ctr_pool scratch = {0};
    const char *path = command ? ctr_find_program(&scratch, command) : NULL;
    bool is_set_id =
        path && (ctr_grants_privileges(path) || (access(path, R_OK) != 0 && errno == EACCES));

    ctr_pool_free(&scratch);
    return is_set_id;
}

int64_t ctr_setid_watch_running(struct ctr_setid_watch *watch, struct ctr_machine *machine,
                                pid_t pid, size_t threads)
{
    size_t cpus = ctr_online_cpus(machine).count;

    *watch =
        (struct ctr_setid_watch){.machine = machine,
                                 .pid = pid,
                                 .lag = LONGEST_JIFFY * (int64_t)(threads < cpus ? threads : cpus)};
    watch->had_other_ids = has_other_ids(watch);
    return ctr_cpu_time_of(pid);
}

void ctr_setid_check(struct ctr_setid_watch *watch, struct ctr_setid_times times)
{
    bool has_stalled =
        2 * times.cpu_time > 3 * times.counted + 2 * watch->lag ||
        (times.counted == watch->last.counted && times.cpu_time > watch->last.cpu_time);

    /* A task's start and end are not counted either, so only a wide gap proves anything. */
    watch->is_short = times.cpu_time > 3 * times.counted + 2 * CTR_MILLISECOND + watch->lag ||
                      times.user_time > times.counted + times.counted / 10 + 20 * CTR_MILLISECOND;
    /* Root's programs can change their ids with no exec, and a mount can disarm a set-id file. */
    watch->is_dropped =
        watch->is_dropped ||
        ((has_stalled || geteuid() != 0) && !watch->had_other_ids && has_other_ids(watch)) ||
        (has_stalled && is_set_id_program(watch->command));
    watch->last = times;
}

void ctr_setid_mark(const struct ctr_setid_watch *watch, const struct ctr_set *set,
                    struct ctr_count *counts)
{
    struct ctr_count lost = ctr_missing(
        watch->is_dropped
            ? "the kernel drops the counters when a set-id program starts; as root, cputrack -f "
              "counts it"
            : "a task ran uncounted, as a set-id program does; as root, cputrack -f counts it");

    for (size_t i = 0; (watch->is_short || watch->is_dropped) && i < set->events.count; i++) {
        if (set->events.items[i].source != CTR_FROM_PERF || !ctr_has_value(&counts[i]))
            continue;
        if (watch->is_dropped || !counts[i].value)
            counts[i] = lost;
        else
            ctr_count_add(&counts[i], &lost);
    }
}
