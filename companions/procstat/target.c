#include "target.h"

#include "base/clock.h"
#include "base/parse.h"
#include "cli/say.h"
#include "machine/access.h"
#include "machine/process.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <sys/procfs.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    KERNEL_THREAD_FLAG = 0x200000,
    EXEC_TIMEOUT_MS = 1000,
    SPARE_DESCRIPTORS = 5
};

ctr_names split_strings(struct ctr_pool *pool, const char *bytes, size_t size)
{
    const char *copy = ctr_pool_copy_n(pool, bytes, size);
    ctr_names strings = {0};

    for (const char *next = copy; next < copy + size; next += strlen(next) + 1)
        CTR_APPEND(pool, strings) = next;
    return strings;
}

static uint64_t stat_number(struct target *target, pid_t tid, enum ctr_stat_field field)
{
    return ctr_stat_of(target->machine, target->pid, tid).fields[field];
}

/* An exiting thread releases its mm and files well before it is a zombie. */
static bool is_living(struct target *target, pid_t tid)
{
    return stat_number(target, tid, CTR_STAT_MAPPED_BYTES);
}

bool target_find_thread(struct target *target)
{
    if (target->core || is_living(target, target->living_tid))
        return true;

    struct ctr_pool scratch = {0};
    ctr_pids tids = ctr_threads_of(&scratch, target->pid);
    size_t index = 0;

    while (index < tids.count && !is_living(target, tids.items[index]))
        index++;
    if (index < tids.count)
        target->living_tid = tids.items[index];
    ctr_pool_free(&scratch);
    return index < tids.count;
}

bool target_confirm(struct target *target)
{
    uint64_t entry;

    if (target->core)
        return true;
    if (!is_living(target, target->living_tid))
        return ctr_check_seen(target->pid, &target->error) &&
               ctr_fail(&target->error, ESRCH, "process %d has ended", target->pid);
    /* An open pagemap refers to one mm, and reads as empty after an exec. */
    if (stat_number(target, target->living_tid, CTR_STAT_CODE_START) != target->code_start ||
        (target->pagemap_fd >= 0 && pread(target->pagemap_fd, &entry, sizeof entry, 0) == 0))
        return ctr_fail(&target->error, ESRCH,
                        "process %d starts new programs faster than it can be read; stop it first",
                        target->pid);
    return true;
}

/* Appends why the kernel denies ptrace access, and the fix. */
static void explain_denial(struct ctr_machine *machine, pid_t pid, struct ctr_error *error)
{
    long yama = ctr_machine_number(machine, 0, "/proc/sys/kernel/yama/ptrace_scope");
    const char *ours = ctr_machine_read(machine, "/proc/self/status");
    bool is_privileged = ctr_has_capability(ours, CAP_SYS_PTRACE);
    uint64_t owner = geteuid(), filter = 0;

    ctr_field_count(ours, "Seccomp", &filter);
    ctr_field_count(ctr_status_of(machine, pid, 0), "Uid", &owner);
    if (!is_privileged && owner != geteuid())
        ctr_error_append(error, "; it belongs to user %u, so run as that user or %s",
                         (unsigned)owner, geteuid() ? "as root" : "with CAP_SYS_PTRACE");
    else if (yama > 2)
        ctr_error_append(error, "; kernel.yama.ptrace_scope is 3, which holds until a reboot");
    else if (!is_privileged && yama)
        ctr_error_append(error, "; kernel.yama.ptrace_scope is %ld, so run as root, or set it to 0",
                         yama);
    else if (!is_privileged)
        ctr_error_append(error,
                         "; it has changed its ids or is not dumpable%s, so run as root, "
                         "with CAP_SYS_PTRACE",
                         filter ? ", or seccomp forbids this" : "");
    else
        ctr_error_append(error, "; %s forbids this, so run outside it",
                         filter ? "a seccomp filter" : "a security module or user namespace");
}

