#include "callstat/kernel.h"

#include "base/discard.h"
#include "callstat/refusal.h"
#include "callstat/request.h"
#include "callstat/signatures.h"
#include "callstat/uprobes.h"
#include "symbols/syscalls.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static _Alignas(8) const unsigned char object_bytes[] = {
#include <callstat_object.h>
};

static int print_libbpf(enum libbpf_print_level level, const char *format, va_list values)
{
    return level == LIBBPF_DEBUG ? 0 : vfprintf(stderr, format, values);
}

struct bpf_program *kernel_program(const struct kernel *kernel, const char *name)
{
    return bpf_object__find_program_by_name(kernel->object, name);
}

static struct bpf_map *map_named(const struct kernel *kernel, const char *name)
{
    return bpf_object__find_map_by_name(kernel->object, name);
}

int kernel_map(const struct kernel *kernel, const char *name)
{
    return bpf_map__fd(map_named(kernel, name));
}

static uint32_t ring_size(void)
{
    uint64_t mib = request.buffer_mib    ? request.buffer_mib
                   : request.stack_depth ? 64
                   : request.traces      ? 16
                                         : 0;
    uint32_t size = (uint32_t)getpagesize();

    while (size < mib << 20)
        size *= 2;
    return size;
}

/* The kernel fills the table in advance, which takes time, so it is small where that will do. */
static uint32_t table_size(void)
{
    if (request.table_size)
        return (uint32_t)request.table_size;
    return request.runtimes                                                        ? 1 << 17
           : request.functions.count || request.histogram || request.counts_errnos ? 1 << 15
                                                                                   : 1 << 10;
}

static struct settings settings_for(const struct ctr_options *options, ino_t pid_namespace)
{
    struct settings settings = {
        .pid_namespace = pid_namespace,
        .histogram = request.histogram,
        .wake_bytes = ring_size() / 16,
        .running_pid = (uint32_t)options->pid,
        .follows_children = request.follows_children,
        .times = request.times,
        .counts_errnos = request.counts_errnos,
        .traces = request.traces,
        .takes_stacks = request.stack_depth != 0,
        .watches_returns = wants_returns(),
    };
    for (int slot = 0; request.traces && slot < 2 * DIRECT_NUMBERS; slot++)
        settings.path_arguments[slot] = signature_paths(
            signature_of(sym_syscall_name(slot % DIRECT_NUMBERS, slot >= DIRECT_NUMBERS)));
    return settings;
}

static void choose_programs(struct kernel *kernel, const struct ctr_options *options)
{
    bool needs_entries = request.times || request.stack_depth || wants_arguments();
    bool has_sites = request.functions.count || (request.runtimes && request.times);
    bool needs_details = request.histogram || request.traces;
    const struct {
        const char *name;
        bool is_needed;
    } programs[] = {
        {"on_new_leader", options->pid},
        {"on_fork_for_stacks", request.stack_depth},
        {"on_exec_for_trace", request.counts_syscalls && request.traces},
        {"on_departure", wants_files()},
        {"on_program", wants_files()},
        {"on_mapping", wants_files()},
        {"on_syscall", request.counts_syscalls && needs_entries},
        {"on_syscall_return", request.counts_syscalls && !needs_details},
        {"on_syscall_return_in_detail", request.counts_syscalls && needs_details},
        {"on_site", has_sites},
        {"on_method", request.runtimes},
        {"on_method_return", request.runtimes},
    };

    for (size_t i = 0; i < CTR_LENGTH(programs); i++)
        bpf_program__set_autoload(kernel_program(kernel, programs[i].name), programs[i].is_needed);
    if (has_sites)
        uprobes_prepare(kernel);
}

void kernel_keep_probe(struct kernel *kernel, struct probe probe)
{
    CTR_APPEND(&kernel->session->pool, kernel->probes) = probe;
}

static bool attach_tracepoints(struct kernel *kernel)
{
    for (struct bpf_program *program = NULL;
         (program = bpf_object__next_program(kernel->object, program));) {
        if (!bpf_program__autoload(program) || bpf_program__type(program) != BPF_PROG_TYPE_TRACING)
            continue;

        struct bpf_link *link = bpf_program__attach(program);
        if (!link)
            return explain_refusal(kernel->session, errno);
        CTR_APPEND(&kernel->session->pool, kernel->tracepoints) = link;
    }
    return true;
}

