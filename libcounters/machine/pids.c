#include "machine/pids.h"

#include "base/buffer.h"
#include "base/parse.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* NSpid has an id for each namespace from that of /proc down to ours. In the /proc of a child
 * namespace, /proc/self does not exist. */
bool ctr_proc_is_ours(void)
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

const char *ctr_proc_path(char *path, size_t size, pid_t pid, const char *name, ...)
{
    size_t length = (size_t)snprintf(path, size, "/proc/%d/", pid);
    va_list values;

    va_start(values, name);
    length += (size_t)vsnprintf(path + length, size - length, name, values);
    va_end(values);
    if (length >= size || !ctr_proc_is_ours())
        path[0] = '\0';
    return path;
}

const char *ctr_why_unseen(pid_t pid)
{
    if (!ctr_proc_is_ours())
        return "/proc is not that of this PID namespace; mount its own, as unshare --mount-proc "
               "does";
    /* /proc is tried first, so that a process that exits meanwhile does not seem hidden. */
    if (pid > 0 && faccessat(AT_FDCWD, CTR_PROC_PATH(pid, "stat"), F_OK, AT_EACCESS) != 0 &&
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
