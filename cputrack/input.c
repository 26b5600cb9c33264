#include "cputrack/input.h"

#include "base/parse.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PIECE = 64 << 10,
    COPY_LIMIT = 1 << 30
};

static bool cannot_repeat(int fd, int code, struct ctr_error *error)
{
    char name[32] = "standard input";

    if (fd != STDIN_FILENO)
        snprintf(name, sizeof name, "input on descriptor %d", fd);
    return ctr_fail(error, code,
                    "cannot give each run the same %s: %s; redirect it from a file, or from "
                    "/dev/null",
                    name, code == EFBIG ? "it is too large to keep" : strerror(code));
}

static bool move_to(int fd, int place)
{
    return fd >= 0 && dup2(fd, place) == place && close(fd) == 0;
}

static bool is_stream_socket(int fd)
{
    int type;

    return getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) == 0 &&
           type == SOCK_STREAM;
}

static bool is_same_file(int fd, int other)
{
    struct stat a, b;

    return fstat(fd, &a) == 0 && fstat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static bool add_input(ctr_inputs *inputs, int fd, struct ctr_session *session)
{
    struct ctr_input input = {.fd = fd, .start = lseek(fd, 0, SEEK_CUR)};
    struct stat status;

    CTR_EACH (earlier, *inputs)
        if (earlier->kind == CTR_INPUT_PIPE && is_same_file(earlier->fd, fd))
            input = (struct ctr_input){.fd = fd, .kind = CTR_INPUT_ALIAS, .source = earlier->fd};
    if (input.start < 0) {
        if (fstat(fd, &status) != 0 || (!S_ISFIFO(status.st_mode) && !is_stream_socket(fd)))
            return cannot_repeat(fd, ESPIPE, &session->error);
        input.kind = S_ISFIFO(status.st_mode) ? CTR_INPUT_PIPE : CTR_INPUT_SOCKET;

        int *fds[] = {&input.source, &input.copy, &input.stop};
        input.source = fcntl(fd, F_DUPFD_CLOEXEC, 0);
        input.copy = memfd_create("input", MFD_CLOEXEC);
        input.stop = eventfd(0, EFD_CLOEXEC);
        for (size_t i = 0; i < CTR_LENGTH(fds); i++) {
            if (*fds[i] < 0)
                return cannot_repeat(fd, errno, &session->error);
            ctr_machine_hold(session->machine, *fds[i]);
        }
    }
    CTR_APPEND(&session->pool, *inputs) = input;
    return true;
}

static bool is_read_only(int fd)
{
    return (fcntl(fd, F_GETFL) & (O_ACCMODE | O_PATH)) == O_RDONLY;
}

/* A pipe that the command can also write, such as make's jobserver, is not its input. */
static bool is_other_input(int fd, const ctr_names *fds)
{
    struct stat status;

    if (fd <= STDERR_FILENO || fcntl(fd, F_GETFD) != 0 || !is_read_only(fd) ||
        fstat(fd, &status) != 0)
        return false;
    if (S_ISREG(status.st_mode))
        return lseek(fd, 0, SEEK_CUR) >= 0;
    if (!S_ISFIFO(status.st_mode) || fcntl(fd, F_GETFL) & O_NONBLOCK)
        return false;
    CTR_EACH (name, *fds) {
        int other = (int)strtol(*name, NULL, 10);

        if (is_same_file(fd, other) && !is_read_only(other))
            return false;
    }
    return true;
}

/* If we read a terminal, we would take what is typed for a password prompt or for the shell. */
static bool replace_terminal(struct ctr_session *session)
{
    ctr_session_note(session, "what is typed cannot be repeated, so each run reads /dev/null; "
                              "for input, use a file or a pipe");
    return move_to(open("/dev/null", O_RDONLY), STDIN_FILENO) ||
           cannot_repeat(STDIN_FILENO, errno, &session->error);
}

bool ctr_inputs_open(ctr_inputs *inputs, struct ctr_session *session)
{
    ctr_names fds = ctr_directory_names(&session->pool, AT_FDCWD, "/proc/self/fd");

    if (isatty(STDIN_FILENO) ? !replace_terminal(session)
                             : !add_input(inputs, STDIN_FILENO, session))
        return false;
    CTR_EACH (name, fds) {
        int fd = (int)strtol(*name, NULL, 10);

        if (is_other_input(fd, &fds) && !add_input(inputs, fd, session))
            return false;
    }
    return true;
}

/* The offset is shared with our caller, who may be reading on, so the file is opened again. */
static void rewind_file(const struct ctr_input *input)
{
    char path[32];

    if (lseek(input->fd, 0, SEEK_CUR) == input->start)
        return;
    snprintf(path, sizeof path, "/proc/self/fd/%d", input->fd);
    if (is_read_only(input->fd))
        move_to(open(path, O_RDONLY), input->fd);
    lseek(input->fd, input->start, SEEK_SET);
}

static bool renew_pipe(struct ctr_input *input)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0 || !move_to(ends[0], input->fd))
        return false;
    input->feed = ends[1];
    fcntl(input->feed, F_SETFL, O_NONBLOCK);
    /* A pipe of one page has room only when it is empty, which shows that the command reads. */
    if (!input->is_wanted)
        fcntl(input->feed, F_SETPIPE_SZ, 1);
    return true;
}

