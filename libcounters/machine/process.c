#include "machine/process.h"

#include "base/parse.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    FILE_LIMIT = 1 << 30, /* smaps takes a kilobyte for each mapping */
    DOT_ENTRIES = 2
};

bool ctr_proc_read(struct ctr_buffer *text, pid_t pid, const char *name)
{
    return ctr_buffer_read_file(text, CTR_PROC_PATH(pid, "%s", name), FILE_LIMIT);
}

static char *read_task_file(struct ctr_machine *machine, pid_t pid, pid_t tid, const char *name)
{
    return tid ? ctr_machine_read(machine, "/proc/%d/task/%d/%s", pid, tid, name)
               : ctr_machine_read(machine, "/proc/%d/%s", pid, name);
}

struct ctr_stat ctr_stat_of(struct ctr_machine *machine, pid_t pid, pid_t tid)
{
    char *text = read_task_file(machine, pid, tid, "stat");
    char *rest = text ? strrchr(text, ')') : NULL; /* the name before it may hold anything */

    if (!rest || strlen(rest) < strlen(") R "))
        return (struct ctr_stat){0};

    struct ctr_stat stat = {.state = rest[2]};
    rest += strlen(") R");
    for (size_t field = CTR_STAT_PARENT; field < CTR_STAT_FIELDS; field++)
        stat.fields[field] = strtoull(rest, &rest, 10);
    return stat;
}

struct ctr_stat ctr_live_stat(pid_t pid, pid_t tid)
{
    struct ctr_machine live = {.root = ""};
    struct ctr_stat stat = ctr_stat_of(&live, pid, tid);

    ctr_buffer_free(&live.text);
    return stat;
}

const char *ctr_status_of(struct ctr_machine *machine, pid_t pid, pid_t tid)
{
    return read_task_file(machine, pid, tid, "status");
}

char ctr_state_of(struct ctr_machine *machine, pid_t tid)
{
    const char *state = ctr_field(ctr_status_of(machine, tid, 0), "State");

    return *(state ? state : "");
}

pid_t ctr_inner_id(const char *status, pid_t outer_id)
{
    const char *ids = ctr_field(status, "NSpid");
    pid_t id = outer_id;

    for (char *end; ids && isdigit((unsigned char)*ids); ids = end + (*end == '\t'))
        id = (pid_t)strtol(ids, &end, 10);
    return id;
}

int64_t ctr_run_time_of(struct ctr_machine *machine, pid_t pid, pid_t tid, int64_t otherwise)
{
    return ctr_machine_number(machine, otherwise, "/proc/%d/task/%d/schedstat", pid, tid);
}

int64_t ctr_wait_of(struct ctr_machine *machine, pid_t pid, pid_t tid)
{
    const char *schedstat = read_task_file(machine, pid, tid, "schedstat"),
               *wait = schedstat ? strchr(schedstat, ' ') : NULL;

    return wait ? strtoll(wait, NULL, 10) : -1;
}

void ctr_read_thread_name(struct ctr_machine *machine, pid_t pid, pid_t tid,
                          char name[CTR_THREAD_NAME_SIZE])
{
    /* Untrimmed, since a name may start or end with blanks. */
    if (ctr_buffer_read_file(&machine->text, CTR_PROC_PATH(pid, "task/%d/comm", tid), 256) &&
        machine->text.length)
        snprintf(name, CTR_THREAD_NAME_SIZE, "%.*s", (int)machine->text.length - 1,
                 machine->text.data);
}

static ctr_pids ids_in(struct ctr_pool *pool, const char *directory)
{
    ctr_names names = ctr_directory_names(pool, AT_FDCWD, directory);
    ctr_pids ids = {0};

    CTR_EACH (name, names)
        if (isdigit((unsigned char)**name))
            CTR_APPEND(pool, ids) = (pid_t)strtol(*name, NULL, 10);
    return ids;
}

ctr_pids ctr_processes(struct ctr_pool *pool)
{
    return ids_in(pool, "/proc");
}

ctr_pids ctr_threads_of(struct ctr_pool *pool, pid_t pid)
{
    return ids_in(pool, CTR_PROC_PATH(pid, "task"));
}

size_t ctr_thread_count(pid_t pid)
{
    struct stat directory;

    return stat(CTR_PROC_PATH(pid, "task"), &directory) == 0 ? directory.st_nlink - DOT_ENTRIES : 0;
}

void ctr_add_children(struct ctr_machine *machine, struct ctr_pool *pool, pid_t pid, pid_t tid,
                      ctr_pids *children)
{
    char *list = read_task_file(machine, pid, tid, "children");

    for (long child; list && (child = strtol(list, &list, 10)) > 0;)
        CTR_APPEND(pool, *children) = (pid_t)child;
}
