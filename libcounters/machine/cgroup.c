#include "machine/cgroup.h"

#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

/* The perf_event controller is in the v1 hierarchy that was mounted with it, or else in v2. */
static bool has_controller(struct ctr_machine *machine, int fd, bool is_v1)
{
    const char *text = ctr_machine_read(machine, "/proc/self/%s", is_v1 ? "mountinfo" : "cgroup");
    struct stat status;
    char device[32];

    if (!text || fstat(fd, &status) != 0)
        return true;
    if (!is_v1)
        return !strstr(text, "perf_event:") && !strstr(text, "perf_event,");
    snprintf(device, sizeof device, " %u:%u ", major(status.st_dev), minor(status.st_dev));

    const char *mount = strstr(text, device), *options = mount ? strstr(mount, " - ") : NULL;
    return !options ||
           memmem(options, strcspn(options, "\n"), ",perf_event", strlen(",perf_event"));
}

int ctr_cgroup_open(struct ctr_machine *machine, const char *name, struct ctr_error *error)
{
    static const char *const parents[] = {"", "/sys/fs/cgroup/perf_event/", "/sys/fs/cgroup/",
                                          "/sys/fs/cgroup/unified/"};
    int other_version = 0; /* of a hierarchy that has the name, and not the controller */

    for (size_t i = 0; i < CTR_LENGTH(parents); i++) {
        int fd = ctr_machine_open(machine, "%s%s/.", parents[i], name);
        struct statfs status;

        if (fd < 0)
            continue;
        ctr_machine_hold(machine, fd);
        if (!ctr_machine_is_live(machine))
            return fd;
        if (fstatfs(fd, &status) != 0 ||
            (status.f_type != CGROUP2_SUPER_MAGIC && status.f_type != CGROUP_SUPER_MAGIC))
            continue;
        if (has_controller(machine, fd, status.f_type == CGROUP_SUPER_MAGIC))
            return fd;
        other_version = status.f_type == CGROUP_SUPER_MAGIC ? 1 : 2;
    }
    if (other_version) {
        ctr_error_set(error, ENOENT, true,
                      "'%.200s' is in a cgroup v%d hierarchy that lacks the perf_event controller; "
                      "give the path on the perf_event line of /proc/PID/cgroup, or if there is "
                      "none, on its 0:: line",
                      name, other_version);
        return -1;
    }
    ctr_error_set(
        error, ENOENT, true,
        "there is no cgroup '%.200s'; give its directory, or its path as /proc/PID/cgroup shows it",
        name);
    return -1;
}
