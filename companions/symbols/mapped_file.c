/*
 * Finds the file that a process mapped. In our mount namespace its path may be another file or
 * none, so several paths are tried, and the file must match by build id or by inode. An inode says
 * nothing of its contents: cp writes over it, and a linker's new file often gets the number of the
 * one it removed. So the file must also be older than the mapping.
 */
#include "machine/process.h"
#include "symbols/object.h"

#include "base/clock.h"
#include "base/parse.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum route {
    BY_PATH,
    BY_ROOT,
    BY_MAP_FILES, /* reaches deleted files, but needs CAP_SYS_ADMIN or CAP_CHECKPOINT_RESTORE */
    BY_EXE,
    ROUTE_COUNT
};

/* A process in a chroot has its files listed from outside it. */
static int root_prefix(pid_t pid, const char *path)
{
    char root[PATH_MAX];
    size_t length = ctr_read_link(CTR_PROC_PATH(pid, "root"), root) ? strlen(root) : 0;

    return length > 1 && strncmp(path, root, length) == 0 && path[length] == '/' ? (int)length : 0;
}

static bool candidate_path(const struct sym_origin *origin, enum route route, char path[PATH_MAX])
{
    static const char deleted[] = " (deleted)";
    const struct ctr_mapping *mapping = &origin->mapping;
    int length = (int)strnlen(mapping->path, PATH_MAX), mark = sizeof deleted - 1;

    if (!mapping->path[0] || (route != BY_PATH && origin->pid <= 0))
        return false;
    /* A file that was installed again has the same build id. */
    if (mapping->build_id && length > mark && strcmp(mapping->path + length - mark, deleted) == 0)
        length -= mark;
    switch (route) {
    case BY_PATH:
        return snprintf(path, PATH_MAX, "%.*s", length, mapping->path) < PATH_MAX;
    case BY_ROOT: {
        int skipped = root_prefix(origin->pid, mapping->path);

        return *ctr_proc_path(path, PATH_MAX, origin->pid, "root%.*s", length - skipped,
                              mapping->path + skipped);
    }
    case BY_MAP_FILES:
        return *ctr_proc_path(path, PATH_MAX, origin->pid, "map_files/%" PRIx64 "-%" PRIx64,
                              mapping->start, mapping->end);
    default:
        ctr_proc_path(path, PATH_MAX, origin->pid, "exe");
        return mapping->build_id || mapping->inode;
    }
}

/* On overlayfs and btrfs, stat and maps give different device numbers, so compare with our own
 * maps. */
static bool matches_in_maps(const struct sym_image *image, const struct ctr_mapping *wanted)
{
    struct ctr_buffer text = {0};
    struct ctr_mapping ours;
    bool is_alike = false;

    if (ctr_buffer_read_file(&text, "/proc/self/maps", 1 << 30))
        for (char *rest = ctr_buffer_text(&text); ctr_next_mapping(&rest, &ours);)
            if (ours.start == (uintptr_t)image->bytes)
                is_alike = ours.device == wanted->device && ours.inode == wanted->inode;
    ctr_buffer_free(&text);
    return is_alike;
}

static bool is_the_file(struct sym_object *object, enum route route)
{
    const struct sym_origin *origin = &object->origin;
    const struct ctr_mapping *mapping = &origin->mapping;
    const struct stat *status = &object->image.status;

    if (mapping->build_id)
        return sym_image_build_id(&object->image, object->cache) == mapping->build_id;
    if (!mapping->inode && origin->pid > 0)
        return route != BY_PATH;
    if (!mapping->inode)
        return !origin->not_after || status->st_mtime <= origin->not_after;
    if (status->st_ino == mapping->inode && (!mapping->device || status->st_dev == mapping->device))
        return true;
    return major(status->st_dev) == 0 && matches_in_maps(&object->image, mapping);
}

static int64_t nanoseconds(struct timespec time)
{
    return time.tv_sec * CTR_SECOND + time.tv_nsec;
}

static bool has_changed_since_mapped(const struct sym_object *object, enum route route)
{
    const struct stat *status = &object->image.status;
    int64_t made_at = object->origin.mapping.made_at;
    /* cp -p preserves mtime, and chmod or unlink changes ctime without changing the content. */
    struct timespec changed = route <= BY_ROOT ? status->st_ctim : status->st_mtim, now;

    clock_gettime(CLOCK_REALTIME, &now);
    /* A timestamp in the future is from another machine's clock. */
    return made_at && changed.tv_sec > 0 && changed.tv_sec <= now.tv_sec &&
           nanoseconds(changed) > made_at && nanoseconds(changed) <= nanoseconds(now);
}

static void find_file(struct sym_object *object)
{
    char path[PATH_MAX];
    bool has_changed = false;

    object->problem = "the file was deleted or replaced";
    for (enum route route = 0; route < ROUTE_COUNT; route++) {
        if (!candidate_path(&object->origin, route, path))
            continue;
        if (!sym_image_open(&object->image, object->cache, path)) {
            if (route <= BY_ROOT && errno != ENOENT && errno != ESRCH)
                object->problem = sym_intern(object->cache, strerror(errno));
        } else if (is_the_file(object, route)) {
            has_changed = has_changed_since_mapped(object, route);
            if (!has_changed) {
                object->problem = NULL;
                return;
            }
        }
        sym_image_close(&object->image);
    }
    /* A later mapping of the inode then gets an object of its ours. */
    object->image.is_rewritten = has_changed;
}

static bool has_identity(const struct sym_origin *known, const struct sym_origin *wanted)
{
    const struct ctr_mapping *a = &known->mapping, *b = &wanted->mapping;

    /* Without a build id or inode, a path identifies a file only within one process. */
    if (!b->build_id && !b->inode &&
        (known->pid != wanted->pid || known->not_after != wanted->not_after))
        return false;
    return a->path == b->path && a->build_id == b->build_id && a->device == b->device &&
           a->inode == b->inode;
}

struct sym_object *sym_object_of_origin(struct sym_cache *cache, const struct sym_origin *origin)
{
    const struct ctr_mapping *mapping = &origin->mapping;
    uint64_t key = (uintptr_t)mapping->path + 31 * (uintptr_t)mapping->build_id +
                   (mapping->inode << 24) + mapping->device;
    struct sym_object *object = ctr_map_get(&cache->files, key);

    if (!object || !has_identity(&object->origin, origin) || !sym_image_is_intact(&object->image)) {
        object = sym_object_new(cache, mapping->path);
        object->build_id = mapping->build_id;
        ctr_map_put(&cache->files, key, object);
    }
    /* The newest process to map it is the likeliest to be alive. */
    object->origin = *origin;
    if (!object->image.bytes)
        find_file(object);
    return object;
}

static void reopen(struct sym_object *object, const char *path)
{
    struct stat status;

    object->fd = sym_open_regular(path, 0, &status);
    if (object->fd >= 0 && !sym_same_file(&status, &object->image.status)) {
        close(object->fd);
        object->fd = -1;
    }
}

int sym_object_fd(struct sym_object *object)
{
    char path[PATH_MAX];

    if (object->fd >= 0 || !object->image.path)
        return object->fd;
    reopen(object, object->image.path);
    for (enum route route = 0; route < ROUTE_COUNT && object->fd < 0 && object->origin.mapping.path;
         route++)
        if (candidate_path(&object->origin, route, path))
            reopen(object, path);
    return object->fd;
}
