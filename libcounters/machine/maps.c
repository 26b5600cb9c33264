#include "machine/maps.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

/* Takes the separator after the number too. */
static uint64_t take_number(char **rest, int base)
{
    uint64_t number = strtoull(*rest, rest, base);

    *rest += **rest != '\0';
    return number;
}

bool ctr_next_mapping(char **rest, struct ctr_mapping *mapping)
{
    char *line = strsep(rest, "\n");

    if (!line)
        return false;
    *mapping = (struct ctr_mapping){.start = take_number(&line, 16)};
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