bool target_explain(struct target *target, const char *action, int code)
{
    if (!target_confirm(target))
        return false;
    ctr_error_set(&target->error, code, false, "cannot %s process %d: %s", action, target->pid,
                  strerror(code));
    if (code == EACCES || code == EPERM)
        explain_denial(target->machine, target->pid, &target->error);
    return false;
}

bool target_read(struct target *target, const char *name)
{
    return ctr_proc_read(&target->file, target->living_tid, name);
}

const char *target_link(struct target *target, const char *path)
{
    char destination[PATH_MAX];

    return ctr_read_link(path, destination) ? ctr_pool_copy(&target->pool, destination) : NULL;
}

size_t target_copy_memory(struct target *target, uint64_t address, void *bytes, size_t size)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the address is another process's */
    struct iovec ours = {bytes, size}, theirs = {(void *)address, size};
    ssize_t got;
    pid_t tid;

    do {
        tid = target->living_tid;
        got = process_vm_readv(tid, &ours, 1, &theirs, 1, 0);
    } while (got < 0 && errno == ESRCH && target_find_thread(target) && target->living_tid != tid);
    return got < 0 ? 0 : (size_t)got;
}

bool target_read_memory(void *target, uint64_t address, void *bytes, size_t size)
{
    struct sym_core *core = ((struct target *)target)->core;

    return core ? sym_core_read(core, address, bytes, size)
                : target_copy_memory(target, address, bytes, size) == size;
}

/* With cgroup v1, a socket takes the traffic class of whoever last received it. */
static bool would_change_class(struct target *target)
{
    const char *ours = ctr_machine_read(target->machine, "/proc/self/cgroup");

    if (!ours || !target_read(target, "cgroup"))
        return false;
    for (char *rest = target->file.data, *line; (line = strsep(&rest, "\n"));) {
        const char *same = strstr(ours, line);

        if ((strstr(line, "net_cls") || strstr(line, "net_prio")) &&
            (!same || !strchr("\n", same[strlen(line)])))
            return true;
    }
    return false;
}

int target_copy_descriptor(struct target *target, int fd)
{
    if (!target->has_tried_pidfd) {
        target->has_tried_pidfd = true;
        target->pidfd =
            would_change_class(target) ? -1 : (int)syscall(SYS_pidfd_open, target->pid, 0);
        if (target->pidfd >= 0)
            ctr_machine_hold(target->machine, target->pidfd);
    }
    return target->pidfd < 0 ? -1 : (int)syscall(SYS_pidfd_getfd, target->pidfd, fd, 0);
}

size_t target_word_size(struct target *target)
{
    int fd =
        target->core ? -1 : ctr_machine_open(target->machine, "/proc/%d/exe", target->living_tid);
    unsigned char identity[EI_NIDENT] = {0};

    if (fd < 0)
        return sizeof(uint64_t);
    bool is_narrow = read(fd, identity, sizeof identity) > 0 && identity[EI_CLASS] == ELFCLASS32;
    close(fd);
    return is_narrow ? sizeof(uint32_t) : sizeof(uint64_t);
}

/* Until an exec is complete, the new program has no arguments, and is only partly mapped. */
static void await_exec(struct target *target)
{
    for (int i = 0; i < EXEC_TIMEOUT_MS; i++) {
        target->code_start = stat_number(target, target->living_tid, CTR_STAT_CODE_START);
        if (target->code_start || !is_living(target, target->living_tid))
            break;
        usleep(CTR_MILLISECOND / CTR_MICROSECOND);
    }
}

