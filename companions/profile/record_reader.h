/*
 * JSON records become a profile again. Every format reads these, so a replay shows the same as a
 * live run. The tool that wrote them says what a stack's "samples" are: samples, calls or threads.
 */
#pragma once

#include "profile/profile.h"

#include <jansson.h>

/* What goes into a stack's key. Keeping only what is shown bounds memory as tasks come and go. */
enum detail {
    KEEPS_CALLERS = 1 << 0,
    KEEPS_COMMANDS = 1 << 1,
    KEEPS_THREADS = 1 << 2,
    KEEPS_CPUS = 1 << 3,
    STARTS_WITH_COMMAND = 1 << 4 /* the command's name is the outermost frame */
};

struct record_reader {
    struct profile profile;
    unsigned detail;
    struct ctr_hash objects;  /* by their ids in the records */
    struct ctr_hash called;   /* callstat's calls, by name */
    const char *process_name; /* for the threads of a core, which have none */
    uint64_t elided_before;   /* by the run that made the records */
    size_t damaged;           /* records that were left out */
};

void records_begin(struct record_reader *reader, const char *tool, unsigned detail);
/* The context is a record_reader. Records of unknown types are ignored. */
void records_read(void *context, json_t *record);
void records_end(struct record_reader *reader);
