/* What a socket of another process is, and where both its ends are. */
#pragma once

#include "target.h"

struct socket_end {
    const char *address; /* NULL if this end has none */
    int port;            /* or -1 */
};

struct socket_info {
    const char *family, *type, *state; /* each may be NULL */
    ctr_names options;
    struct socket_end local, peer;
    uint64_t peer_inode; /* of a unix socket, or 0 */
    pid_t peer_pid;      /* the process that made that end, or 0 */
    int unread, unsent;  /* bytes of a stream, or -1 */
};

/* Ready when zeroed but for the target. */
struct socket_reader {
    struct target *target;
    bool has_tables, has_pairs;
    CTR_LIST(struct listed_socket) listed;
    CTR_LIST(struct unix_pair) pairs;
};

/* False if nothing can be learnt of it. */
bool sockets_describe(struct socket_reader *reader, int fd, uint64_t inode,
                      struct socket_info *info);

/* Between the files that implement the above. */
void socket_name_kind(struct ctr_pool *pool, struct socket_info *info, int family, int type);
const char *socket_tcp_state(unsigned state);
struct socket_end socket_inet_end(struct ctr_pool *pool, int family, const void *address, int port);
bool socket_find_listed(struct socket_reader *reader, uint64_t inode, struct socket_info *info);
/* The inode of the other end, or 0. */
uint64_t socket_unix_peer(struct socket_reader *reader, uint64_t inode);
