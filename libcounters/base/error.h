/* The library describes a failure, with its cause and fix; the caller decides what to do. */
#pragma once

#include "base/pool.h"

#include <errno.h>

struct ctr_error {
    int code;      /* an errno value */
    bool is_usage; /* what was asked is wrong, on any machine or for any user */
    char message[1024];
};

CTR_PRINTF(4, 5)
void ctr_error_set(struct ctr_error *error, int code, bool is_usage, const char *format, ...);
CTR_PRINTF(2, 3) void ctr_error_append(struct ctr_error *error, const char *format, ...);
CTR_PRINTF(2, 3) void ctr_error_prepend(struct ctr_error *error, const char *format, ...);

static inline bool ctr_failed(void)
{
    return false;
}

/* Both are false, for `return ctr_fail(...)`. */
#define ctr_fail(error, code, ...) (ctr_error_set(error, code, false, __VA_ARGS__), ctr_failed())
#define ctr_misuse(error, ...) (ctr_error_set(error, EINVAL, true, __VA_ARGS__), ctr_failed())
