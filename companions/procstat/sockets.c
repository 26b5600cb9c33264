/*
 * A copy of the descriptor answers every question, in any network namespace. It is only asked
 * what changes nothing: reading SO_ERROR, for one, would clear it. Where a copy is refused, the
 * tables in /proc say most of the same.
 */
#include "sockets.h"

#include <arpa/inet.h>
#include <linux/netlink.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define NAMED(constant) [constant] = #constant
#define NAME_IN(names, index) ((size_t)(index) < CTR_LENGTH(names) ? (names)[index] : NULL)

void socket_name_kind(struct ctr_pool *pool, struct socket_info *info, int family, int type)
{
    static const char *const families[] = {
        NAMED(AF_UNIX), NAMED(AF_INET), NAMED(AF_INET6), NAMED(AF_NETLINK),   NAMED(AF_PACKET),
        NAMED(AF_CAN),  NAMED(AF_ALG),  NAMED(AF_VSOCK), NAMED(AF_BLUETOOTH), NAMED(AF_XDP)};
    static const char *const types[] = {NAMED(SOCK_STREAM),    NAMED(SOCK_DGRAM),
                                        NAMED(SOCK_RAW),       NAMED(SOCK_RDM),
                                        NAMED(SOCK_SEQPACKET), NAMED(SOCK_PACKET)};

    info->family = NAME_IN(families, family);
    info->type = NAME_IN(types, type);
    if (!info->family)
        info->family = ctr_pool_printf(pool, "AF_%d", family);
    if (!info->type)
        info->type = ctr_pool_printf(pool, "SOCK_%d", type);
}

const char *socket_tcp_state(unsigned state)
{
    static const char *const states[] = {NULL,         "ESTABLISHED", "SYN_SENT",  "SYN_RECV",
                                         "FIN_WAIT1",  "FIN_WAIT2",   "TIME_WAIT", "CLOSE",
                                         "CLOSE_WAIT", "LAST_ACK",    "LISTEN",    "CLOSING"};

    return NAME_IN(states, state);
}

struct socket_end socket_inet_end(struct ctr_pool *pool, int family, const void *address, int port)
{
    char text[INET6_ADDRSTRLEN] = "";

    inet_ntop(family, address, text, sizeof text);
    return (struct socket_end){ctr_pool_copy(pool, text), port};
}

union address {
    struct sockaddr any;
    struct sockaddr_in inet;
    struct sockaddr_in6 inet6;
    struct sockaddr_un local;
    struct sockaddr_nl netlink;
    struct sockaddr_storage room;
};

/* An abstract name starts with a NUL and may hold more. /proc and ss write each as @. */
static const char *unix_name(struct ctr_pool *pool, const struct sockaddr_un *address, size_t size)
{
    size_t start = offsetof(struct sockaddr_un, sun_path), length = size > start ? size - start : 0;
    char *name = ctr_pool_copy_n(pool, (const char *)address + start, length);

    for (size_t i = 0; !address->sun_path[0] && i < length; i++)
        if (!name[i])
            name[i] = '@';
    return name;
}

static struct socket_end read_end(struct ctr_pool *pool, int fd, bool is_peer)
{
    union address address = {.room = {0}};
    socklen_t size = sizeof address;

    if ((is_peer ? getpeername(fd, &address.any, &size) : getsockname(fd, &address.any, &size)) < 0)
        return (struct socket_end){NULL, -1};
    switch (address.any.sa_family) {
    case AF_INET:
        return socket_inet_end(pool, AF_INET, &address.inet.sin_addr, ntohs(address.inet.sin_port));
    case AF_INET6: {
        struct socket_end end = socket_inet_end(pool, AF_INET6, &address.inet6.sin6_addr,
                                                ntohs(address.inet6.sin6_port));

        if (address.inet6.sin6_scope_id)
            end.address = ctr_pool_printf(pool, "%s%%%u", end.address, address.inet6.sin6_scope_id);
        return end;
    }
    case AF_UNIX:
        return (struct socket_end){unix_name(pool, &address.local, size), -1};
    case AF_NETLINK:
        return (struct socket_end){ctr_pool_printf(pool, "%u", address.netlink.nl_pid), -1};
    default:
        return (struct socket_end){"", -1};
    }
}

