#include "callstat/loader.h"

#include "base/parse.h"
#include "callstat/notes.h"
#include "callstat/repair.h"
#include "callstat/request.h"
#include "machine/process.h"
#include "symbols/object.h"

#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* With the device number as the BPF programs see it. */
static struct file_id id_of(const struct ctr_mapping *mapping)
{
    return (struct file_id){(uint64_t)major(mapping->device) << 20 | minor(mapping->device),
                            mapping->inode};
}

static struct seen_file *find_seen(const struct loader *loader, struct file_id id)
{
    CTR_EACH (seen, loader->seen)
        if (seen->id.device == id.device && seen->id.inode == id.inode)
            return seen;
    return NULL;
}

static uint64_t hash_of_content(int fd)
{
    uint64_t words[8192], hash = 0;
    ssize_t size;

    for (off_t at = 0; (size = pread(fd, words, sizeof words, at)) > 0; at += size)
        for (size_t i = 0; i < (size_t)size / sizeof *words; i++)
            hash = (hash ^ hash >> 29 ^ words[i]) * UINT64_C(0x100000001b3);
    return hash;
}

/*
 * cp -p can keep the size and the time, and touch must not cost a running process its probes, so
 * for a file with something to count the content decides.
 */
static bool is_rewritten(struct seen_file *seen)
{
    struct sym_object *object = seen->file.object;
    struct stat now;

    if (fstat(object->fd, &now) != 0 ||
        (now.st_size == seen->status.st_size &&
         memcmp(&now.st_ctim, &seen->status.st_ctim, sizeof now.st_ctim) == 0))
        return false;
    if (now.st_size != seen->status.st_size)
        return true;
    if (seen->is_counted ? hash_of_content(object->fd) != seen->hash
                         : memcmp(&now.st_mtim, &seen->status.st_mtim, sizeof now.st_mtim) != 0)
        return true;
    seen->status = object->image.status = now;
    return false;
}

static void drop_if_rewritten(struct loader *loader, struct seen_file *seen)
{
    if (seen->is_dropped || !is_rewritten(seen))
        return;
    seen->is_dropped = seen->file.object->image.is_rewritten = true;
    seen->was_probed |= kernel_detach_probes(loader->kernel, seen->file.path) > 0;
    functions_drop_file(loader->functions, &seen->file);
}

void loader_drop_rewritten(struct loader *loader)
{
    const char *last = NULL;

    for (size_t i = 0; i < loader->kernel->probes.count; i++) {
        if (loader->kernel->probes.items[i].path == last)
            continue;
        last = loader->kernel->probes.items[i].path;
        CTR_EACH (seen, loader->seen)
            if (seen->file.path == last)
                drop_if_rewritten(loader, seen);
    }
}

static void examine_file(struct loader *loader, struct seen_file *seen, struct sym_object *object,
                         bool is_program, bool is_late)
{
    struct ctr_session *session = loader->kernel->session;
    int fd = sym_object_fd(object);
    const char *problem = fd < 0 ? strerror(errno) : NULL;
    char *name = ctr_pool_copy(&session->pool, basename(sym_object_path(object)));
    char *mark = strstr(name, " (deleted)");
    const struct code_file file = {
        object, name, ctr_pool_printf(&session->pool, "/proc/self/fd/%d", fd), is_program};

    if (mark)
        *mark = '\0';
    *seen = (struct seen_file){seen->id, file, .was_probed = seen->was_probed};
    fstat(fd, &seen->status);
    /* This version matches no file, so the BPF programs report the next mapping too. */
    bpf_map_update_elem(kernel_map(loader->kernel, "known_files"), &seen->id, &(uint64_t){0},
                        BPF_ANY);
    loader->has_missed_code |= problem != NULL;
    if (problem) {
        note_gap(session, "cannot look for probes in %s: %s", sym_object_path(object),
                 sym_object_problem(object) ? sym_object_problem(object) : problem);
        return;
    }
    seen->is_counted = request.runtimes ? runtimes_probe(loader->runtimes, &file)
                                        : functions_add_file(loader->functions, &file);
    if (seen->is_counted)
        seen->hash = hash_of_content(fd);
    if (seen->is_counted && is_late)
        note_gap(session, "%s was loaded while counting, so its first calls may be missing", name);
}

/* False if the first thread has ended, so that only another could say. */
static bool find_program(pid_t pid, char program[PATH_MAX])
{
    if (ctr_read_link(CTR_PROC_PATH(pid, "exe"), program))
        return true;

    struct ctr_pool scratch = {0};
    ctr_pids tids = ctr_threads_of(&scratch, pid);
    CTR_EACH (tid, tids)
        if (ctr_read_link(CTR_PROC_PATH(*tid, "exe"), program))
            break;
    ctr_pool_free(&scratch);
    return false;
}

