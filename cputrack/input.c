#include "cputrack/input.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PIECE = 64 << 10,
    COPY_LIMIT = 1 << 30
};

static bool cannot_repeat(int code, struct ctr_error *error)
{
    return ctr_fail(error, code,
                    "cannot give each run the same standard input: %s; redirect it from a file, "
                    "or from /dev/null",
                    code == EFBIG ? "it is too large to keep" : strerror(code));
}

static bool become_input(int fd)
{
    return fd >= 0 && dup2(fd, STDIN_FILENO) == STDIN_FILENO && close(fd) == 0;
}

static bool is_stream_socket(int fd)
{
    int type;

    return getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) == 0 &&
           type == SOCK_STREAM;
}

bool ctr_input_open(struct ctr_input *input, struct ctr_session *session)
{
    struct stat status;

    /* If we read a terminal, we would take what is typed for a password prompt or for the shell. */
    if (isatty(STDIN_FILENO)) {
        ctr_session_note(session, "what is typed cannot be repeated, so each run reads /dev/null; "
                                  "for input, use a file or a pipe");
        return become_input(open("/dev/null", O_RDONLY)) || cannot_repeat(errno, &session->error);
    }
    input->start = lseek(STDIN_FILENO, 0, SEEK_CUR);
    if (input->start >= 0) {
        input->kind = CTR_INPUT_FILE;
        return true;
    }
    if (fstat(STDIN_FILENO, &status) != 0 ||
        (!S_ISFIFO(status.st_mode) && !is_stream_socket(STDIN_FILENO)))
        return cannot_repeat(ESPIPE, &session->error);
    input->kind = S_ISFIFO(status.st_mode) ? CTR_INPUT_PIPE : CTR_INPUT_SOCKET;

    int *fds[] = {&input->source, &input->copy, &input->stop};
    input->source = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    input->copy = memfd_create("input", MFD_CLOEXEC);
    input->stop = eventfd(0, EFD_CLOEXEC);
    for (size_t i = 0; i < CTR_LENGTH(fds); i++) {
        if (*fds[i] < 0)
            return cannot_repeat(errno, &session->error);
        ctr_machine_hold(session->machine, *fds[i]);
    }
    return true;
}

bool ctr_input_rewind(struct ctr_input *input, struct ctr_error *error)
{
    int ends[2];

    if (input->kind == CTR_INPUT_FILE)
        lseek(STDIN_FILENO, input->start, SEEK_SET);
    if (input->kind <= CTR_INPUT_FILE)
        return true;
    if (pipe2(ends, O_CLOEXEC) != 0 || !become_input(ends[0]))
        return cannot_repeat(errno, error);
    input->feed = ends[1];
    fcntl(input->feed, F_SETFL, O_NONBLOCK);
    /* A pipe of one page has room only when it is empty, which shows that the command reads. */
    if (!input->is_wanted)
        fcntl(input->feed, F_SETPIPE_SZ, 1);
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

bool ctr_input_feed(struct ctr_input *input, struct ctr_error *error)
{
    if (input->kind <= CTR_INPUT_FILE)
        return true;

    int code = pthread_create(&input->feeder, NULL, feed, input);
    input->is_feeding = !code;
    return !code || cannot_repeat(code, error);
}

bool ctr_input_finish(struct ctr_input *input, struct ctr_error *error)
{
    if (!input->is_feeding)
        return true;
    eventfd_write(input->stop, 1);
    pthread_join(input->feeder, NULL);
    eventfd_read(input->stop, &(eventfd_t){0});
    input->is_feeding = false;
    return !input->failure || cannot_repeat(input->failure, error);
}
