/*
 * Most unix sockets have no name, so only sock_diag(7) tells which two are a pair. To answer for
 * one socket the kernel searches them all, so it is asked once, for every one.
 */
#include "sockets.h"
#include "symbols/sorted.h"

#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <sys/socket.h>
#include <unistd.h>

struct unix_pair {
    uint64_t inode, peer_inode;
};

/* The peer is the first attribute, if there is one. */
struct reply {
    struct nlmsghdr header;
    struct unix_diag_msg body;
    struct rtattr first;
    uint32_t peer;
};

/* Whether more will follow. */
static bool take_replies(struct socket_reader *reader, int fd)
{
    _Alignas(struct reply) char bytes[32 << 10];
    ssize_t left = recv(fd, bytes, sizeof bytes, 0);
    bool has_more = false;

    for (struct nlmsghdr *header = (void *)bytes; NLMSG_OK(header, left);
         header = NLMSG_NEXT(header, left)) {
        const struct reply *reply = (void *)header;

        has_more = header->nlmsg_type == SOCK_DIAG_BY_FAMILY;
        if (has_more && header->nlmsg_len >= sizeof *reply &&
            reply->first.rta_type == UNIX_DIAG_PEER)
            CTR_APPEND(&reader->target->pool, reader->pairs) =
                (struct unix_pair){reply->body.udiag_ino, reply->peer};
    }
    return has_more;
}

static void read_pairs(struct socket_reader *reader)
{
    struct {
        struct nlmsghdr header;
        struct unix_diag_req body;
    } request = {
        {sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | NLM_F_DUMP},
        {.sdiag_family = AF_UNIX, .udiag_states = UINT32_MAX, .udiag_show = UDIAG_SHOW_PEER}};
    int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG);

    reader->has_pairs = true;
    if (fd < 0)
        return;
    for (bool has_more = send(fd, &request, sizeof request, 0) > 0; has_more;)
        has_more = take_replies(reader, fd);
    close(fd);
    SYM_SORT(reader->pairs);
}

uint64_t socket_unix_peer(struct socket_reader *reader, uint64_t inode)
{
    if (!reader->has_pairs)
        read_pairs(reader);

    const struct unix_pair *pair = SYM_FLOOR(reader->pairs, inode);
    return pair && pair->inode == inode ? pair->peer_inode : 0;
}
