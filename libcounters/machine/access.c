#include "machine/access.h"

#include "base/parse.h"
#include "machine/identity.h"

#include <linux/capability.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    UNKNOWN_LEVEL = -99,
    SECCOMP_FILTERED = 2
};

int ctr_perf_open(struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd,
                  unsigned long flags)
{
    attr->size = sizeof *attr;
    flags |= PERF_FLAG_FD_CLOEXEC;

    int fd = (int)syscall(SYS_perf_event_open, attr, pid, cpu, group_fd, flags);
    if (fd >= 0 || errno != EOPNOTSUPP)
        return fd;

    /* The driver for Apple's cores requires exclude_guest. */
    struct perf_event_attr for_host = *attr;
    for_host.exclude_guest = 1;
    fd = (int)syscall(SYS_perf_event_open, &for_host, pid, cpu, group_fd, flags);
    if (fd < 0 && errno == EINVAL) /* from a PMU that takes no exclusions */
        errno = EOPNOTSUPP;
    return fd;
}

int ctr_perf_try(struct perf_event_attr *attr, pid_t pid, int cpu)
{
    int fd = ctr_perf_open(attr, pid, cpu, -1, 0);

    if (fd < 0)
        return errno;
    close(fd);
    return 0;
}

static int try_scope(enum ctr_scope scope)
{
    struct perf_event_attr attr = {CTR_DUMMY_EVENT, .disabled = 1};

    attr.exclude_kernel = scope == CTR_OWN_USER;
    return scope == CTR_CPU_WIDE ? ctr_perf_try(&attr, -1, sched_getcpu())
                                 : ctr_perf_try(&attr, 0, -1);
}

int ctr_access_error(struct ctr_machine *machine, enum ctr_scope scope)
{
    if (!ctr_machine_is_live(machine))
        return 0;
    if (machine->scope_tried[scope])
        return machine->scope_error[scope];

    int code = machine->scope_error[scope] = try_scope(scope);
    /* A lack of memory or descriptors is transient, so it is not cached. */
    machine->scope_tried[scope] = code != EMFILE && code != ENOMEM;
    for (unsigned lesser = 0; lesser < scope && !code; lesser++)
        machine->scope_tried[lesser] = true;
    return code;
}

bool ctr_explain_descriptors(size_t needed, struct ctr_error *error)
{
    struct rlimit limit = {0};

    getrlimit(RLIMIT_NOFILE, &limit);
    ctr_error_set(error, EMFILE, false, "out of file descriptors: the limit is %lu",
                  (unsigned long)limit.rlim_cur);
    if (needed > limit.rlim_cur)
        ctr_error_append(error, " and about %zu are needed", needed);
    ctr_error_append(error,
                     "; raise it (ulimit -n; past the hard limit, as root) or count fewer events");
    return false;
}

bool ctr_explain_no_pmu(struct ctr_machine *machine, struct ctr_error *error)
{
    const char *hypervisor = ctr_identity(machine)->hypervisor;

    return ctr_fail(
        error, ENOENT,
        "this machine has no hardware PMU%s; the kernel's own events still work (see --list)",
        hypervisor ? " (turn on the hypervisor's virtual PMU)" : " that its kernel drives");
}

/* seccomp rejects a call before the kernel checks its arguments, so bad ones reveal a filter. */
static bool is_filtered(const char *status, bool level_forbids_all)
{
    uint64_t seccomp;

    if (!ctr_field_count(status, "Seccomp", &seccomp) || seccomp != SECCOMP_FILTERED)
        return false;
    syscall(SYS_perf_event_open, NULL, 0, -1, -1, 0);
    return errno != EFAULT && !(errno == EACCES && level_forbids_all);
}

bool ctr_has_capability(const char *status, int capability)
{
    const char *bits = ctr_field(status, "CapEff");

    return bits && strtoull(bits, NULL, 16) >> capability & 1;
}

bool ctr_explain_refusal(struct ctr_machine *machine, enum ctr_scope scope, int code,
                         struct ctr_error *error)
{
    static const struct {
        const char *activity;
        long highest_level;
    } scopes[] = {
        [CTR_OWN_USER] = {"counting", 2},
        [CTR_OWN_KERNEL] = {"counting kernel mode", 1},
        [CTR_CPU_WIDE] = {"counting whole CPUs and devices", 0},
    };

    if (code == EMFILE)
        return ctr_explain_descriptors(0, error);

    long level = ctr_machine_number(machine, UNKNOWN_LEVEL, "/proc/sys/kernel/perf_event_paranoid");
    const char *users = ctr_machine_read(machine, "/proc/self/uid_map");
    bool in_user_namespace = users && !strstr(users, "4294967295");
    const char *status = ctr_machine_read(machine, "/proc/self/status");
    /* Levels above 2 are Debian's and Ubuntu's, and CAP_PERFMON does not lift them. */
    bool is_privileged =
        !in_user_namespace && (ctr_has_capability(status, CAP_SYS_ADMIN) ||
                               (level <= 2 && ctr_has_capability(status, CAP_PERFMON)));

    if (is_filtered(status, level > 2 && !is_privileged))
        return ctr_fail(error, code,
                        "a seccomp filter blocks perf_event_open; allow that system call in the "
                        "container's or service's seccomp profile");
    if (code == ENOSYS)
        return ctr_fail(error, code,
                        "this kernel has no perf events; use one built with CONFIG_PERF_EVENTS");
    if (code != EACCES && code != EPERM)
        return ctr_fail(error, code, "the kernel refused: %s", strerror(code));
    if (is_privileged || level <= scopes[scope].highest_level)
        return ctr_fail(error, code,
                        "no permission for %s, though kernel.perf_event_paranoid allows it; a "
                        "security module (SELinux, AppArmor or lockdown) must be told to",
                        scopes[scope].activity);
    return ctr_fail(error, code,
                    "no permission for %s: kernel.perf_event_paranoid is %ld; run as root%s or "
                    "with %s, or set sysctl kernel.perf_event_paranoid=%ld",
                    scopes[scope].activity, level,
                    in_user_namespace ? " outside this user namespace" : "",
                    level > 2 ? "CAP_SYS_ADMIN" : "CAP_PERFMON", scopes[scope].highest_level);
}
