#include "callstat/loader.h"

#include "callstat/notes.h"
#include "callstat/request.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static bool has_met(const struct loader *loader, const struct sym_mapping *mapping)
{
    CTR_EACH (met, loader->met)
        if (met->id.device == mapping->device && met->id.inode == mapping->inode)
            return true;
    return false;
}

static void meet(struct loader *loader, const struct sym_mapping *mapping,
                 struct sym_object *object, bool is_program, bool is_late)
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
    CTR_APPEND(&session->pool, loader->met) =
        (struct met_file){{mapping->device, mapping->inode}, file};
    loader->has_missed_code |= problem != NULL;
    if (problem)
        note(session, "cannot look for probes in %s: %s", sym_object_path(object),
             sym_object_problem(object) ? sym_object_problem(object) : problem);
    else if ((request.runtimes ? runtimes_probe(loader->runtimes, &file)
                               : functions_add_file(loader->functions, &file)) &&
             is_late)
        note(session, "%s was loaded while counting, so its first calls may be missing", name);
}

static bool read_link(const char *link, char target[PATH_MAX])
{
    ssize_t length = readlink(link, target, PATH_MAX - 1);

    target[length > 0 ? length : 0] = '\0';
    return length > 0;
}

/* False if the first thread has ended, so that only another could say. */
static bool find_program(pid_t pid, char program[PATH_MAX])
{
    char link[40];
    glob_t threads;

    snprintf(link, sizeof link, "/proc/%d/exe", pid);
    if (read_link(link, program))
        return true;
    snprintf(link, sizeof link, "/proc/%d/task/*/exe", pid);
    if (glob(link, GLOB_NOSORT, NULL, &threads) == 0)
        for (char **path = threads.gl_pathv; *path && !read_link(*path, program);)
            path++;
    globfree(&threads);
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

static void meet_files(struct loader *loader, struct sym_space *space, pid_t pid, bool is_late)
{
    const struct sym_mapping *mapping;
    char program[PATH_MAX];

    if (!find_program(pid, program) && *program)
        probe_all_processes(loader);
    for (size_t i = 0; (mapping = sym_space_mapping(space, i)); i++) {
        struct sym_object *object = mapping->protection & PROT_EXEC && mapping->inode
                                        ? sym_space_object_at(space, mapping->start)
                                        : NULL;

        if (object && !has_met(loader, mapping))
            meet(loader, mapping, object, strcmp(mapping->path, program) == 0, is_late);
    }
    functions_attach(loader->functions);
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
        meet_files(loader, space, pid, is_late);
    if (request.stack_depth)
        stacks_take_space(loader->stacks, pid, space);
    else
        sym_space_free(space);

    uint32_t has_all = !request.follows_children && !request.stack_depth &&
                       functions_have_all_files(loader->functions) &&
                       (!request.runtimes || loader->runtimes->probed);
    bpf_map_update_elem(kernel_map(loader->kernel, "has_all_files"), &(uint32_t){0}, &has_all,
                        BPF_ANY);
    return true;
}

static void probe_again(struct loader *loader, bool is_late)
{
    if (is_late)
        note(loader->kernel->session, "the probes had to be set again as the target's first "
                                      "thread ended, so calls from that moment may be missing");
    kernel_detach_probes(loader->kernel);
    functions_attach_again(loader->functions);
    CTR_EACH (met, loader->met)
        runtimes_probe(loader->runtimes, &met->file);
}

void loader_admit(struct loader *loader, const struct arrival *arrival, bool is_held)
{
    struct kernel *kernel = loader->kernel;
    struct ctr_error error;

    /* One process's probes belong to its first thread. Those set singly end when it does. */
    if (arrival->cause == ARRIVAL_WITHOUT_LEADER) {
        if (kernel->probes.count && kernel->probed_pid > 0) {
            probe_all_processes(loader);
            probe_again(loader, true);
        }
        return;
    }
    if (arrival->cause == ARRIVAL_OF_NEW_LEADER && wants_probes() && !request.follows_children) {
        kernel->probed_pid = (pid_t)arrival->pid;
        probe_again(loader, !is_held);
    }
    if (!loader_scan(loader, (pid_t)arrival->pid, !is_held, &error)) {
        loader->has_missed_code = true;
        note(kernel->session, "some code was not looked at, so calls or names may be missing: %s",
             error.code == ESRCH ? "its process ended too soon" : error.message);
        return;
    }
    /* Stacks need each process's addresses, but a probe serves all that map the file. */
    if (!request.stack_depth && is_held)
        bpf_map_update_elem(kernel_map(kernel, "known_files"), &arrival->file, &(uint8_t){0},
                            BPF_ANY);
}
