#include "callstat/refusal.h"

#include "machine/access.h"

#include <bpf/libbpf.h>
#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BTF_PATH "/sys/kernel/btf/vmlinux"

enum {
    DESCRIPTORS_NEEDED = 80
};

/* libbpf misreports a lack of either as a missing kernel feature. */
bool check_btf_and_descriptors(struct ctr_error *error)
{
    if (getdtablesize() < DESCRIPTORS_NEEDED)
        return ctr_explain_descriptors(DESCRIPTORS_NEEDED, error);
    return access(BTF_PATH, R_OK) == 0 ||
           ctr_fail(error, errno,
                    "cannot read the kernel's types (BTF) in " BTF_PATH ": %s; use a kernel built "
                    "with CONFIG_DEBUG_INFO_BTF=y, with /sys mounted",
                    strerror(errno));
}

static bool explain_permission(struct ctr_session *session, int code)
{
    struct ctr_error *error = &session->error;
    const char *users = ctr_machine_read(session->machine, "/proc/self/uid_map");

    if (users && !strstr(users, "4294967295"))
        return ctr_fail(error, code,
                        "no permission to load BPF programs: that takes CAP_BPF and CAP_PERFMON "
                        "outside this user namespace; run as root there");

    const char *status = ctr_machine_read(session->machine, "/proc/self/status");
    bool is_admin = ctr_has_capability(status, CAP_SYS_ADMIN);
    bool has_bpf = is_admin || ctr_has_capability(status, CAP_BPF);
    bool has_perfmon = is_admin || ctr_has_capability(status, CAP_PERFMON);

    if (!has_bpf || !has_perfmon)
        return ctr_fail(error, code, "no permission to load BPF programs; run as root, or with %s",
                        has_bpf       ? "CAP_PERFMON as well"
                        : has_perfmon ? "CAP_BPF as well"
                                      : "CAP_BPF and CAP_PERFMON");
    return true;
}

bool explain_refusal(struct ctr_session *session, int code)
{
    struct ctr_error *error = &session->error;

    if (code == EMFILE)
        return ctr_explain_descriptors(0, error);
    /* libbpf says ESRCH, whatever kept it from reading the kernel's types. */
    if (code == ESRCH)
        return ctr_fail(error, code,
                        "cannot load the kernel's types from " BTF_PATH
                        ", which takes about 16 MB of memory; raise ulimit -d or -v");
    if (code == ENOMEM)
        return ctr_fail(error, code,
                        "the kernel has no memory for the counts; lower --table-size or "
                        "--buffer-size, or raise the cgroup's limit");
    if (!explain_permission(session, code))
        return false;
    /* Without a seccomp filter, an unknown command fails with EINVAL. */
    if (syscall(SYS_bpf, -1, NULL, 0) != 0 && errno != EINVAL)
        return ctr_fail(error, code,
                        "the bpf system call is refused (%s); allow it in the container's or "
                        "service's seccomp profile, on a kernel with CONFIG_BPF_SYSCALL",
                        strerror(errno));
    if (libbpf_probe_bpf_helper(BPF_PROG_TYPE_KPROBE, BPF_FUNC_get_attach_cookie, NULL) != 1)
        return ctr_fail(error, code,
                        "this kernel lacks BPF features that are needed; use Linux 5.15 or later, "
                        "built with CONFIG_BPF_EVENTS");
    return ctr_fail(error, code,
                    "the kernel refused the BPF programs: %s; lockdown or a security module may "
                    "forbid them, and CALLSTAT_DEBUG=1 shows the kernel's log",
                    strerror(code));
}
