#include "cputrack/harms.h"

#include "base/parse.h"
#include "cli/track/tracer.h"
#include "count/setid.h"
#include "machine/process.h"
#include "machine/program.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    NAMES_LIMIT = 4 << 20
};

struct ctr_program {
    dev_t device;
    ino_t inode;
    bool is_set_id, checks_leaks, traces;
};

static bool has_bit(const char *status, const char *key, int bit)
{
    const char *mask = ctr_field(status, key);

    return mask && strtoull(mask, NULL, 16) >> bit & 1;
}

static bool read_section(int fd, const Elf64_Ehdr *header, size_t index, Elf64_Shdr *section)
{
    return pread(fd, section, sizeof *section,
                 (off_t)(header->e_shoff + index * sizeof *section)) == sizeof *section;
}

/* The names of its dynamic symbols tell what it calls. */
static void read_names(int fd, struct ctr_program *program)
{
    static const char asan[] = "__asan_init", lsan[] = "__lsan_init", tracer[] = "\0ptrace";
    Elf64_Shdr section = {0};
    Elf64_Ehdr header;

    if (pread(fd, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
        return;
    for (size_t i = 0; i < header.e_shnum && section.sh_type != SHT_DYNSYM; i++)
        if (!read_section(fd, &header, i, &section))
            return;
    if (section.sh_type != SHT_DYNSYM || !read_section(fd, &header, section.sh_link, &section) ||
        section.sh_size > NAMES_LIMIT)
        return;

    char *names = malloc(section.sh_size + 1);
    ssize_t got = names ? pread(fd, names, section.sh_size, (off_t)section.sh_offset) : 0;
    if (got > 0) {
        program->checks_leaks = memmem(names, (size_t)got, asan, sizeof asan) ||
                                memmem(names, (size_t)got, lsan, sizeof lsan);
        program->traces = memmem(names, (size_t)got, tracer, sizeof tracer);
    }
    free(names);
}

static struct ctr_program examine(struct ctr_job *job, ctr_programs *known, const char *path)
{
    struct stat status;

    if (!path || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return (struct ctr_program){0};
    CTR_EACH (program, *known)
        if (program->inode == status.st_ino && program->device == status.st_dev)
            return *program;

    struct ctr_machine *machine = job->session->machine;
    struct ctr_program program = {status.st_dev, status.st_ino};
    if (ctr_grants_privileges(path)) {
        const char *ours = ctr_machine_read(machine, "/proc/self/status");
        uint64_t is_barred = 0;

        ctr_field_count(ours, "NoNewPrivs", &is_barred);
        program.is_set_id = !is_barred && !has_bit(ours, "CapEff", CAP_SYS_PTRACE);
    }

    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        read_names(fd, &program);
        close(fd);
    }
    CTR_APPEND(&job->session->pool, *known) = program;
    return program;
}

/* A program can also turn the check off by itself, so naming the option at all is enough. */
static bool names_leak_option(const char *path, struct ctr_buffer *text)
{
    static const char option[] = "detect_leaks=";

    return ctr_buffer_read_file(text, path, NAMES_LIMIT) && text->length &&
           memmem(text->data, text->length, option, sizeof option - 1);
}

bool ctr_harms_check(struct ctr_job *job, ctr_programs *known)
{
    struct ctr_session *session = job->session;
    struct ctr_program program =
        examine(job, known, ctr_find_program(&session->pool, job->argv[0]));

    if (program.is_set_id)
        return ctr_fail(&session->error, EPERM,
                        "%s is set-id, and under -f or -v it would run without its privileges; "
                        "run as root, or leave them out",
                        job->argv[0]);
    if (program.checks_leaks && !names_leak_option("/proc/self/environ", &session->machine->text))
        return ctr_fail(&session->error, EPERM,
                        "%s has LeakSanitizer, which fails under -f and -v; leave them out, or "
                        "set LSAN_OPTIONS=detect_leaks=0",
                        job->argv[0]);
    return true;
}

void ctr_harms_check_program(struct ctr_job *job, ctr_programs *known, pid_t pid, bool is_new)
{
    const char *path = CTR_PROC_PATH(pid, "exe");
    char name[PATH_MAX];
    struct ctr_program program = examine(job, known, path);
    if (!(program.is_set_id || program.checks_leaks || program.traces) ||
        !ctr_read_link(path, name))
        return;
    if (program.is_set_id && is_new)
        ctr_job_note(job,
                     "%s is set-id, and ran without its privileges as it was traced; run as root, "
                     "or leave out -f and -v",
                     name);
    if (program.checks_leaks &&
        !names_leak_option(CTR_PROC_PATH(pid, "environ"), &job->session->machine->text))
        ctr_job_note(job,
                     "%s has LeakSanitizer, which fails if it ends under -f or -v; leave them "
                     "out, or set LSAN_OPTIONS=detect_leaks=0",
                     name);
    if (program.traces && !program.checks_leaks)
        ctr_job_note(job, "%s can use ptrace, which fails on its children under -f and -v", name);
}

void ctr_harms_check_signal(struct ctr_job *job, pid_t tid, int signal)
{
    if (!ctr_trace_was_interrupted(tid))
        return;

    const char *status = ctr_status_of(job->session->machine, tid, 0);
    bool does_nothing = signal == SIGCHLD || signal == SIGWINCH || signal == SIGURG;
    if ((has_bit(status, "SigIgn", signal - 1) ||
         (does_nothing && !has_bit(status, "SigCgt", signal - 1))) &&
        !ctr_trace_restart_call(tid))
        ctr_job_note(job,
                     "under -f or -v, a signal that the program ignores (%s) made one of its calls "
                     "fail with EINTR",
                     strsignal(signal));
}
