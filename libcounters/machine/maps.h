/* The lines of /proc/PID/maps. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* The fields of a line of /proc/PID/maps, or of a PERF_RECORD_MMAP2. Zero is "not known". */
struct ctr_mapping {
    uint64_t start, end, offset;
    const char *path; /* NULL, "" or "//anon" for anonymous memory */
    dev_t device;     /* makedev(major, minor) */
    uint64_t inode;
    const char *build_id; /* in hexadecimal, or NULL */
    int protection;       /* PROT_READ, PROT_WRITE and PROT_EXEC */
    bool is_shared;
    int64_t made_at; /* CLOCK_REALTIME, in nanoseconds: a file changed since then is another */
};

/* Cuts the next line from the text, in place. */
bool ctr_next_mapping(char **rest, struct ctr_mapping *mapping);
