/*
 *     parent                    child
 *     fork ------------------>  waits on the channel
 *     opens the counters
 *     sends a byte ---------->  sends its resource use so far, and execs;
 *                               if that fails, sends errno and exits
 *
 * If the parent dies first, the channel closes and the child exits without running anything.
 */
#include "cli/launch.h"

#include "base/clock.h"
#include "cli/say.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    EXIT_NOT_RELEASED = 125,
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_SIGNALLED = 128
};

struct message {
    int exec_error;
    struct ctr_prelude prelude;
};

static void read_wait(struct ctr_prelude *prelude)
{
    char text[80] = "";
    int fd = open("/proc/self/schedstat", O_RDONLY | O_CLOEXEC);
    ssize_t got = fd < 0 ? 0 : read(fd, text, sizeof text - 1);

    if (got > 0) {
        prelude->wait = strtoll(strchrnul(text, ' '), NULL, 10);
        prelude->read_bytes = got;
    }
}

static _Noreturn void become_command(char **argv, int channel, const struct ctr_signals *signals)
{
    struct message message = {0};
    bool tells_wait;

    if (recv(channel, &tells_wait, 1, 0) != 1)
        _exit(EXIT_NOT_RELEASED);
    ctr_signals_restore(signals);
    message.prelude.time = ctr_now();
    if (tells_wait)
        read_wait(&message.prelude);
    getrusage(RUSAGE_SELF, &message.prelude.usage);
    send(channel, &message, sizeof message, MSG_NOSIGNAL);
    execvp(argv[0], argv);
    message.exec_error = errno;
    send(channel, &message, sizeof message, MSG_NOSIGNAL);
    _exit(message.exec_error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

bool ctr_command_fork(struct ctr_command *command, char **argv, const struct ctr_signals *signals,
                      struct ctr_error *error)
{
    int ends[2];

    *command = (struct ctr_command){.argv = argv};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return ctr_fail(error, errno, "cannot start %s: %s", argv[0], strerror(errno));

    pid_t pid = fork();
    int cause = errno;
    close(ends[pid == 0 ? 0 : 1]);
    if (pid == 0)
        become_command(argv, ends[1], signals);
    if (pid < 0) {
        close(ends[0]);
        return ctr_fail(error, cause, "cannot start %s: %s", argv[0], strerror(cause));
    }
    command->pid = pid;
    command->channel = ends[0];
    return true;
}

void ctr_command_release(struct ctr_command *command)
{
    command->released_at = ctr_now();
    command->is_released = true;
    send(command->channel, &command->tells_wait, 1, MSG_NOSIGNAL);
}

void ctr_command_listen(struct ctr_command *command)
{
    struct message message;
    ssize_t got = 0;

    while (!command->has_execed && (got = recv(command->channel, &message, sizeof message,
                                               MSG_DONTWAIT)) == sizeof message) {
        command->before_exec = message.prelude;
        command->exec_error = message.exec_error;
        command->has_tried_exec = true;
    }
    command->has_execed = got == 0; /* which closes the channel */
}

bool ctr_command_is_zombie(const struct ctr_command *command)
{
    siginfo_t child = {0};

    return waitid(P_PID, (id_t)command->pid, &child, WEXITED | WNOHANG | WNOWAIT) == 0 &&
           child.si_pid;
}

bool ctr_command_is_stopped(const struct ctr_command *command)
{
    siginfo_t child = {0};

    return waitid(P_PID, (id_t)command->pid, &child, WSTOPPED | WNOHANG | WNOWAIT) == 0 &&
           child.si_code == CLD_STOPPED;
}

void ctr_command_reap(struct ctr_command *command)
{
    int status = 0;

    if (!command->ended_at)
        command->ended_at = ctr_now();
    wait4(command->pid, &status, __WALL, &command->usage);
    ctr_command_listen(command);
    command->has_ended = true;
    command->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    command->status = command->signal ? EXIT_SIGNALLED + command->signal : WEXITSTATUS(status);
    if (command->exec_error)
        ctr_say("cannot run %s: %s", command->argv[0], strerror(command->exec_error));
}

void ctr_command_close(struct ctr_command *command)
{
    if (!command->pid)
        return;
    if (!command->is_released) {
        kill(command->pid, SIGKILL);
        ctr_command_reap(command);
    }
    close(command->channel);
    command->pid = 0;
}
