/*
 * A process in a known state, for procstat. It creates ./ready when it is there, and stays until it
 * is killed. Further arguments are ignored.
 *
 *   circle N KIND    N threads deadlock over plain, recursive, robust, inherit or timed mutexes
 *   held             one thread holds a mutex in read(2), one waits for it, one for a condition
 *   orphan           a thread waits for a mutex whose owner has ended
 *   sleepers N       N threads at one place, under four calls
 *   busy             a thread spins, one waits in epoll_wait under a frame pointer, and one in a
 *                    signal handler; ./disturbed appears if the wait fails
 *   signals          threads spin and signal themselves; ./disturbed appears if one is lost
 *   storm            the same, of queued signals sent to the whole process by a child
 *   pollers N        N threads wait in epoll_wait, as in busy
 *   spinners N       N threads spin
 *   deep N           the main thread is under N calls of one function
 *   churn            threads start and end, and contend for two mutexes in a safe order
 *   thinning N       N sleepers, between others that end one by one once ./go exists
 *   leaving          a sleeper stays; the main thread and another run until ./go exists, and end
 *   relay            the main thread has ended, and each other starts the next and ends
 *   execs N          N threads spin, and another execs all this again, for ever
 *   vfork            the main thread is in uninterruptible sleep until ./go exists; then ./done
 *   headless         the main thread has ended
 *   memory           mappings, whose addresses are in ./ready: see map_memory
 *   mappings N       N mappings of one page, each written
 *   vast N           N gigabytes, at the address in ./ready: see map_vast
 *   files            descriptors from 10 up: see open_files
 *   sockets N        N pairs of unix sockets, from descriptor 10 up
 *   shifting         mappings split and merge, and descriptor 10 is now a pipe, now a device
 */
#include "../lib/workload.h"

#include <alloca.h>
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/un.h>
#include <unistd.h>

/* Keeps a function, and its caller, on the stack under their own names. */
#define FRAME __attribute__((noinline, used)) static
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

enum {
    LONGEST_CIRCLE = 8,
    STACK_BYTES = 256 << 10,
    MEGABYTE = 1 << 20
};

static pthread_mutex_t forks[LONGEST_CIRCLE], ledger = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t all_hold;
static long circle_size;
static bool is_timed;
static int nothing; /* an epoll of no descriptors */
static atomic_long *signals_taken;
static _Thread_local volatile sig_atomic_t handled;

static pthread_t start(void *(*function)(void *), void *argument)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    if (pthread_create(&thread, &attributes, function, argument) != 0)
        errx(1, "cannot start a thread");
    return thread;
}

FRAME void rest(void)
{
    while (pause() < 0)
        NO_TAIL_CALL();
}

FRAME void take_second(pthread_mutex_t *mutex)
{
    if (is_timed)
        pthread_mutex_timedlock(mutex, &(struct timespec){time(NULL) + 3600, 0});
    else
        pthread_mutex_lock(mutex);
    NO_TAIL_CALL();
}

FRAME void *dine(void *own)
{
    long seat = (pthread_mutex_t *)own - forks;
    char name[32];

    snprintf(name, sizeof name, "diner-%ld", seat);
    prctl(PR_SET_NAME, name);
    pthread_mutex_lock(own);
    pthread_barrier_wait(&all_hold);
    take_second(&forks[(seat + 1) % circle_size]);
    return NULL;
}

static void deadlock(long size, const char *kind)
{
    pthread_mutexattr_t attributes;

    circle_size = size < LONGEST_CIRCLE ? size : LONGEST_CIRCLE;
    is_timed = strcmp(kind, "timed") == 0;
    pthread_mutexattr_init(&attributes);
    if (strcmp(kind, "recursive") == 0)
        pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
    if (strcmp(kind, "robust") == 0)
        pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    if (strcmp(kind, "inherit") == 0)
        pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    pthread_barrier_init(&all_hold, NULL, (unsigned)circle_size);
    for (long i = 0; i < circle_size; i++)
        pthread_mutex_init(&forks[i], &attributes);
    for (long i = 0; i < circle_size; i++)
        start(dine, &forks[i]);
}

FRAME void *want_ledger(void *name)
{
    prctl(PR_SET_NAME, name);
    pthread_mutex_lock(&ledger);
    return NULL;
}

