/* The tables of sockets in /proc/PID/net. */
#include "input.h"
#include "procstat/sockets.h"

#include <stdlib.h>

static const char *const patterns[] = {"/proc/*/net/???", "/proc/*/net/???6", "/proc/*/net/unix"};

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct target target = {0};
    struct socket_reader reader = {.target = &target};
    struct socket_info info;

    fuzz_serve(patterns, CTR_LENGTH(patterns), bytes, size);
    for (uint64_t inode = 0; inode < 10; inode++)
        if (socket_find_listed(&reader, inode, &info) &&
            !(info.family && info.type && info.local.address))
            abort();
    fuzz_stop_serving();
    target_close(&target);
    return 0;
}