bool ctr_inputs_rewind(ctr_inputs *inputs, struct ctr_error *error)
{
    CTR_EACH (input, *inputs) {
        if (input->kind == CTR_INPUT_FILE)
            rewind_file(input);
        else if (input->kind == CTR_INPUT_ALIAS)
            dup2(input->source, input->fd);
        else if (!renew_pipe(input))
            return cannot_repeat(input->fd, errno, error);
    }
    return true;
}

/* False once the run is over. */
static bool await(const struct ctr_input *input, int fd, short events)
{
    struct pollfd watched[] = {{input->stop, POLLIN, 0}, {fd, events, 0}};

    while (poll(watched, CTR_LENGTH(watched), -1) < 0)
        continue;
    return !watched[0].revents;
}

/* Takes nothing, so input that no run reads is left for whoever comes after us. */
static ssize_t peek(const struct ctr_input *input, char *byte)
{
    int ends[2];

    if (input->kind == CTR_INPUT_SOCKET)
        return recv(input->source, byte, 1, MSG_PEEK | MSG_DONTWAIT);
    if (pipe2(ends, O_CLOEXEC) != 0)
        return -1;

    ssize_t got = tee(input->source, ends[1], 1, SPLICE_F_NONBLOCK);
    if (got > 0)
        got = read(ends[0], byte, 1);
    close(ends[0]);
    close(ends[1]);
    return got;
}

static void copy_more(struct ctr_input *input, char *piece)
{
    ssize_t got = input->is_wanted ? read(input->source, piece, PIECE) : peek(input, piece);
    off_t at = input->copied - (off_t)input->peeked;

    input->has_ended = got == 0;
    if (got < 0 && errno != EAGAIN && errno != EINTR)
        input->failure = errno;
    if (got <= 0)
        return;
    if (at + got > COPY_LIMIT || pwrite(input->copy, piece, (size_t)got, at) != got)
        input->failure = EFBIG;
    input->copied = at + got;
    input->peeked = input->is_wanted ? 0 : (size_t)got;
}

static void *feed(void *self)
{
    struct ctr_input *input = self;
    char piece[PIECE];

    for (off_t fed = 0; !input->failure && (fed < input->copied || !input->has_ended);) {
        if (!await(input, input->feed, POLLOUT))
            break;
        if (fed && !input->is_wanted) {
            input->is_wanted = true;
            fcntl(input->feed, F_SETPIPE_SZ, PIECE);
        }
        if (fed < input->copied) {
            if (splice(input->copy, &fed, input->feed, NULL, (size_t)(input->copied - fed),
                       SPLICE_F_NONBLOCK) < 0 &&
                errno != EAGAIN)
                input->failure = errno;
        } else if (await(input, input->source, POLLIN)) {
            copy_more(input, piece);
        }
    }
    close(input->feed);
    return NULL;
}

bool ctr_inputs_feed(ctr_inputs *inputs, struct ctr_error *error)
{
    CTR_EACH (input, *inputs) {
        if (input->kind == CTR_INPUT_FILE || input->kind == CTR_INPUT_ALIAS)
            continue;

        int code = pthread_create(&input->feeder, NULL, feed, input);
        if (code)
            return cannot_repeat(input->fd, code, error);
        input->is_feeding = true;
    }
    return true;
}

bool ctr_inputs_finish(ctr_inputs *inputs, struct ctr_error *error)
{
    bool is_well = true;

    CTR_EACH (input, *inputs) {
        if (!input->is_feeding)
            continue;
        eventfd_write(input->stop, 1);
        pthread_join(input->feeder, NULL);
        eventfd_read(input->stop, &(eventfd_t){0});
        input->is_feeding = false;
        if (input->failure)
            is_well = cannot_repeat(input->fd, input->failure, error);
    }
    return is_well;
}
