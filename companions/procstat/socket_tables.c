/* The sockets that /proc/PID/net lists: those of that process's network namespace. */
#include "sockets.h"
#include "symbols/sorted.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>

enum {
    UNIX_LISTENING = 1 << 16,
    UNIX_CONNECTED = 3
};

struct listed_socket {
    uint64_t inode;
    struct socket_info info;
};

/* Cuts the first fields from the line, and leaves the rest. */
static bool split(char **line, char **fields, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!*line)
            return false;
        *line += strspn(*line, " ");
        fields[i] = strsep(line, " ");
    }
    return true;
}

/* "0100007F:0050": the address as words in the machine's order, and the port. */
static struct socket_end parse_end(struct ctr_pool *pool, int family, const char *text)
{
    uint32_t words[4] = {0};
    size_t digits = strcspn(text, ":");

    for (size_t i = 0; i < digits / 8 && i < CTR_LENGTH(words); i++) {
        char word[9] = "";

        words[i] = (uint32_t)strtoul(memcpy(word, text + 8 * i, 8), NULL, 16);
    }
    return socket_inet_end(pool, family, words,
                           text[digits] ? (int)strtol(text + digits + 1, NULL, 16) : 0);
}

/* "slot local remote state unsent:unread timer retransmits uid timeout inode" */
static bool parse_inet(struct ctr_pool *pool, char *line, int family, int type,
                       struct listed_socket *socket)
{
    struct socket_info *info = &socket->info;
    char *fields[10], *unread;

    if (!split(&line, fields, CTR_LENGTH(fields)))
        return false;

    unsigned state = (unsigned)strtoul(fields[3], NULL, 16);
    socket->inode = strtoull(fields[9], NULL, 10);
    socket_name_kind(pool, info, family, type);
    info->state = type == SOCK_STREAM ? socket_tcp_state(state) : NULL;
    info->local = parse_end(pool, family, fields[1]);
    if (state != TCP_LISTEN && state != TCP_CLOSE)
        info->peer = parse_end(pool, family, fields[2]);
    if (type == SOCK_STREAM && state != TCP_LISTEN) {
        info->unsent = (int)strtol(fields[4], &unread, 16);
        info->unread = *unread ? (int)strtol(unread + 1, NULL, 16) : -1;
    }
    return true;
}

/* "slot references protocol flags type state inode name" */
static bool parse_unix(struct ctr_pool *pool, char *line, struct listed_socket *socket)
{
    struct socket_info *info = &socket->info;
    char *fields[7];

    if (!split(&line, fields, CTR_LENGTH(fields)))
        return false;
    socket->inode = strtoull(fields[6], NULL, 10);
    socket_name_kind(pool, info, AF_UNIX, (int)strtol(fields[4], NULL, 16));
    info->local.address = ctr_pool_copy(pool, line ? line : "");
    if (strtol(fields[3], NULL, 16) & UNIX_LISTENING)
        info->state = socket_tcp_state(TCP_LISTEN);
    if (strtol(fields[5], NULL, 16) == UNIX_CONNECTED)
        info->peer.address = "";
    return true;
}

static void read_tables(struct socket_reader *reader)
{
    static const struct {
        const char *name;
        int family, type;
    } tables[] = {{"net/tcp", AF_INET, SOCK_STREAM},
                  {"net/tcp6", AF_INET6, SOCK_STREAM},
                  {"net/udp", AF_INET, SOCK_DGRAM},
                  {"net/udp6", AF_INET6, SOCK_DGRAM},
                  {"net/raw", AF_INET, SOCK_RAW},
                  {"net/raw6", AF_INET6, SOCK_RAW},
                  {"net/unix", AF_UNIX}};
    struct target *target = reader->target;

    for (size_t i = 0; i < CTR_LENGTH(tables); i++) {
        char *rest = target_read(target, tables[i].name) ? target->file.data : NULL;

        strsep(&rest, "\n"); /* the titles */
        for (char *line; (line = strsep(&rest, "\n"));) {
            struct listed_socket socket = {
                .info = {.local.port = -1, .peer.port = -1, .unread = -1, .unsent = -1}};

            if (tables[i].family == AF_UNIX
                    ? parse_unix(&target->pool, line, &socket)
                    : parse_inet(&target->pool, line, tables[i].family, tables[i].type, &socket))
                CTR_APPEND(&target->pool, reader->listed) = socket;
        }
    }
    SYM_SORT(reader->listed);
    reader->has_tables = true;
}

bool socket_find_listed(struct socket_reader *reader, uint64_t inode, struct socket_info *info)
{
    if (!reader->has_tables)
        read_tables(reader);

    const struct listed_socket *found = SYM_FLOOR(reader->listed, inode);
    if (!found || found->inode != inode)
        return false;
    *info = found->info;
    return true;
}
