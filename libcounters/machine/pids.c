#include "machine/pids.h"

#include "base/buffer.h"
#include "base/parse.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* NSpid has an id for each namespace from that of /proc down to ours. Above ours, we have none. */
static bool is_proc_ours(void)
{
    static _Atomic pid_t known_to; /* a child may be in another namespace */
    pid_t self = getpid();

    if (known_to == self)
        return true;

    struct ctr_buffer status = {0};
    bool is_read = ctr_buffer_read_file(&status, "/proc/self/status", 1 << 20);
    const char *ids = is_read ? ctr_field(status.data, "NSpid") : NULL;
    bool is_ours = is_read ? !ids || ids[strcspn(ids, "\t\n")] != '\t' : errno != ENOENT;

    ctr_buffer_free(&status);
    if (is_read && is_ours)
        known_to = self;
    return is_ours;
}

pid_t ctr_proc_id(pid_t pid)
{
    return is_proc_ours() ? pid : -1;
}

const char *ctr_why_unseen(pid_t pid)
{
    char path[32];

    if (!is_proc_ours())
        return "/proc is not that of this PID namespace; mount its own, as unshare --mount-proc "
               "does";
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    /* In this order, one that ends meanwhile is not taken for hidden. */
    if (pid > 0 && faccessat(AT_FDCWD, path, F_OK, AT_EACCESS) != 0 &&
        (kill(pid, 0) == 0 || errno == EPERM))
        return "the process is alive, but /proc hides it from this user (hidepid); run as root";
    return NULL;
}

bool ctr_check_seen(pid_t pid, struct ctr_error *error)
{
    int code = errno;
    const char *reason = ctr_why_unseen(pid);

    errno = code;
    return !reason || ctr_fail(error, EACCES, "cannot look at process %d: %s", pid, reason);
}
