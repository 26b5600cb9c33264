/*
 * Work in tasks that ptrace never announces: unannounced io_uring|naps|child [fork]
 *
 * Such a task faults 2,000 pages in. With `fork`, an ordinary child comes and goes halfway through.
 * `naps` is a thread like io_uring's that only sleeps, 40 times, beside a busy one.
 * The status is 77 where io_uring is not allowed.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/io_uring.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    HALF = 1000,
    NAPS = 40,
    UNAVAILABLE = 77
};

static size_t page;

static char *fresh_pages(void)
{
    char *memory =
        mmap(NULL, HALF * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (memory == MAP_FAILED)
        err(1, "mmap");
    madvise(memory, HALF * page, MADV_NOHUGEPAGE);
    return memory;
}

static void come_and_go(void)
{
    pid_t child = fork();

    if (!child)
        _exit(0);
    waitpid(child, NULL, 0);
}

static int in_worker(bool forks)
{
    struct io_uring_params ring = {0};
    int fd = (int)syscall(SYS_io_uring_setup, 2, &ring), zeros = open("/dev/zero", O_RDONLY);

    if (fd < 0)
        return UNAVAILABLE;

    char *queue = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, IORING_OFF_SQ_RING);
    struct io_uring_sqe *entry =
        mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, IORING_OFF_SQES);
    for (int half = 1; half <= 2; half++) {
        *entry = (struct io_uring_sqe){.opcode = IORING_OP_READ,
                                       .flags = IOSQE_ASYNC,
                                       .fd = zeros,
                                       .addr = (uintptr_t)fresh_pages(),
                                       .len = (uint32_t)(HALF * page)};
        __atomic_add_fetch((unsigned *)(queue + ring.sq_off.tail), 1, __ATOMIC_SEQ_CST);
        if (syscall(SYS_io_uring_enter, fd, 1, half, IORING_ENTER_GETEVENTS, NULL, 0) < 0)
            return UNAVAILABLE;
        if (forks && half == 1)
            come_and_go();
    }
    return 0;
}

static int in_child(bool forks)
{
    int ends[2], halfway[2];

    if (pipe(ends) != 0 || pipe(halfway) != 0)
        err(1, "pipe");
    if (syscall(SYS_clone, CLONE_UNTRACED | SIGCHLD, 0, 0, 0, 0) == 0) {
        memset(fresh_pages(), 1, HALF * page);
        if (write(halfway[1], "", 1) == 1 && read(ends[0], &(char){0}, 1) == 1)
            memset(fresh_pages(), 1, HALF * page);
        _exit(0);
    }
    if (read(halfway[0], &(char){0}, 1) == 1 && forks)
        come_and_go();
    return write(ends[1], "", 1) != 1 || wait(NULL) < 0;
}

static int nap(void *is_done)
{
    for (int i = 0; i < NAPS; i++)
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 1000000}, NULL);
    __atomic_store_n((bool *)is_done, true, __ATOMIC_SEQ_CST);
    return 0;
}

static int in_napping_thread(bool forks)
{
    static _Alignas(16) char stack[1 << 16];
    static bool is_done;

    /* With every page in place, the thread has no fault to give it away. */
    memset(stack, 1, sizeof stack);
    syscall(SYS_nanosleep, &(struct timespec){0}, NULL);
    is_done = false;
    if (clone(nap, stack + sizeof stack, CLONE_VM | CLONE_SIGHAND | CLONE_THREAD | CLONE_UNTRACED,
              &is_done) < 0)
        err(1, "clone");
    while (!__atomic_load_n(&is_done, __ATOMIC_SEQ_CST))
        continue;
    if (forks)
        come_and_go();
    return 0;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        errx(2, "give io_uring, naps or child");
    page = (size_t)sysconf(_SC_PAGESIZE);
    if (strcmp(argv[1], "naps") == 0)
        return in_napping_thread(argc > 2);
    return (strcmp(argv[1], "io_uring") == 0 ? in_worker : in_child)(argc > 2);
}
