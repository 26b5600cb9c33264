#include "callstat/uprobes.h"

#include <sys/syscall.h>
#include <unistd.h>

/* Linux 6.6 added this, and the headers may be older. */
enum {
    TRACE_UPROBE_MULTI = 48
};

struct multiple_link {
    uint32_t program_fd, target_fd, attach_type, link_flags;
    uint64_t path, offsets, semaphores, cookies;
    uint32_t count, flags;
    int32_t pid;
    uint32_t padding;
};

static int link_sites(int program_fd, const char *path, const struct site *sites, size_t count,
                      pid_t pid)
{
    struct ctr_pool scratch = {0};
    uint64_t *offsets = CTR_NEW(&scratch, uint64_t, count);
    uint64_t *cookies = CTR_NEW(&scratch, uint64_t, count);
    struct multiple_link link = {
        .program_fd = (uint32_t)program_fd,
        .attach_type = TRACE_UPROBE_MULTI,
        .path = (uintptr_t)path,
        .offsets = (uintptr_t)offsets,
        .cookies = (uintptr_t)cookies,
        .count = (uint32_t)count,
        .pid = pid,
    };

    for (size_t i = 0; i < count; i++) {
        offsets[i] = sites[i].offset;
        cookies[i] = sites[i].cookie;
    }

    int fd = (int)syscall(SYS_bpf, BPF_LINK_CREATE, &link, sizeof link), code = errno;
    ctr_pool_free(&scratch);
    return fd < 0 ? -code : fd;
}

/*
 * A kernel with uprobe_multi links rejects a directory as the path. Early ones filtered by thread,
 * not process; the fix for that also made a negative pid invalid.
 */
static bool has_multiple_uprobes(void)
{
    const struct bpf_insn nothing[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                       {.code = BPF_JMP | BPF_EXIT}};
    struct bpf_prog_load_opts options = {
        .sz = sizeof options, .expected_attach_type = (enum bpf_attach_type)TRACE_UPROBE_MULTI};
    int fd =
        bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "MIT", nothing, CTR_LENGTH(nothing), &options);
    const struct site site = {0};

    if (fd < 0)
        return false;

    bool has_them =
        link_sites(fd, "/", &site, 1, 0) == -EBADF && link_sites(fd, "/", &site, 1, -1) == -EINVAL;
    close(fd);
    return has_them;
}

void uprobes_prepare(struct kernel *kernel)
{
    kernel->has_multiple_uprobes = has_multiple_uprobes();
    if (kernel->has_multiple_uprobes)
        bpf_program__set_expected_attach_type(kernel_program(kernel, "on_site"),
                                              (enum bpf_attach_type)TRACE_UPROBE_MULTI);
}

static bool is_unfit_instruction(int code)
{
    enum {
        KERNEL_ENOTSUPP = 524
    };

    return code == KERNEL_ENOTSUPP || code == EOPNOTSUPP || code == ENOEXEC || code == EINVAL;
}

/* One instruction that the kernel cannot step over fails a whole link: halve until it is alone. */
static void attach_together(struct kernel *kernel, const char *path, const struct site *sites,
                            size_t count, int *errors)
{
    int fd = link_sites(bpf_program__fd(kernel_program(kernel, "on_site")), path, sites, count,
                        kernel->probed_pid < 0 ? 0 : kernel->probed_pid);
    size_t half = count / 2;

    if (fd >= 0) {
        kernel_keep_probe(kernel, (struct probe){path, .fd = fd});
    } else if (half && (is_unfit_instruction(-fd) || fd == -E2BIG)) {
        attach_together(kernel, path, sites, half, errors);
        attach_together(kernel, path, sites + half, count - half, errors + half);
    } else {
        while (count--)
            errors[count] = -fd;
    }
}

void uprobes_attach(struct kernel *kernel, const char *path, const struct site *sites, size_t count,
                    int *errors)
{
    if (kernel->has_multiple_uprobes) {
        attach_together(kernel, path, sites, count, errors);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        const struct bpf_uprobe_opts options = {.sz = sizeof options,
                                                .bpf_cookie = sites[i].cookie};
        struct bpf_link *link = bpf_program__attach_uprobe_opts(
            kernel_program(kernel, "on_site"), kernel->probed_pid, path, sites[i].offset, &options);

        if (link)
            kernel_keep_probe(kernel, (struct probe){path, link});
        else
            errors[i] = errno;
    }
}

const char *uprobes_failure(int code)
{
    if (is_unfit_instruction(code))
        return UNFIT_INSTRUCTION;
    if (code == EACCES || code == EPERM)
        return "no permission; run as root, or with CAP_SYS_ADMIN";
    return code == EMFILE ? "out of file descriptors; raise ulimit -n" : strerror(code);
}
