#include "machine/program.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const char *ctr_find_program(struct ctr_pool *pool, const char *name)
{
    const char *search = getenv("PATH");
    char *rest = ctr_pool_copy(pool, search ? search : "/bin:/usr/bin");
    struct stat status;

    if (strchr(name, '/'))
        return name;
    for (const char *directory; (directory = strsep(&rest, ":"));) {
        const char *path = ctr_pool_printf(pool, "%s/%s", *directory ? directory : ".", name);

        if (access(path, X_OK) == 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode))
            return path;
    }
    return NULL;
}