static int option_of(int fd, int level, int name)
{
    int value = 0;

    return getsockopt(fd, level, name, &value, &(socklen_t){sizeof value}) == 0 ? value : 0;
}

static void read_options(struct ctr_pool *pool, int fd, ctr_names *options)
{
    static const struct {
        const char *name;
        int level, option;
        bool is_number;
    } known[] = {
        {"SO_ACCEPTCONN", SOL_SOCKET, SO_ACCEPTCONN}, {"SO_REUSEADDR", SOL_SOCKET, SO_REUSEADDR},
        {"SO_REUSEPORT", SOL_SOCKET, SO_REUSEPORT},   {"SO_KEEPALIVE", SOL_SOCKET, SO_KEEPALIVE},
        {"SO_DONTROUTE", SOL_SOCKET, SO_DONTROUTE},   {"SO_BROADCAST", SOL_SOCKET, SO_BROADCAST},
        {"SO_OOBINLINE", SOL_SOCKET, SO_OOBINLINE},   {"SO_LINGER", SOL_SOCKET, SO_LINGER},
        {"SO_SNDBUF", SOL_SOCKET, SO_SNDBUF, true},   {"SO_RCVBUF", SOL_SOCKET, SO_RCVBUF, true},
        {"TCP_NODELAY", IPPROTO_TCP, TCP_NODELAY},    {"IPV6_V6ONLY", IPPROTO_IPV6, IPV6_V6ONLY}};

    for (size_t i = 0; i < CTR_LENGTH(known); i++) {
        int value = option_of(fd, known[i].level, known[i].option);

        if (value)
            CTR_APPEND(pool, *options) = known[i].is_number
                                             ? ctr_pool_printf(pool, "%s(%d)", known[i].name, value)
                                             : known[i].name;
    }
}

static void describe_copy(struct ctr_pool *pool, int fd, struct socket_info *info)
{
    int family = option_of(fd, SOL_SOCKET, SO_DOMAIN), type = option_of(fd, SOL_SOCKET, SO_TYPE);
    struct tcp_info tcp = {0};
    struct ucred peer = {0};

    socket_name_kind(pool, info, family, type);
    read_options(pool, fd, &info->options);
    info->local = read_end(pool, fd, false);
    info->peer = read_end(pool, fd, true);
    if (getsockopt(fd, IPPROTO_TCP, TCP_INFO, &tcp, &(socklen_t){sizeof tcp}) == 0)
        info->state = socket_tcp_state(tcp.tcpi_state);
    else if (option_of(fd, SOL_SOCKET, SO_ACCEPTCONN))
        info->state = socket_tcp_state(TCP_LISTEN);
    if (family == AF_UNIX && info->peer.address &&
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0)
        info->peer_pid = peer.pid;
    if (type != SOCK_STREAM) /* of which these would give only the next message, and buffers */
        return;
    ioctl(fd, SIOCINQ, &info->unread);
    if (family != AF_UNIX) /* where it counts buffers, not data */
        ioctl(fd, SIOCOUTQ, &info->unsent);
}

bool sockets_describe(struct socket_reader *reader, int fd, uint64_t inode,
                      struct socket_info *info)
{
    int copy = target_copy_descriptor(reader->target, fd);
    struct stat status;
    /* The process may have put something else under that number by now. */
    bool is_copied = copy >= 0 && fstat(copy, &status) == 0 && status.st_ino == inode;

    *info = (struct socket_info){.unread = -1, .unsent = -1};
    if (is_copied)
        describe_copy(&reader->target->pool, copy, info);
    if (copy >= 0)
        close(copy);
    if (!is_copied && !socket_find_listed(reader, inode, info))
        return false;
    if (info->peer.address && strcmp(info->family, "AF_UNIX") == 0)
        info->peer_inode = socket_unix_peer(reader, inode);
    if (info->peer_inode && !is_copied) {
        struct socket_info other;

        if (socket_find_listed(reader, info->peer_inode, &other))
            info->peer = other.local;
    }
    return true;
}
