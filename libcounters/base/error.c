#include "base/error.h"

#include <stdio.h>
#include <string.h>

void ctr_error_set(struct ctr_error *error, int code, bool is_usage, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    vsnprintf(error->message, sizeof error->message, format, values);
    va_end(values);
    error->code = code;
    error->is_usage = is_usage;
}

void ctr_error_append(struct ctr_error *error, const char *format, ...)
{
    size_t used = strlen(error->message);
    va_list values;

    va_start(values, format);
    vsnprintf(error->message + used, sizeof error->message - used, format, values);
    va_end(values);
}

void ctr_error_prepend(struct ctr_error *error, const char *format, ...)
{
    struct ctr_error cause = *error;
    va_list values;

    va_start(values, format);
    vsnprintf(error->message, sizeof error->message, format, values);
    va_end(values);
    ctr_error_append(error, "%s", cause.message);
}