FRAME void *hold_ledger(void *unused)
{
    int ends[2];
    char byte;

    want_ledger("holder");
    start(want_ledger, "waiter");
    if (pipe(ends) != 0 || read(ends[0], &byte, 1) < 0)
        err(1, "pipe");
    return unused;
}

FRAME void *await_condition(void *unused)
{
    static pthread_cond_t never = PTHREAD_COND_INITIALIZER;

    prctl(PR_SET_NAME, "odd\033[2J\xff\n");
    pthread_mutex_lock(&forks[0]);
    while (pthread_cond_wait(&never, &forks[0]) == 0)
        continue;
    return unused;
}

FRAME void inner(void)
{
    rest();
    NO_TAIL_CALL();
}

FRAME void outer(void)
{
    inner();
    NO_TAIL_CALL();
}

FRAME void *sleeper(void *unused)
{
    outer();
    NO_TAIL_CALL();
    return unused;
}

FRAME void *spin(void *unused)
{
    prctl(PR_SET_NAME, "spinner");
    for (;;)
        NO_TAIL_CALL();
    return unused;
}

/* alloca makes the frame pointer the only way to the caller. */
FRAME void *poll_nothing(void *name)
{
    struct epoll_event *events = alloca(strlen(name) * sizeof *events);

    prctl(PR_SET_NAME, name);
    epoll_wait(nothing, events, 1, -1);
    create_file("disturbed");
    return NULL;
}

FRAME void stay_in_handler(int signal)
{
    (void)signal;
    rest();
    NO_TAIL_CALL();
}

FRAME void *be_interrupted(void *unused)
{
    prctl(PR_SET_NAME, "handler");
    signal(SIGUSR2, stay_in_handler);
    raise(SIGUSR2);
    return unused;
}

static void note_signal(int signal)
{
    (void)signal;
    handled++;
}

static void *signal_self(void *unused)
{
    signal(SIGUSR1, note_signal);
    do {
        handled = 0;
        raise(SIGUSR1);
    } while (handled == 1);
    create_file("disturbed");
    return unused;
}

static void count_signal(int signal)
{
    (void)signal;
    ++*signals_taken;
}

static void send_storm(pid_t target)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (long sent = 0; *signals_taken == sent;) {
        for (int i = 0; i < 100; i++)
            sent += sigqueue(target, SIGRTMIN, (union sigval){0}) == 0;
        for (int waits = 0; *signals_taken < sent && waits < 20000; waits++)
            usleep(1000);
        create_file("answered");
    }
    create_file("disturbed");
    _exit(1);
}

static void start_many(long count, void *(*function)(void *))
{
    while (count-- > 0)
        start(function, NULL);
}

static void weather_storm(void)
{
    pid_t self = getpid();

    signals_taken = mmap(NULL, sizeof *signals_taken, PROT_READ | PROT_WRITE,
                         MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    signal(SIGRTMIN, count_signal);
    if (fork() == 0)
        send_storm(self);
    start_many(3, spin);
}

FRAME void descend(long depth)
{
    if (depth > 1) {
        descend(depth - 1);
    } else {
        create_file("ready");
        rest();
    }
    NO_TAIL_CALL();
}

static void *end_in_turn(void *unused)
{
    pthread_mutex_lock(&ledger);
    usleep(200);
    pthread_mutex_unlock(&ledger);
    return unused;
}

static void thin_out(long count)
{
    pthread_mutex_lock(&ledger);
    while (count-- > 0) {
        start_many(3, end_in_turn);
        start(sleeper, NULL);
    }
    create_file("ready");
    await_file("go");
    pthread_mutex_unlock(&ledger);
}

static void *leave(void *unused)
{
    while (access("go", F_OK) != 0)
        continue;
    pthread_exit(unused);
}

static void *relay(void *unused)
{
    usleep(20000);
    pthread_detach(start(relay, NULL));
    usleep(20000);
    return unused;
}

static void *exec_again(void *argv)
{
    usleep(20000);
    execv("/proc/self/exe", argv);
    err(1, "exec");
}

static void *lock_in_order(void *unused)
{
    for (int i = 0; i < 2; i++)
        pthread_mutex_lock(&forks[i]);
    sched_yield();
    for (int i = 0; i < 2; i++)
        pthread_mutex_unlock(&forks[i]);
    return unused;
}

static void *churn(void *unused)
{
    while (pthread_join(start(lock_in_order, NULL), NULL) == 0)
        continue;
    return unused;
}

static int await_go(void *unused)
{
    (void)unused;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    create_file("ready");
    await_file("go");
    return 0;
}

FRAME void wait_for_vfork(void)
{
    static _Alignas(16) char stack[STACK_BYTES];

    clone(await_go, stack + sizeof stack, CLONE_VFORK | SIGCHLD, NULL);
    create_file("done");
}

static char *reserve(size_t size, int protection, int flags)
{
    char *room = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);

    if (room == MAP_FAILED)
        err(1, "mmap");
    return room;
}

