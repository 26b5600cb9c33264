/* A live process's open files. None of them is opened, and no thread is stopped. */
#pragma once

#include "sockets.h"

#include <sys/stat.h>

struct descriptor {
    int fd;
    struct statx status;
    const char *problem; /* why there is no status, or NULL */
    const char *path;
    ctr_names flags, locks;
    uint64_t offset;
    bool has_socket;
    struct socket_info socket;
};

struct descriptors {
    CTR_LIST(struct descriptor) all;
    long long soft_limit, hard_limit;
};

bool descriptors_read(struct target *target, bool with_sockets, struct descriptors *descriptors);