static bool open_process(struct target *target)
{
    char name[CTR_THREAD_NAME_SIZE] = "";
    uint64_t group;

    if (!ctr_check_seen(target->pid, &target->error))
        return false;
    if (!target_read(target, "status") || !ctr_field_count(target->file.data, "Tgid", &group))
        return errno == ENOENT || errno == ESRCH
                   ? ctr_fail(&target->error, ESRCH, "there is no process %d", target->pid)
                   : ctr_fail(&target->error, errno,
                              "cannot read /proc/%d: %s; run as its user or as root", target->pid,
                              strerror(errno));
    /* Tgid is 0 for a thread that is exiting. */
    target->living_tid = target->pid = group ? (pid_t)group : target->pid;
    if (stat_number(target, target->pid, CTR_STAT_FLAGS) & KERNEL_THREAD_FLAG)
        return ctr_fail(&target->error, EINVAL,
                        "%d is a kernel thread, which has no memory, arguments or files of its "
                        "own; see /proc/%d/stack",
                        target->pid, target->pid);
    if (!target_find_thread(target))
        return ctr_fail(&target->error, ESRCH,
                        "process %d has ended, and is a zombie until its parent waits for it",
                        target->pid);
    target->pagemap_fd = ctr_machine_open(target->machine, "/proc/%d/pagemap", target->living_tid);
    if (target->pagemap_fd >= 0)
        ctr_machine_hold(target->machine, target->pagemap_fd);
    else
        target->pagemap_fd = -errno;
    await_exec(target);
    if (!target_read(target, "cmdline"))
        return target_explain(target, "read the arguments of", errno);
    target->arguments = split_strings(&target->pool, target->file.data, target->file.length);
    target->executable = target_link(target, CTR_PROC_PATH(target->living_tid, "exe"));
    ctr_read_thread_name(target->machine, target->pid, target->pid, name);
    target->name = ctr_pool_copy(&target->pool, name);
    return target_confirm(target);
}

static bool open_core(struct target *target)
{
    const char *path = target->operand->core_path;
    size_t size = 0;

    if (access(path, F_OK) != 0 && errno == ENOENT)
        return ctr_fail(&target->error, ENOENT,
                        "'%s' is neither a process id nor a core file; pgrep finds ids by name",
                        path);
    target->core = sym_core_open(target->cache, path, &target->error);
    if (!target->core)
        return false;
    if (sym_core_is_truncated(target->core))
        ctr_say("%s is cut short, so some memory is missing; see ulimit -c", path);

    const prpsinfo_t *process = sym_core_note(target->core, NT_PRPSINFO, &size);
    if (!process || size < sizeof *process)
        return ctr_fail(&target->error, EINVAL, "%s is damaged: it describes no process", path);
    target->pid = process->pr_pid;
    target->name = ctr_pool_copy_n(&target->pool, process->pr_fname, sizeof process->pr_fname);

    const struct ctr_mapping *program =
        sym_space_mapping_at(sym_core_space(target->core), sym_core_auxv(target->core, AT_ENTRY));
    target->executable = program && program->path && *program->path ? program->path : NULL;
    if (!core_strings(target, &target->arguments, &(ctr_names){0}))
        CTR_APPEND(&target->pool, target->arguments) =
            ctr_trim(ctr_pool_copy_n(&target->pool, process->pr_psargs, sizeof process->pr_psargs));
    return true;
}

/* Checked first, since a later EMFILE would be mistaken for a thread or file that has gone. */
static bool has_spare_descriptors(void)
{
    int fds[SPARE_DESCRIPTORS];
    size_t count = 0;

    while (count < CTR_LENGTH(fds) && (fds[count] = open("/", O_PATH)) >= 0)
        count++;
    for (size_t i = 0; i < count; i++)
        close(fds[i]);
    return count == CTR_LENGTH(fds);
}

bool target_open(struct target *target, const struct operand *operand, struct sym_cache *cache)
{
    *target = (struct target){.machine = ctr_machine_new(NULL),
                              .cache = cache,
                              .operand = operand,
                              .pid = operand->pid,
                              .living_tid = operand->pid,
                              .pidfd = -1};
    if (!has_spare_descriptors())
        return ctr_fail(&target->error, errno, "cannot open files: %s; raise ulimit -n",
                        strerror(errno));
    return operand->core_path ? open_core(target) : open_process(target);
}

void target_close(struct target *target)
{
    if (target->core)
        sym_core_close(target->core);
    ctr_machine_free(target->machine);
    ctr_buffer_free(&target->file);
    ctr_pool_free(&target->pool);
}