static void announce(void *first, void *second)
{
    FILE *addresses = fopen("addresses", "w");

    if (!addresses)
        err(1, "addresses");
    fprintf(addresses, "%p %p\n", first, second);
    fclose(addresses);
    rename("addresses", "ready");
}

/*
 * 8 MB that may be huge, written at 0 and at 4 MB; 64 pages that may not, of which 16 to 23 are
 * written and 32 to 39 only read.
 */
static void map_memory(void)
{
    size_t page = (size_t)getpagesize(), megabyte = MEGABYTE;
    char *room = reserve(32 * megabyte, PROT_NONE, 0);
    char *huge = room + 2 * megabyte - (size_t)room % (2 * megabyte), *small = huge + 10 * megabyte;

    mprotect(huge, 8 * megabyte, PROT_READ | PROT_WRITE);
    madvise(huge, 8 * megabyte, MADV_HUGEPAGE);
    huge[0] = huge[4 * megabyte] = 1;
    mprotect(small, 64 * page, PROT_READ | PROT_WRITE);
    madvise(small, 64 * page, MADV_NOHUGEPAGE);
    memset(small + 16 * page, 1, 8 * page);
    for (size_t i = 32; i < 40; i++)
        (void)*(volatile char *)(small + i * page);
    announce(huge, small);
}

/* Only its first and last pages are written. */
static void map_vast(size_t size)
{
    char *vast = reserve(size, PROT_READ | PROT_WRITE, MAP_NORESERVE);

    madvise(vast, size, MADV_NOHUGEPAGE);
    vast[0] = vast[size - 1] = 1;
    announce(vast, vast + size - 1);
}

/* Neighbours differ in their protection, or they would be one. */
static void map_many(size_t count)
{
    size_t page = (size_t)getpagesize();
    char *first = reserve((count + 2) * page, PROT_NONE, 0) + page;

    mprotect(first, count * page, PROT_READ | PROT_WRITE);
    madvise(first, count * page, MADV_NOHUGEPAGE);
    memset(first, 1, count * page);
    for (size_t i = 0; i < count; i += 2)
        mprotect(first + i * page, page, PROT_READ);
    announce(first, first + count * page - 1);
}

static void shift(void)
{
    size_t page = (size_t)getpagesize(), count = 200;
    char *room = reserve(count * page, PROT_READ, 0);
    int ends[2];

    if (pipe(ends) != 0)
        err(1, "pipe");
    ends[1] = open("/dev/null", O_WRONLY);
    create_file("ready");
    for (size_t turn = 0;; turn++) {
        dup2(ends[turn % 2], 10);
        if (turn % count)
            mprotect(room + turn % count * page, page, turn % 2 ? PROT_NONE : PROT_READ);
        else
            mprotect(room, count * page, PROT_READ);
    }
}

static void place(int fd, int number)
{
    if (fd >= 0 && dup2(fd, number) == number)
        close(fd);
}

/* A listener, a client that has sent five bytes, and the server's end, from this number on. */
static void connect_pair(int number, void *address, socklen_t size)
{
    int family = ((struct sockaddr *)address)->sa_family;

    place(socket(family, SOCK_STREAM, 0), number);
    place(socket(family, SOCK_STREAM, 0), number + 1);
    if (bind(number, address, size) != 0 || listen(number, 1) != 0 ||
        getsockname(number, address, &size) != 0 || connect(number + 1, address, size) != 0)
        return;
    place(accept(number, NULL, NULL), number + 2);
    send(number + 1, "hello", 5, 0);
    recv(number + 2, &(char){0}, 1, MSG_PEEK);
}

