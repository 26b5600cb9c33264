#include "report/output.h"

#include "report/claim.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    STALL_MILLISECONDS = 1000,
    BACKLOG_LIMIT = 64 << 20
};

static bool is_at(const char *path, const struct stat *status)
{
    struct stat named;

    return stat(path, &named) == 0 && named.st_dev == status->st_dev &&
           named.st_ino == status->st_ino;
}

/* Opening these by name would empty a file that the shell is appending to. */
static int standard_descriptor(const char *path, enum ctr_output_style style)
{
    struct stat status;

    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0)
        return STDOUT_FILENO;
    if (strcmp(path, "/dev/stderr") == 0)
        return STDERR_FILENO;
    for (int fd = STDOUT_FILENO; style == CTR_OUTPUT_PLAIN && fd <= STDERR_FILENO; fd++)
        if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && is_at(path, &status))
            return fd;
    return -1;
}

static bool refuse_content(const char *path, const char *what, struct ctr_error *error)
{
    return ctr_fail(error, EEXIST,
                    "will not write over %s, which is %s; name another file, or remove it first",
                    path, what);
}

/* Makes sure that the file is ours to replace, and changes nothing in it. */
static bool claim(struct ctr_output *output, enum ctr_output_style style, struct ctr_error *error)
{
    const char *path = output->path;
    struct stat status;

    /* Another run may have just renamed a new file over this one. */
    if (!ctr_claim_lock(output->fd) || fstat(output->fd, &status) != 0 || !is_at(path, &status))
        return ctr_fail(error, EBUSY, "another run is writing to %s; give each run its own file",
                        path);

    enum ctr_content content = status.st_size ? ctr_claim_content(path) : CTR_OUR_REPORT;
    if (content == CTR_PROGRAM)
        return refuse_content(path, "a program", error);
    if (content != CTR_OUR_REPORT && style == CTR_OUTPUT_RECORDING)
        return refuse_content(path, "no recording", error);
    if (content == CTR_OTHER_DATA)
        return refuse_content(path, "no report", error);
    output->is_claimed = output->is_untouched = true;
    output->has_name = status.st_nlink > 0;
    output->size = status.st_size;
    output->needs_backup = content == CTR_OTHER_TEXT;
    output->is_replaced = style == CTR_OUTPUT_REPLACED;
    /* A collector runs as another user, whatever our umask is. */
    output->mode = status.st_size ? status.st_mode & 0777 : 0644;
    return true;
}

bool ctr_output_open(struct ctr_output *output, const char *path, int fd,
                     enum ctr_output_style style, ctr_note_fn *note, struct ctr_error *error)
{
    struct stat status = {0};

    *output = (struct ctr_output){.note = note,
                                  .fd = path ? standard_descriptor(path, style) : fd,
                                  .is_private =
                                      style == CTR_OUTPUT_PRIVATE || style == CTR_OUTPUT_RECORDING};
    if (path && output->fd < 0) {
        output->fd =
            open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, output->is_private ? 0600 : 0666);
        if (output->fd < 0)
            return ctr_fail(error, errno, "cannot write to %s: %s", path, strerror(errno));
        output->path = path;
    }
    fstat(output->fd, &status);
    output->is_pipe = S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode);
    if (!output->path || (!S_ISREG(status.st_mode) && !S_ISBLK(status.st_mode)))
        return true;
    if (S_ISBLK(status.st_mode))
        ctr_error_set(error, EEXIST, false, "will not write over %s, which is a disk", path);
    else if (claim(output, style, error))
        return true;
    close(output->fd);
    return false;
}

void ctr_output_hold(struct ctr_output *output, bool holds)
{
    output->is_held = holds && output->is_untouched && output->size;
}

/* The path behind any symbolic link. */
static const char *real_path(const struct ctr_output *output, char resolved[PATH_MAX])
{
    return realpath(output->path, resolved) ? resolved : output->path;
}

