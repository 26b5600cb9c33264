/*
 * hindered HOW COMMAND...: runs procstat under a seccomp filter.
 *
 *   old-kernel    without PAGEMAP_SCAN and pidfd_getfd
 *   late-ptrace   a call of ptrace creates ./delayed, and is made once ./proceed exists
 */
#include "../lib/workload.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define SKIP(value, if_equal, if_not) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, if_equal, if_not)
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)

static int install(struct sock_filter *filter, size_t size, unsigned flags)
{
    struct sock_fprog program = {(unsigned short)(size / sizeof *filter), filter};

    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);

    long result = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
    if (result < 0)
        err(1, "seccomp");
    return (int)result;
}

static void hide_new_calls(void)
{
    const unsigned pagemap_scan = 0xc0606610;
    struct sock_filter filter[] = {LOAD(nr),
                                   SKIP(SYS_pidfd_getfd, 3, 0),
                                   SKIP(SYS_ioctl, 0, 3),
                                   LOAD(args[1]),
                                   SKIP(pagemap_scan, 0, 1),
                                   RETURN(SECCOMP_RET_ERRNO | ENOTTY),
                                   RETURN(SECCOMP_RET_ALLOW)};

    install(filter, sizeof filter, 0);
}

static void delay_ptrace(void)
{
    struct sock_filter filter[] = {LOAD(nr), SKIP(SYS_ptrace, 0, 1), RETURN(SECCOMP_RET_USER_NOTIF),
                                   RETURN(SECCOMP_RET_ALLOW)};
    int listener = install(filter, sizeof filter, SECCOMP_FILTER_FLAG_NEW_LISTENER);

    if (fork() != 0)
        return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (;;) {
        struct seccomp_notif call = {0};

        if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0)
            _exit(1);
        create_file("delayed");
        await_file("proceed");
        ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND,
              &(struct seccomp_notif_resp){call.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE});
    }
}

int main(int argc, char **argv)
{
    if (argc > 2 && strcmp(argv[1], "old-kernel") == 0)
        hide_new_calls();
    else if (argc > 2 && strcmp(argv[1], "late-ptrace") == 0)
        delay_ptrace();
    else
        errx(2, "usage: hindered old-kernel|late-ptrace COMMAND...");
    execvp(argv[2], argv + 2);
    err(1, "%s", argv[2]);
}
