#include "machine/tracefs.h"

#include "base/parse.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A mount that is attached nowhere and ends with its descriptor. */
static int private_mount(void)
{
    int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC), mount = -1;

    if (context < 0)
        return -1;
    if (syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0)
        mount = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
    close(context);
    return mount;
}

static void open_tracefs(struct ctr_machine *machine)
{
    int fd = ctr_machine_open(machine, "/sys/kernel/tracing/events/..");

    if (fd < 0 && ctr_machine_is_live(machine))
        fd = private_mount();
    machine->tracefs_fd = fd;
    if (fd >= 0)
        ctr_machine_hold(machine, fd);
    else if (errno == ENODEV || errno == ENOENT)
        machine->tracefs_error = ENODEV;
    else
        machine->tracefs_error = errno == EMFILE ? EMFILE : EACCES;
}

/* The file's text, until the machine's next read; or NULL, with errno. */
static char *read_tracefs(struct ctr_machine *machine, const char *path)
{
    if (machine->tracefs_fd < 0 && !machine->tracefs_error)
        open_tracefs(machine);
    if (machine->tracefs_fd < 0) {
        errno = machine->tracefs_error;
        return NULL;
    }
    int fd = openat(machine->tracefs_fd, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    bool is_read = ctr_buffer_read(&machine->text, fd, 16 << 20);
    close(fd);
    return is_read ? ctr_trim(machine->text.data) : NULL;
}

bool ctr_tracepoint_id(struct ctr_machine *machine, const char *name, uint64_t *id,
                       struct ctr_error *error)
{
    char *path = ctr_pool_printf(&machine->pool, "events/%s/id", name), *colon = strchr(path, ':');

    if (!colon || strchr(name, '/'))
        return ctr_fail(error, ENOENT, "there is no such tracepoint");
    *colon = '/';

    const char *text = read_tracefs(machine, path);
    if (!text && errno == ENOENT)
        text = read_tracefs(machine, ctr_lower(path));
    if (text && ctr_parse_count(text, 10, id))
        return true;
    if (errno == EMFILE)
        return ctr_fail(error, EMFILE, "no descriptor is left to read tracefs; raise ulimit -n");
    if (errno == ENODEV)
        return ctr_fail(error, ENODEV, "tracepoints need tracefs, which this machine lacks");
    if (errno == EACCES || errno == EPERM)
        return ctr_fail(error, EACCES,
                        "no permission to read tracepoints from tracefs; run as root");
    return ctr_fail(error, ENOENT, "there is no such tracepoint");
}

ctr_names ctr_tracepoint_names(struct ctr_machine *machine)
{
    char *lines = read_tracefs(machine, "available_events");
    ctr_names names = {0};

    for (char *line; (line = strsep(&lines, "\n"));)
        if (*line)
            CTR_APPEND(&machine->pool, names) = ctr_pool_copy(&machine->pool, line);
    ctr_names_sort(&names);
    return names;
}
