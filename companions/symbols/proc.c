#include "symbols/proc.h"

#include "base/parse.h"
#include "machine/pids.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

enum {
    FILE_LIMIT = 1 << 30 /* smaps takes a kilobyte for each mapping */
};

bool sym_read_proc(struct ctr_buffer *text, pid_t pid, const char *name)
{
    char path[128];

    if (pid)
        snprintf(path, sizeof path, "/proc/%d/%s", ctr_proc_id(pid), name);
    else
        snprintf(path, sizeof path, "/proc/self/%s", name);
    return ctr_buffer_read_file(text, path, FILE_LIMIT);
}

/* Takes the separator after the number too. */
static uint64_t take_number(char **rest, int base)
{
    uint64_t number = strtoull(*rest, rest, base);

    *rest += **rest != '\0';
    return number;
}

bool sym_next_mapping(char **rest, struct sym_mapping *mapping)
{
    char *line = strsep(rest, "\n");

    if (!line)
        return false;
    *mapping = (struct sym_mapping){.start = take_number(&line, 16)};
    mapping->end = take_number(&line, 16);
    if (strnlen(line, 4) < 4)
        return false;
    mapping->protection = (line[0] == 'r' ? PROT_READ : 0) | (line[1] == 'w' ? PROT_WRITE : 0) |
                          (line[2] == 'x' ? PROT_EXEC : 0);
    mapping->is_shared = line[3] == 's';
    line += 4;
    mapping->offset = take_number(&line, 16);

    unsigned major_number = (unsigned)take_number(&line, 16);
    mapping->device = makedev(major_number, (unsigned)take_number(&line, 16));
    mapping->inode = take_number(&line, 10);
    mapping->path = line + strspn(line, " ");
    return true;
}

pid_t sym_inner_id(const char *status, pid_t outer_id)
{
    const char *ids = ctr_field(status, "NSpid");
    pid_t id = outer_id;

    for (char *end; ids && isdigit((unsigned char)*ids); ids = end + (*end == '\t'))
        id = (pid_t)strtol(ids, &end, 10);
    return id;
}