static int back_up(const struct ctr_output *output)
{
    char resolved[PATH_MAX];
    const char *path = real_path(output, resolved);
    int number = 0, failure = ctr_claim_back_up(path, &number);

    if (!failure && number && output->note)
        output->note("%s held other text, which is now in %s.~%d~", output->path, path, number);
    return failure;
}

/* The command may write the same file, and takes no lock. Truncation alone is log rotation. */
static const char *find_interference(const struct ctr_output *output)
{
    struct stat status;

    if (!output->is_claimed || fstat(output->fd, &status) != 0)
        return NULL;
    if (status.st_nlink || !output->has_name)
        return status.st_size && status.st_size != output->size ? "wrote to" : NULL;
    if (access(output->path, F_OK) == 0)
        return "replaced";
    return output->is_replaced ? NULL : "removed";
}

/* Clears the file for the first text. Returns an errno value. */
static int take_over(struct ctr_output *output)
{
    int failure = output->needs_backup ? back_up(output) : 0;

    output->is_untouched = false;
    output->needs_backup = failure;
    if (failure || output->is_replaced)
        return failure;
    if (output->size && ftruncate(output->fd, 0) != 0)
        return errno;
    output->size = 0;
    if (output->is_private)
        fchmod(output->fd, 0600);
    output->needs_mark = true;
    return 0;
}

int ctr_pending_end_signal(void)
{
    static const int ending[] = {SIGINT, SIGTERM, SIGHUP};
    sigset_t pending;

    sigpending(&pending);
    for (size_t i = 0; i < CTR_LENGTH(ending); i++)
        if (sigismember(&pending, ending[i]))
            return ending[i];
    return 0;
}

/* Signals are blocked, so a write to a stalled reader could not be interrupted. */
static bool wait_for_room(int fd)
{
    while (poll(&(struct pollfd){fd, POLLOUT, 0}, 1, STALL_MILLISECONDS) == 0)
        if (ctr_pending_end_signal())
            return false;
    return true;
}

static int write_all(int fd, bool is_pipe, const struct ctr_buffer *text)
{
    for (size_t done = 0; done < text->length;) {
        if (is_pipe && !wait_for_room(fd))
            return EINTR;

        size_t left = text->length - done;
        ssize_t wrote = write(fd, text->data + done, is_pipe && left > PIPE_BUF ? PIPE_BUF : left);

        if (wrote >= 0)
            done += (size_t)wrote;
        else if (errno == EAGAIN) /* the command may have made a shared pipe non-blocking */
            poll(&(struct pollfd){fd, POLLOUT, 0}, 1, -1);
        else if (errno != EINTR)
            return errno;
    }
    return 0;
}

/* The new file is made beside the old, under a name that collectors skip. */
static int replace_file(struct ctr_output *output)
{
    char resolved[PATH_MAX], temporary[PATH_MAX + 8];
    const char *path = real_path(output, resolved);

    snprintf(temporary, sizeof temporary, "%s.XXXXXX", path);
    int fd = mkostemp(temporary, O_CLOEXEC);
    if (fd < 0)
        return errno;
    ctr_claim_lock(fd);
    ctr_claim_mark(fd, &output->text);
    int failure = fchmod(fd, output->mode) == 0 ? write_all(fd, false, &output->text) : errno;
    /* Closing a duplicate reports delayed write errors, and keeps the lock. */
    if (!failure && (close(fcntl(fd, F_DUPFD_CLOEXEC, 0)) != 0 || rename(temporary, path) != 0))
        failure = errno;
    if (failure)
        unlink(temporary);
    close(failure ? fd : output->fd);
    output->fd = failure ? output->fd : fd;
    return failure;
}

static int write_text(struct ctr_output *output)
{
    if (output->needs_mark)
        ctr_claim_mark(output->fd, &output->text);
    output->needs_mark = false;
    output->size = (output->is_replaced ? 0 : output->size) + (off_t)output->text.length;
    return output->is_replaced ? replace_file(output)
                               : write_all(output->fd, output->is_pipe, &output->text);
}

