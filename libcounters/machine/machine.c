#include "machine/machine.h"

#include "base/discard.h"
#include "base/parse.h"
#include "machine/pids.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    SMALL_FILE_LIMIT = 16 << 20
};

struct ctr_machine *ctr_machine_new(const char *root)
{
    struct ctr_pool pool = {0};
    struct ctr_machine *machine = CTR_NEW(&pool, struct ctr_machine, 1);

    machine->pool = pool;
    machine->tracefs_fd = -1;
    machine->root = ctr_pool_copy(&machine->pool, root ? root : "");
    return machine;
}

void ctr_machine_free(struct ctr_machine *machine)
{
    if (!machine)
        return;
    CTR_EACH (fd, machine->held_fds)
        close(*fd);
    CTR_EACH (fd, machine->tracepoint_fds)
        ctr_discard(*fd);
    ctr_buffer_free(&machine->text);
    ctr_pool_free(&machine->pool);
}

void ctr_machine_hold(struct ctr_machine *machine, int fd)
{
    CTR_APPEND(&machine->pool, machine->held_fds) = fd;
}

/* The path is left empty if it is too long, or is under a /proc/PID of another PID namespace. */
CTR_PRINTF(3, 0)
static void root_path(const struct ctr_machine *machine, char full[PATH_MAX], const char *path,
                      va_list values)
{
    size_t used = (size_t)snprintf(full, PATH_MAX, "%s", machine->root);

    if (used >= PATH_MAX || (!used && ctr_after(path, "/proc/%d") && !ctr_proc_is_ours()) ||
        used + (size_t)vsnprintf(full + used, PATH_MAX - used, path, values) >= PATH_MAX)
        full[0] = '\0';
}

#define ROOTED_PATH(full, machine, path)    \
    char full[PATH_MAX];                    \
    va_list values;                         \
    va_start(values, path);                 \
    root_path(machine, full, path, values); \
    va_end(values)

static char *read_trimmed(struct ctr_machine *machine, const char *full)
{
    return ctr_buffer_read_file(&machine->text, full, SMALL_FILE_LIMIT)
               ? ctr_trim(machine->text.data)
               : NULL;
}

char *ctr_machine_read(struct ctr_machine *machine, const char *path, ...)
{
    ROOTED_PATH(full, machine, path);
    return read_trimmed(machine, full);
}

long ctr_machine_number(struct ctr_machine *machine, long otherwise, const char *path, ...)
{
    ROOTED_PATH(full, machine, path);
    char *text = read_trimmed(machine, full), *end;

    if (!text)
        return otherwise;
    long number = strtol(text, &end, 10);
    return end == text ? otherwise : number;
}

bool ctr_machine_cpus(struct ctr_machine *machine, struct ctr_pool *pool, ctr_cpus *cpus,
                      const char *path, ...)
{
    ROOTED_PATH(full, machine, path);
    const char *list = read_trimmed(machine, full);

    if (list && ctr_cpus_parse(pool, list, cpus))
        return true;
    *cpus = (ctr_cpus){0};
    return false;
}

int ctr_machine_open(struct ctr_machine *machine, const char *path, ...)
{
    ROOTED_PATH(full, machine, path);
    return open(full, O_RDONLY | O_CLOEXEC);
}

ctr_names ctr_machine_list(struct ctr_machine *machine, const char *path, ...)
{
    ROOTED_PATH(full, machine, path);
    return ctr_directory_names(&machine->pool, AT_FDCWD, full);
}