/* libbpf copies the kernel's BTF twice; in small pages, the faults are a quarter of start-up. */
static bool load_in_huge_pages(struct bpf_object *object)
{
    const int room = 16 << 20;

    mallopt(M_MMAP_THRESHOLD, 2 * room);
    mallopt(M_TRIM_THRESHOLD, 2 * room);

    void *volatile block = malloc(room); /* which leaves the heap so much larger */
    free(block);

    char *heap = (char *)sbrk(0) - room;
    madvise(heap, room, MADV_HUGEPAGE);

    int code = -bpf_object__load(object);
    madvise(heap, room, MADV_NOHUGEPAGE);
    malloc_trim(0);
    errno = code;
    return !code;
}

bool kernel_open(struct kernel *kernel, struct ctr_session *session)
{
    struct stat namespace;

    kernel->session = session;
    if (stat("/proc/self/ns/pid", &namespace) != 0)
        return ctr_fail(&session->error, errno, "cannot read /proc/self/ns/pid: %s; mount /proc",
                        strerror(errno));

    struct settings settings = settings_for(&session->options, namespace.st_ino);
    libbpf_set_print(getenv("CALLSTAT_DEBUG") ? print_libbpf : NULL);
    if (!check_btf_and_descriptors(&session->error))
        return false;
    kernel->object = bpf_object__open_mem(object_bytes, sizeof object_bytes, NULL);
    if (!kernel->object)
        return explain_refusal(session, errno);
    choose_programs(kernel, &session->options);
    bpf_map__set_max_entries(map_named(kernel, "ring"), ring_size());
    bpf_map__set_max_entries(map_named(kernel, "first_bell"), (uint32_t)getpagesize());
    bpf_map__set_max_entries(map_named(kernel, "second_bell"), (uint32_t)getpagesize());
    bpf_map__set_max_entries(map_named(kernel, "tallies"), table_size());
    bpf_map__set_max_entries(map_named(kernel, "method_numbers"),
                             request.runtimes ? table_size() : 1);
    if (!wants_files()) {
        bpf_map__set_max_entries(map_named(kernel, "pending_maps"), 1);
        bpf_map__set_max_entries(map_named(kernel, "known_files"), 1);
    }
    if (bpf_map__set_initial_value(map_named(kernel, ".rodata.settings"), &settings,
                                   sizeof settings) != 0 ||
        !load_in_huge_pages(kernel->object))
        return explain_refusal(session, errno);
    return attach_tracepoints(kernel);
}

bool kernel_count_process(struct kernel *kernel, int pidfd, enum phase phase)
{
    const struct thread thread = {.phase = phase};

    return bpf_map_update_elem(kernel_map(kernel, "threads"), &pidfd, &thread, BPF_ANY) == 0 ||
           ctr_fail(&kernel->session->error, errno, "cannot start counting: %s",
                    errno == ENOENT ? "the process has ended" : strerror(errno));
}

bool kernel_has_descendants(const struct kernel *kernel)
{
    uint64_t count = 0;

    bpf_map_lookup_elem(kernel_map(kernel, "descendants"), &(uint32_t){0}, &count);
    return count;
}

void kernel_read_losses(const struct kernel *kernel, uint64_t losses[LOSS_COUNT])
{
    for (uint32_t loss = 0; loss < LOSS_COUNT; loss++)
        bpf_map_lookup_elem(kernel_map(kernel, "losses"), &loss, &losses[loss]);
    for (struct bpf_program *program = NULL;
         (program = bpf_object__next_program(kernel->object, program));) {
        struct bpf_prog_info info = {0};
        uint32_t size = sizeof info;

        if (bpf_program__autoload(program) &&
            bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size) == 0)
            losses[LOSS_SKIPPED] += info.recursion_misses;
    }
}

size_t kernel_detach_probes(struct kernel *kernel, const char *path)
{
    size_t before = kernel->probes.count, kept = 0;

    CTR_EACH (probe, kernel->probes) {
        if (path && probe->path != path)
            kernel->probes.items[kept++] = *probe;
        else if (probe->link)
            bpf_link__destroy(probe->link);
        else
            close(probe->fd);
    }
    kernel->probes.count = kept;
    return before - kept;
}

bool kernel_has_single_probes(const struct kernel *kernel)
{
    CTR_EACH (probe, kernel->probes)
        if (probe->link)
            return true;
    return false;
}

void kernel_detach(struct kernel *kernel)
{
    /* Last first: the kernel waits for 50 ms if a tracepoint's first program goes before its
     * second. */
    while (kernel->tracepoints.count)
        bpf_link__destroy(kernel->tracepoints.items[--kernel->tracepoints.count]);
    while (kernel->probes.count && !kernel->probes.items[kernel->probes.count - 1].link)
        ctr_discard(kernel->probes.items[--kernel->probes.count].fd);
    kernel_detach_probes(kernel, NULL);
}

void kernel_close(struct kernel *kernel)
{
    kernel_detach(kernel);
    bpf_object__close(kernel->object);
    kernel->object = NULL;
}
