/*
 * Formats for programs are known by their first bytes. Text has no fixed start, so an extended
 * attribute repeats its first bytes and its final size, and stops matching when something else is
 * written there or added.
 */
#include "report/claim.h"

#include <fcntl.h>
#include <limits.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define MARK_ATTRIBUTE "user.cpctools"

enum {
    HEAD_SIZE = 4096
};

/* Fits in an ext4 inode. It is stored only as far as the start goes. */
struct mark {
    int64_t size; /* 0 until the run ends */
    char start[40];
};

#define MARK_HEADER offsetof(struct mark, start)

static bool starts_with(const char *text, size_t length, const char *start, size_t start_length)
{
    return length >= start_length && memcmp(text, start, start_length) == 0;
}

static bool has_signature(const char *text, size_t length)
{
    static const char page_start[] =
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src";
    static const char *const signatures[] = {"{\"type\":\"run\",\"schema\":",
                                             "type,time,seconds,",
                                             "# HELP cpustat_",
                                             "# HELP cputrack_",
                                             "# HELP busstat_",
                                             "# HELP trapstat_",
                                             page_start};

    for (size_t i = 0; i < CTR_LENGTH(signatures); i++)
        if (starts_with(text, length, signatures[i], strlen(signatures[i])))
            return true;
    return false;
}

static bool can_be_marked(int fd)
{
    return fgetxattr(fd, MARK_ATTRIBUTE, NULL, 0) >= 0 || errno != ENOTSUP;
}

bool ctr_claim_lock(int fd)
{
    return fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0 ||
           (errno != EAGAIN && errno != EACCES);
}

/* Returns the length of the start, or 0 if there is no mark. */
static size_t read_mark(int fd, struct mark *mark)
{
    ssize_t got = fgetxattr(fd, MARK_ATTRIBUTE, mark, sizeof *mark);

    return got > (ssize_t)MARK_HEADER ? (size_t)got - MARK_HEADER : 0;
}

static enum ctr_content content_of(int fd)
{
    char head[HEAD_SIZE];
    struct mark mark;
    size_t marked = read_mark(fd, &mark);
    ssize_t got = read(fd, head, sizeof head);
    size_t length = (size_t)got;
    struct stat status;

    if (got < 0 || fstat(fd, &status) != 0)
        return CTR_OTHER_DATA;
    if (has_signature(head, length) || (marked && starts_with(head, length, mark.start, marked) &&
                                        (!mark.size || mark.size == status.st_size)))
        return CTR_OUR_REPORT;
    /* On FAT and its like, which have no attributes, every file is executable. */
    if (starts_with(head, length, "\177ELF", 4) || starts_with(head, length, "#!", 2) ||
        (status.st_mode & S_IXUSR && can_be_marked(fd)))
        return CTR_PROGRAM;
    return memchr(head, '\0', length) ? CTR_OTHER_DATA : CTR_OTHER_TEXT;
}

enum ctr_content ctr_claim_content(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return CTR_OTHER_DATA;
    enum ctr_content content = content_of(fd);
    close(fd);
    return content;
}

void ctr_claim_mark(int fd, const struct ctr_buffer *text)
{
    struct mark mark = {0};
    size_t length = text->length < sizeof mark.start ? text->length : sizeof mark.start;

    if (!length || has_signature(text->data, text->length))
        return;
    memcpy(mark.start, text->data, length);
    fsetxattr(fd, MARK_ATTRIBUTE, &mark, MARK_HEADER + length, 0);
}

void ctr_claim_mark_size(int fd, off_t size)
{
    struct mark mark;
    size_t length = read_mark(fd, &mark);

    mark.size = size;
    if (length)
        fsetxattr(fd, MARK_ATTRIBUTE, &mark, MARK_HEADER + length, 0);
}

static int copy_to(int from, const char *path)
{
    struct stat status;
    ssize_t sent;
    int to = fstat(from, &status) == 0
                 ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, status.st_mode & 0666)
                 : -1;

    if (to < 0)
        return errno;
    do
        sent = sendfile(to, from, NULL, INT_MAX);
    while (sent > 0);

    int failure = sent < 0 ? errno : 0;
    if (close(to) != 0 && !failure)
        failure = errno;
    if (failure)
        unlink(path);
    return failure;
}

int ctr_claim_back_up(const char *path, int *number)
{
    char copy[PATH_MAX + 16];
    int from = open(path, O_RDONLY | O_CLOEXEC), failure;

    if (from < 0)
        return errno;
    *number = 0;
    do {
        snprintf(copy, sizeof copy, "%s.~%d~", path, ++*number);
        failure = copy_to(from, copy);
    } while (failure == EEXIST && can_be_marked(from));
    close(from);
    /* Without extended attributes, every rerun would back up the previous report. */
    if (failure == EEXIST)
        *number = failure = 0;
    return failure;
}
