/* procstat files, after Solaris's pfiles. */
#include "base/parse.h"
#include "commands.h"
#include "descriptors.h"

#include <dirent.h>
#include <inttypes.h>

static const char *type_name(const struct descriptor *descriptor)
{
    static const char *const names[IFTODT(S_IFMT) + 1] = {
#define TYPE(name) [IFTODT(name)] = #name
        TYPE(S_IFREG), TYPE(S_IFDIR), TYPE(S_IFCHR), TYPE(S_IFBLK),
        TYPE(S_IFIFO), TYPE(S_IFLNK), TYPE(S_IFSOCK)};
    const char *name = names[IFTODT(descriptor->status.stx_mode)];

    if (descriptor->problem)
        return "unknown";
    return name && !ctr_after(descriptor->path, "anon_inode:") ? name : "S_IFANON";
}

static bool is_device(const struct descriptor *descriptor)
{
    return S_ISCHR(descriptor->status.stx_mode) || S_ISBLK(descriptor->status.stx_mode);
}

static bool has_offset(const struct descriptor *descriptor)
{
    return S_ISREG(descriptor->status.stx_mode) || S_ISDIR(descriptor->status.stx_mode) ||
           is_device(descriptor) || descriptor->offset;
}

static void add_joined(struct ctr_buffer *out, const char *indent, const ctr_names *names,
                       const char *separator)
{
    CTR_EACH (name, *names) {
        ctr_buffer_add(out, name == names->items ? indent : separator);
        ctr_buffer_add(out, *name);
    }
    ctr_buffer_add(out, names->count ? "\n" : "");
}

static void add_end(struct ctr_buffer *out, const char *label, const char *family,
                    const struct socket_end *end)
{
    if (!end->address)
        return;
    ctr_buffer_printf(out, "\t%s: %s%s", label, family, *end->address ? " " : "");
    ctr_buffer_add_printable(out, end->address);
    if (end->port >= 0)
        ctr_buffer_printf(out, "  port: %d", end->port);
    ctr_buffer_add(out, "\n");
}

static void add_socket_text(struct ctr_buffer *out, const struct socket_info *socket)
{
    ctr_buffer_printf(out, "\t%s\n", socket->type);
    add_joined(out, "\t", &socket->options, ",");
    add_end(out, "sockname", socket->family, &socket->local);
    add_end(out, "peername", socket->family, &socket->peer);
    if (socket->peer_inode || socket->peer_pid) {
        ctr_buffer_add(out, "\tpeer:");
        if (socket->peer_inode)
            ctr_buffer_printf(out, " ino:%" PRIu64, socket->peer_inode);
        if (socket->peer_pid)
            ctr_buffer_printf(out, " pid:%d", socket->peer_pid);
        ctr_buffer_add(out, "\n");
    }
    if (socket->state)
        ctr_buffer_printf(out, "\tstate: %s\n", socket->state);
    if (socket->unread > 0)
        ctr_buffer_printf(out, "\tunread: %d bytes\n", socket->unread);
    if (socket->unsent > 0)
        ctr_buffer_printf(out, "\tunsent: %d bytes\n", socket->unsent);
}

static void add_status_text(struct ctr_buffer *out, const struct descriptor *descriptor)
{
    const struct statx *status = &descriptor->status;

    ctr_buffer_printf(out, "%4d: %s ", descriptor->fd, type_name(descriptor));
    if (descriptor->problem) {
        ctr_buffer_printf(out, "(%s)\n", descriptor->problem);
        return;
    }
    ctr_buffer_printf(out, "mode:0%.3o dev:%u,%u ino:%llu uid:%u gid:%u",
                      status->stx_mode & ALLPERMS, status->stx_dev_major, status->stx_dev_minor,
                      status->stx_ino, status->stx_uid, status->stx_gid);
    if (is_device(descriptor))
        ctr_buffer_printf(out, " rdev:%u,%u\n", status->stx_rdev_major, status->stx_rdev_minor);
    else
        ctr_buffer_printf(out, " size:%llu\n", status->stx_size);
}

