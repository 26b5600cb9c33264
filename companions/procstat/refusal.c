#include "refusal.h"

#include "base/parse.h"
#include "machine/access.h"
#include "machine/process.h"

#include <linux/capability.h>
#include <unistd.h>

void refusal_explain(struct ctr_machine *machine, pid_t pid, struct ctr_error *error)
{
    long yama = ctr_machine_number(machine, 0, "/proc/sys/kernel/yama/ptrace_scope");
    const char *ours = ctr_machine_read(machine, "/proc/self/status");
    bool is_privileged = ctr_has_capability(ours, CAP_SYS_PTRACE);
    uint64_t owner = geteuid(), filter = 0;

    ctr_field_count(ours, "Seccomp", &filter);
    ctr_field_count(ctr_status_of(machine, pid, 0), "Uid", &owner);
    if (!is_privileged && owner != geteuid())
        ctr_error_append(error, "; it belongs to user %u, so run as that user or %s",
                         (unsigned)owner, geteuid() ? "as root" : "with CAP_SYS_PTRACE");
    else if (yama > 2)
        ctr_error_append(error, "; kernel.yama.ptrace_scope is 3, which holds until a reboot");
    else if (!is_privileged && yama)
        ctr_error_append(error, "; kernel.yama.ptrace_scope is %ld, so run as root, or set it to 0",
                         yama);
    else if (!is_privileged)
        ctr_error_append(error,
                         "; it has changed its ids or is not dumpable%s, so run as root, "
                         "with CAP_SYS_PTRACE",
                         filter ? ", or seccomp forbids this" : "");
    else
        ctr_error_append(error, "; %s forbids this, so run outside it",
                         filter ? "a seccomp filter" : "a security module or user namespace");
}
