/*
 * Formats for programs are known by their first bytes. Text has no fixed start, so an extended
 * attribute repeats its first bytes, and stops matching when something else is written there.
 */
#include "report/claim.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define MARK "user.cpctools"

enum {
    MARK_SIZE = 48, /* fits in an ext4 inode */
    HEAD_SIZE = 4096
};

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
    return fgetxattr(fd, MARK, NULL, 0) >= 0 || errno != ENOTSUP;
}

bool ctr_claim_lock(int fd)
{
    return fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0 ||
           (errno != EAGAIN && errno != EACCES);
}

static enum ctr_content content_of(int fd)
{
    char head[HEAD_SIZE], mark[MARK_SIZE];
    ssize_t got = read(fd, head, sizeof head), marked = fgetxattr(fd, MARK, mark, sizeof mark);
    size_t length = (size_t)got;
    struct stat status;

    if (got < 0 || fstat(fd, &status) != 0)
        return CTR_OTHER_DATA;
    if (has_signature(head, length) ||
        (marked > 0 && starts_with(head, length, mark, (size_t)marked)))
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
    if (text->length && !has_signature(text->data, text->length))
        fsetxattr(fd, MARK, text->data, text->length < MARK_SIZE ? text->length : MARK_SIZE, 0);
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
    /* Where no mark holds, each rerun would add a copy of the last one's report. */
    if (failure == EEXIST)
        *number = failure = 0;
    return failure;
}
