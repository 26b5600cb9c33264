/*
 * waiter [random]: threads that wait in calls, below a frame that only its frame pointer unwinds;
 * or one that reads /dev/urandom for ever. It makes the file "disturbed" if a call ends early.
 */
#include <alloca.h>
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    HOUR = 3600,
    LARGE = 4 << 20
};

static char data[LARGE];

static void create(const char *name)
{
    close(creat(name, 0644));
}

static void set_up(const char *name, int *sockets, int *pipes)
{
    prctl(PR_SET_NAME, name);
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) != 0 || pipe(pipes) != 0)
        err(1, "descriptors");
    if (strstr(name, "timed") || strstr(name, "splice"))
        setsockopt(*sockets, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){HOUR, 0},
                   sizeof(struct timeval));
    if (strstr(name, "lowat"))
        setsockopt(*sockets, SOL_SOCKET, SO_RCVLOWAT, &(int){2}, sizeof(int));
    if (strstr(name, "lowat") || strstr(name, "all"))
        send(sockets[1], "x", 1, 0);
}

__attribute__((noinline)) static void *wait_in_frame(void *name)
{
    int *sockets = alloca(strlen(name) * sizeof *sockets), pipes[2];
    ssize_t result;

    set_up(name, sockets, pipes);
    if (strstr(name, "epoll"))
        result = epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, HOUR * 1000);
    else if (strstr(name, "poll"))
        result = poll(NULL, 0, HOUR * 1000);
    else if (strstr(name, "sleep"))
        result = sleep(HOUR);
    else if (strstr(name, "write"))
        result = write(pipes[1], data, LARGE);
    else if (strstr(name, "send"))
        result = send(*sockets, data, LARGE, 0);
    else if (strstr(name, "splice"))
        result = splice(*sockets, NULL, pipes[1], NULL, 2, 0);
    else if (strstr(name, "pipe"))
        result = read(*pipes, data, 2);
    else
        result = recv(*sockets, data, 2, strstr(name, "all") ? MSG_WAITALL : 0);
    warn("%s returned %zd", (char *)name, result);
    create("disturbed");
    return NULL;
}

int main(int argc, char **argv)
{
    static char *const names[] = {"safe-poll",   "safe-sleep",   "safe-pipe",  "safe-recv",
                                  "frail-write", "frail-send",   "frail-all",  "frail-lowat",
                                  "frail-timed", "frail-splice", "frail-epoll"};
    pthread_t thread;

    if (argc > 1 && strcmp(argv[1], "random") == 0) {
        int fd = open("/dev/urandom", O_RDONLY);

        create("ready");
        for (;;)
            if (read(fd, data, LARGE) != LARGE)
                create("disturbed");
    }
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        pthread_create(&thread, NULL, wait_in_frame, names[i]);
    create("ready");
    pause();
}
