/*
 * The descriptor is sent to a socket along with that socket itself. Once we close ours, only the
 * kernel's collector of such cycles can free them, and it runs in a worker from Linux 6.9 on. A
 * child could make the last close too, but would stay a zombie where init collects no orphans.
 */
#include "base/discard.h"

#include "base/clock.h"

#include <linux/sockios.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

/* Any unix socket's close starts the garbage collector; a pass under way may miss ours. */
static void collect(int sender)
{
    struct timespec pause = ctr_timespec(CTR_MILLISECOND / 20);
    int64_t deadline = ctr_now() + CTR_SECOND;
    int unreceived;

    do {
        close(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
        nanosleep(&pause, NULL);
    } while (ioctl(sender, SIOCOUTQ, &unreceived) == 0 && unreceived && ctr_now() < deadline);
}

void ctr_discard(int fd)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, ends) != 0) {
        close(fd);
        return;
    }
    const int sent[] = {ends[1], fd};
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof sent)];
    } control = {.header = {.cmsg_len = CMSG_LEN(sizeof sent),
                            .cmsg_level = SOL_SOCKET,
                            .cmsg_type = SCM_RIGHTS}};

    memcpy(CMSG_DATA(&control.header), sent, sizeof sent);
    sendmsg(ends[0], &(struct msghdr){.msg_control = &control, .msg_controllen = sizeof control},
            MSG_DONTWAIT);
    close(fd);
    close(ends[1]);
    collect(ends[0]);
    close(ends[0]);
}