void ctr_output_never_wait(struct ctr_output *output)
{
    output->never_waits = output->is_pipe || isatty(output->fd);
}

/* False on a failure, which the next write then meets again. */
static bool write_what_fits(struct ctr_output *output)
{
    struct ctr_buffer *text = &output->text;
    size_t done = 0;
    ssize_t wrote = 0;

    while (wrote >= 0 && done < text->length &&
           poll(&(struct pollfd){output->fd, POLLOUT, 0}, 1, 0) > 0) {
        size_t left = text->length - done;

        wrote = write(output->fd, text->data + done, left > PIPE_BUF ? PIPE_BUF : left);
        done += wrote > 0 ? (size_t)wrote : 0;
    }
    text->length -= done;
    if (done)
        memmove(text->data, text->data + done, text->length);
    return wrote >= 0 || errno == EAGAIN;
}

bool ctr_output_flush(struct ctr_output *output, struct ctr_error *error)
{
    if (output->is_held) {
        output->text.length = output->is_replaced ? 0 : output->text.length;
        return true;
    }
    if (output->never_waits && !output->failure && output->text.length < BACKLOG_LIMIT &&
        write_what_fits(output))
        return true;
    if (!output->failure && (output->is_untouched || output->text.length)) {
        output->interference = find_interference(output);
        output->failure = output->interference   ? EBUSY
                          : output->is_untouched ? take_over(output)
                                                 : 0;
    }
    if (!output->failure && output->text.length)
        output->failure = write_text(output);
    output->text.length = 0;
    if (output->interference)
        return ctr_fail(error, output->failure,
                        "another program %s %s during the run, so the report is not there in full; "
                        "give it a file of its own",
                        output->interference, output->path);
    if (output->needs_backup)
        return ctr_fail(error, output->failure,
                        "cannot keep a copy of the other text in %s: %s; name another file, or "
                        "empty it first",
                        output->path, strerror(output->failure));
    return !output->failure || ctr_fail(error, output->failure, "cannot write to %s: %s",
                                        output->path                  ? output->path
                                        : output->fd == STDERR_FILENO ? "standard error"
                                                                      : "standard output",
                                        strerror(output->failure));
}

bool ctr_output_close(struct ctr_output *output, struct ctr_error *error)
{
    output->never_waits = false;
    ctr_output_flush(output, error);
    if (output->is_claimed && !output->is_untouched && !output->failure)
        ctr_claim_mark_size(output->fd, output->size);
    /* Some file systems report a full disk only here. */
    if (output->path && close(output->fd) != 0 && !output->failure)
        output->failure = errno;
    ctr_buffer_free(&output->text);
    return ctr_output_flush(output, error);
}

bool ctr_output_size(const struct ctr_output *output, size_t *columns, size_t *lines)
{
    struct winsize size;

    if (ioctl(output->fd, TIOCGWINSZ, &size) != 0 || !size.ws_col || !size.ws_row)
        return false;
    *columns = size.ws_col;
    *lines = size.ws_row;
    return true;
}

/* The status of the directory that would hold the path. Returns the name within it. */
static const char *stat_parent(const char *path, struct stat *status)
{
    const char *slash = strrchr(path, '/');
    char parent[PATH_MAX];

    snprintf(parent, sizeof parent, "%.*s.", slash ? (int)(slash + 1 - path) : 0, path);
    return stat(parent, status) == 0 ? slash ? slash + 1 : path : NULL;
}

bool ctr_is_same_file(const char *a, const char *b)
{
    struct stat first, second;

    if (!a || !b || strcmp(a, "-") == 0 || strcmp(b, "-") == 0)
        return false;
    if (stat(a, &first) == 0)
        return S_ISREG(first.st_mode) && is_at(b, &first);

    const char *first_name = stat_parent(a, &first), *second_name = stat_parent(b, &second);
    return first_name && second_name && strcmp(first_name, second_name) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}