static void probe_all_processes(struct loader *loader)
{
    if (loader->kernel->probed_pid > 0)
        note(loader->kernel->session,
             "the target's first thread has ended, so new probes also slow other processes that "
             "run the same code, though those are not counted");
    loader->kernel->probed_pid = -1;
}

static void check_program(struct loader *loader, const struct seen_file *seen,
                          const struct sym_space *space, pid_t pid)
{
    const struct sites *sites = functions_sites(loader->functions, &seen->file);

    if (sites && sites->settled.count && repair_moved_program(pid, space, sites))
        note_gap(
            loader->kernel->session,
            "%s has moved its code out of its file, as onto huge pages, where no probe works: "
            "calls there are not counted; turn that off, as node does with --use-largepages=off",
            seen->file.name);
}

static void examine_files(struct loader *loader, struct sym_space *space, pid_t pid, bool is_late)
{
    const struct ctr_mapping *mapping;
    char program[PATH_MAX];
    struct file_id program_id = {0};

    if (!find_program(pid, program) && *program)
        probe_all_processes(loader);
    for (size_t i = 0; (mapping = sym_space_mapping(space, i)); i++) {
        if (!(mapping->protection & PROT_EXEC) || !mapping->inode)
            continue;

        struct seen_file *seen = find_seen(loader, id_of(mapping));
        bool is_program = strcmp(mapping->path, program) == 0;
        if (seen)
            drop_if_rewritten(loader, seen);
        if (!seen || seen->is_dropped) {
            struct sym_object *object = sym_space_object_at(space, mapping->start);

            if (!object)
                continue;
            if (!seen) {
                CTR_APPEND(&loader->kernel->session->pool, loader->seen) =
                    (struct seen_file){id_of(mapping)};
                seen = &loader->seen.items[loader->seen.count - 1];
            }
            examine_file(loader, seen, object, is_program, is_late);
        }
        if (seen->was_probed && loader->held && loader->held->file.inode == mapping->inode)
            repair_mapping(pid, mapping, &seen->file);
        if (is_program)
            program_id = seen->id;
    }
    functions_attach(loader->functions);
    if (program_id.inode)
        check_program(loader, find_seen(loader, program_id), space, pid);
}

bool loader_scan(struct loader *loader, pid_t pid, bool is_late, struct ctr_error *error)
{
    struct sym_space *space = sym_space_of_process(loader->cache, pid, error);

    if (!space)
        return false;
    if (!sym_space_mapping(space, 0)) {
        sym_space_free(space);
        return ctr_fail(error, ESRCH, "process %d has ended, or is the kernel's", pid);
    }
    if (wants_probes())
        examine_files(loader, space, pid, is_late);
    if (request.stack_depth)
        tasks_set_space(&loader->stacks->tasks, pid, space);
    else
        sym_space_free(space);

    uint32_t has_all = !request.follows_children && !request.stack_depth &&
                       functions_have_all_files(loader->functions) &&
                       runtimes_check(loader->runtimes, &(struct ctr_error){0});
    bpf_map_update_elem(kernel_map(loader->kernel, "has_all_files"), &(uint32_t){0}, &has_all,
                        BPF_ANY);
    return true;
}

static void probe_again(struct loader *loader, bool is_late)
{
    if (is_late)
        note_gap(loader->kernel->session, "the probes had to be set again as the target's first "
                                          "thread ended, so calls from that moment may be missing");
    kernel_detach_probes(loader->kernel, NULL);
    functions_attach_again(loader->functions);
    CTR_EACH (seen, loader->seen)
        if (!seen->is_dropped)
            runtimes_probe(loader->runtimes, &seen->file);
}

void loader_probe_mapping(struct loader *loader, const struct pending_map *map, bool is_held)
{
    struct kernel *kernel = loader->kernel;
    struct ctr_error error;

    /* One process's probes belong to its first thread. Those set singly end when it does. */
    if (map->cause == PENDING_MAP_WITHOUT_LEADER) {
        if (kernel_has_single_probes(kernel) && kernel->probed_pid > 0) {
            probe_all_processes(loader);
            probe_again(loader, true);
        }
        return;
    }
    if (map->cause == PENDING_MAP_OF_NEW_LEADER && wants_probes() && !request.follows_children) {
        kernel->probed_pid = (pid_t)map->pid;
        probe_again(loader, !is_held);
    }
    loader->held = is_held ? map : NULL;

    bool is_scanned = loader_scan(loader, (pid_t)map->pid, !is_held, &error);
    loader->held = NULL;
    if (!is_scanned) {
        loader->has_missed_code = true;
        note_gap(kernel->session,
                 "some code was not looked at, so calls or names may be missing: %s",
                 error.code == ESRCH ? "its process ended too soon" : error.message);
        return;
    }
    if (is_held && map->cause != PENDING_MAP_OF_COPY && wants_probes())
        bpf_map_update_elem(kernel_map(kernel, "known_files"), &map->file, &map->version, BPF_ANY);
}