static void add_details_text(struct ctr_buffer *out, const struct descriptor *descriptor)
{
    add_joined(out, "      ", &descriptor->flags, "|");
    if (descriptor->has_socket) {
        add_socket_text(out, &descriptor->socket);
        return;
    }
    CTR_EACH (lock, descriptor->locks)
        ctr_buffer_printf(out, "      lock: %s\n", *lock);
    ctr_buffer_add(out, "      ");
    ctr_buffer_add_printable(out, descriptor->path);
    ctr_buffer_add(out, "\n");
    if (has_offset(descriptor))
        ctr_buffer_printf(out, "      offset:%" PRIu64 "\n", descriptor->offset);
}

static json_t *count_json(int64_t count, int64_t least)
{
    return count < least ? json_null() : json_integer(count);
}

static json_t *end_json(const struct socket_end *end)
{
    return end->address ? json_pack("{so so}", "address", ctr_json_string(end->address), "port",
                                    count_json(end->port, 0))
                        : json_null();
}

static json_t *socket_json(const struct socket_info *socket)
{
    return json_pack("{ss ss ss? so so so so so so so}", "family", socket->family, "type",
                     socket->type, "state", socket->state, "options",
                     ctr_json_strings(socket->options.items, socket->options.count), "local",
                     end_json(&socket->local), "peer", end_json(&socket->peer), "peer_inode",
                     count_json((int64_t)socket->peer_inode, 1), "peer_pid",
                     count_json(socket->peer_pid, 1), "unread_bytes", count_json(socket->unread, 0),
                     "unsent_bytes", count_json(socket->unsent, 0));
}

static json_t *descriptor_json(const struct descriptor *descriptor)
{
    const struct statx *status = &descriptor->status;
    json_t *members =
        json_pack("{si ss so so so so}", "fd", descriptor->fd, "kind", type_name(descriptor),
                  "path", ctr_json_string(descriptor->path), "flags",
                  ctr_json_strings(descriptor->flags.items, descriptor->flags.count), "offset",
                  has_offset(descriptor) ? unsigned_json(descriptor->offset) : json_null(), "locks",
                  ctr_json_strings(descriptor->locks.items, descriptor->locks.count));

    if (descriptor->problem) {
        json_object_set_new(members, "problem", ctr_json_string(descriptor->problem));
        return members;
    }
    json_object_update_new(
        members,
        json_pack("{so so so sI sI sI}", "mode", json_sprintf("0%.3o", status->stx_mode & ALLPERMS),
                  "device", json_sprintf("%u,%u", status->stx_dev_major, status->stx_dev_minor),
                  "inode", unsigned_json(status->stx_ino), "uid", (json_int_t)status->stx_uid,
                  "gid", (json_int_t)status->stx_gid, "size", (json_int_t)status->stx_size));
    if (is_device(descriptor))
        json_object_set_new(members, "rdev",
                            json_sprintf("%u,%u", status->stx_rdev_major, status->stx_rdev_minor));
    if (descriptor->has_socket)
        json_object_set_new(members, "socket", socket_json(&descriptor->socket));
    return members;
}

bool report_files(struct report *report, struct target *target)
{
    const struct options *options = report->options;
    struct ctr_buffer *out = report->out;
    struct descriptors files;

    if (target->core)
        return ctr_fail(&target->error, EINVAL,
                        "%s is a core, which does not record open files; give a process id",
                        target->operand->core_path);
    if (!descriptors_read(target, !options->files.is_brief, &files))
        return false;

    report_heading(report, target, false);
    if (options->is_json)
        report_record(report, target, "limit",
                      json_pack("{sI sI}", "soft", files.soft_limit, "hard", files.hard_limit));
    else
        ctr_buffer_printf(out, "  Current rlimit: %lld file descriptors\n", files.soft_limit);
    CTR_EACH (descriptor, files.all) {
        if (options->is_json) {
            report_record(report, target, "file", descriptor_json(descriptor));
            continue;
        }
        add_status_text(out, descriptor);
        if (!options->files.is_brief)
            add_details_text(out, descriptor);
    }
    return true;
}
