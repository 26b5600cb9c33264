#include "descriptors.h"

#include "base/parse.h"
#include "machine/pids.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    ATTEMPTS = 8
};

static ctr_names flag_names(struct ctr_pool *pool, unsigned flags)
{
    static const char *const access_modes[] = {"O_RDONLY", "O_WRONLY", "O_RDWR", "O_ACCMODE"};
    /* O_SYNC includes O_DSYNC's bit, and O_TMPFILE O_DIRECTORY's, so they come first. */
    static const struct {
        const char *name;
        unsigned bits;
    } known[] = {{"O_APPEND", O_APPEND},   {"O_NONBLOCK", O_NONBLOCK},   {"O_SYNC", O_SYNC},
                 {"O_DSYNC", O_DSYNC},     {"O_ASYNC", O_ASYNC},         {"O_DIRECT", O_DIRECT},
                 {"O_TMPFILE", O_TMPFILE}, {"O_DIRECTORY", O_DIRECTORY}, {"O_NOFOLLOW", O_NOFOLLOW},
                 {"O_NOATIME", O_NOATIME}, {"O_CLOEXEC", O_CLOEXEC}};
    ctr_names names = {0};

    CTR_APPEND(pool, names) = flags & O_PATH ? "O_PATH" : access_modes[flags & O_ACCMODE];
    for (size_t i = 0; i < CTR_LENGTH(known); i++)
        if ((flags & known[i].bits) == known[i].bits) {
            CTR_APPEND(pool, names) = known[i].name;
            flags &= ~known[i].bits;
        }
    return names;
}

/* "lock:\t1: POSIX  ADVISORY  WRITE pid device:inode first last" */
static void read_locks(struct ctr_pool *pool, char *info, ctr_names *locks)
{
    for (char *line; (line = strsep(&info, "\n"));) {
        char kind[24], mode[24], first[24], last[24];

        if (sscanf(line, "lock: %*s %23s %*s %23s %*s %*s %23s %23s", kind, mode, first, last) == 4)
            CTR_APPEND(pool, *locks) =
                ctr_pool_printf(pool, "%s %s %s-%s", kind, mode, first, last);
    }
}

/* fdinfo, which has the inode from Linux 5.14, does not always number it as statx does. */
static bool is_info_of(struct target *target, int handle, uint64_t inode)
{
    uint64_t theirs, ours;

    return !ctr_field_count(target->file.data, "ino", &theirs) || theirs == inode ||
           !ctr_field_count(ctr_machine_read(target->machine, "/proc/self/fdinfo/%d", handle),
                            "ino", &ours) ||
           theirs == ours;
}

/* The handle is O_PATH's, or -1 with errno. False, with errno. */
static bool describe(struct target *target, const char *link, int handle,
                     struct descriptor *descriptor)
{
    struct ctr_pool *pool = &target->pool;

    /* A process often hangs because its file server has, so the server is not asked. */
    if (handle < 0 || statx(handle, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_BASIC_STATS,
                            &descriptor->status) != 0)
        descriptor->problem = strerror(errno);
    descriptor->path =
        target_link(target, handle < 0 ? link : ctr_pool_printf(pool, "/proc/self/fd/%d", handle));
    if (!descriptor->path && errno == ENAMETOOLONG)
        descriptor->path = "(its path is too long to read)";
    if (!descriptor->path ||
        !target_read(target, ctr_pool_printf(pool, "fdinfo/%d", descriptor->fd)))
        return false;
    if (!is_info_of(target, handle, descriptor->status.stx_ino)) {
        errno = EAGAIN;
        return false;
    }

    const char *flags = ctr_field(target->file.data, "flags");
    const char *offset = ctr_field(target->file.data, "pos"); /* written with a sign */
    descriptor->flags = flag_names(pool, flags ? (unsigned)strtoul(flags, NULL, 8) : 0);
    descriptor->offset = offset ? strtoull(offset, NULL, 10) : 0;
    read_locks(pool, target->file.data, &descriptor->locks);
    return true;
}

/*
 * 0, or an errno value: ENOENT if it has been closed meanwhile, and EAGAIN if its number has been
 * used again. The handle keeps the path and the status of one file.
 */
static int read_descriptor(struct target *target, const char *number, struct descriptor *descriptor)
{
    const char *link = CTR_PROC_PATH(target->living_tid, "fd/%s", number);

    *descriptor = (struct descriptor){.fd = (int)strtol(number, NULL, 10)};

    int handle = open(link, O_PATH | O_CLOEXEC);
    if (handle < 0 && errno == ENOENT)
        return ENOENT;
    int code = describe(target, link, handle, descriptor) ? 0 : errno;
    if (handle >= 0)
        close(handle);
    return code;
}

static bool read_limits(struct target *target, struct descriptors *descriptors)
{
    static const char title[] = "Max open files";

    if (!target_read(target, "limits"))
        return target_explain(target, "read the limits of", errno);

    char *line = strstr(target->file.data, title);
    if (!line)
        return target_explain(target, "read the limits of", ESRCH);
    descriptors->soft_limit = strtoll(line + strlen(title), &line, 10);
    descriptors->hard_limit = strtoll(line, NULL, 10);
    return true;
}

bool descriptors_read(struct target *target, bool with_sockets, struct descriptors *descriptors)
{
    struct socket_reader sockets = {.target = target};
    int directory = ctr_machine_open(target->machine, "/proc/%d/fd", target->living_tid);

    *descriptors = (struct descriptors){0};
    if (directory < 0)
        return target_explain(target, "list the files of", errno);

    ctr_names numbers = ctr_directory_names(&target->pool, directory, ".");
    close(directory);
    CTR_EACH (number, numbers) {
        struct descriptor descriptor;
        int code = EAGAIN;

        for (int i = 0; code == EAGAIN && i < ATTEMPTS; i++)
            code = read_descriptor(target, *number, &descriptor);
        if (code == ENOENT || code == EAGAIN)
            continue;
        if (code)
            return target_explain(target, "read the files of", code);
        descriptor.has_socket = with_sockets && S_ISSOCK(descriptor.status.stx_mode) &&
                                sockets_describe(&sockets, descriptor.fd, descriptor.status.stx_ino,
                                                 &descriptor.socket);
        CTR_APPEND(&target->pool, descriptors->all) = descriptor;
    }
    return read_limits(target, descriptors) && target_confirm(target);
}
