/* What the command line asks for, beyond the shared options. */
#pragma once

#include "base/pool.h"
#include "callstat/shared.h"

#include <stdint.h>

struct pattern {
    const char *text;
    bool excludes, has_matched;
};

struct function_choice {
    const char *text; /* as typed */
    const char *library;
    CTR_LIST(struct pattern) patterns; /* the last that matches wins */
    bool has_found_library, has_found_function;
};

struct request {
    CTR_LIST(struct function_choice) functions;
    unsigned runtimes; /* a bit for each whose methods are wanted */
    bool counts_syscalls, follows_children, times, counts_errnos, traces, in_milliseconds;
    enum measure histogram;
    const char *histogram_name;
    uint64_t top, stack_depth, table_size, buffer_mib;
};

extern struct request request;

static inline bool wants_probes(void)
{
    return request.functions.count || request.runtimes;
}

static inline bool wants_arguments(void)
{
    return request.traces || request.histogram >= MEASURE_ARGUMENT;
}

/* Whether the code that the target maps must be looked at. */
static inline bool wants_files(void)
{
    return wants_probes() || request.stack_depth;
}

/* Of functions or methods. A system call's return is always seen. */
static inline bool wants_returns(void)
{
    return wants_probes() &&
           (request.times || request.traces || request.histogram == MEASURE_RETURN);
}