static void open_files(void)
{
    int ends[2];

    place(open("log", O_WRONLY | O_CREAT | O_APPEND, 0600), 10);
    place(open("gone\033\xff", O_RDWR | O_CREAT, 0600), 11);
    if (write(10, "123456789", 9) != 9 || lockf(11, F_LOCK, 0) != 0 || pipe2(ends, O_NONBLOCK) != 0)
        err(1, "files");
    fcntl(10, F_SETFD, FD_CLOEXEC);
    unlink("gone\033\xff");
    place(ends[0], 12);
    place(open("/dev/null", O_RDONLY), 13);
    place(eventfd(0, 0), 14);
    connect_pair(20, &(struct sockaddr_in){AF_INET, 0, {htonl(INADDR_LOOPBACK)}},
                 sizeof(struct sockaddr_in));
    connect_pair(30, &(struct sockaddr_in6){AF_INET6, .sin6_addr = IN6ADDR_LOOPBACK_INIT},
                 sizeof(struct sockaddr_in6));
    connect_pair(40, &(struct sockaddr_un){AF_UNIX, "door"}, sizeof(struct sockaddr_un));
    if (socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) != 0)
        err(1, "socketpair");
    place(ends[0], 50);
    for (int i = 0; i < 2; i++)
        send(ends[1], "hello", 5, 0);
}

static void open_pairs(long count)
{
    for (int ends[2], number = 10; count-- > 0; number += 2) {
        if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
            err(1, "socketpair");
        place(ends[0], number);
        place(ends[1], number + 1);
    }
}

int main(int argc, char **argv)
{
    const char *state = argc > 1 ? argv[1] : "";
    long count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;

    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); /* for Yama, as procstat is no ancestor */
    if (strcmp(state, "circle") == 0 && argc > 3) {
        deadlock(count, argv[3]);
    } else if (strcmp(state, "held") == 0) {
        start(hold_ledger, NULL);
        start(await_condition, NULL);
    } else if (strcmp(state, "orphan") == 0) {
        pthread_join(start(want_ledger, "holder"), NULL);
        start(want_ledger, "waiter");
    } else if (strcmp(state, "sleepers") == 0) {
        start_many(count, sleeper);
    } else if (strcmp(state, "pollers") == 0) {
        for (nothing = epoll_create1(0); count-- > 0;)
            start(poll_nothing, "poller");
    } else if (strcmp(state, "spinners") == 0) {
        start_many(count, spin);
    } else if (strcmp(state, "deep") == 0) {
        descend(count);
    } else if (strcmp(state, "storm") == 0) {
        weather_storm();
    } else if (strcmp(state, "thinning") == 0) {
        thin_out(count);
    } else if (strcmp(state, "leaving") == 0) {
        start(leave, NULL);
        start(sleeper, NULL);
        create_file("ready");
        leave(NULL);
    } else if (strcmp(state, "execs") == 0) {
        start_many(count, spin);
        start(exec_again, argv);
    } else if (strcmp(state, "busy") == 0) {
        nothing = epoll_create1(0);
        start(spin, NULL);
        start(poll_nothing, "poller");
        start(be_interrupted, NULL);
    } else if (strcmp(state, "signals") == 0 || strcmp(state, "churn") == 0) {
        start_many(3, *state == 's' ? signal_self : churn);
    } else if (strcmp(state, "vfork") == 0) {
        wait_for_vfork();
    } else if (strcmp(state, "headless") == 0 || strcmp(state, "relay") == 0) {
        start(*state == 'h' ? sleeper : relay, NULL);
        create_file("ready");
        pthread_exit(NULL);
    } else if (strcmp(state, "memory") == 0) {
        map_memory();
    } else if (strcmp(state, "mappings") == 0) {
        map_many((size_t)count);
    } else if (strcmp(state, "vast") == 0) {
        map_vast((size_t)count << 30);
    } else if (strcmp(state, "sockets") == 0) {
        open_pairs(count);
    } else if (strcmp(state, "shifting") == 0) {
        shift();
    } else if (strcmp(state, "files") == 0) {
        open_files();
    } else {
        errx(2, "no such state; see the source");
    }
    create_file("ready");
    rest();
    return 0;
}
