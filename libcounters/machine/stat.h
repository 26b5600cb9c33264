/* The line of /proc/PID/stat. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Numbered as in proc(5). */
enum ctr_stat_field {
    CTR_STAT_STATE = 3,
    CTR_STAT_PARENT,
    CTR_STAT_FLAGS = 9,
    CTR_STAT_MINOR,
    CTR_STAT_CHILD_MINOR,
    CTR_STAT_MAJOR,
    CTR_STAT_CHILD_MAJOR,
    CTR_STAT_USER,
    CTR_STAT_SYSTEM,
    CTR_STAT_CHILD_USER,
    CTR_STAT_CHILD_SYSTEM,
    CTR_STAT_START_TIME = 22,
    CTR_STAT_MAPPED_BYTES,
    CTR_STAT_CODE_START = 26,
    CTR_STAT_FIELDS
};

struct ctr_stat {
    bool exists;
    uint64_t fields[CTR_STAT_FIELDS];
};

/* The text may be NULL. A field that it lacks is 0. */
struct ctr_stat ctr_stat_parse(const char *text);
