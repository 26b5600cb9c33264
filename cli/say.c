#include "cli/say.h"

#include "base/buffer.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

int ctr_failure_status = 1;

static void exit_for_memory(void)
{
    fprintf(stderr, "%s: out of memory; raise the limit (ulimit -v) or count less\n",
            program_invocation_short_name);
    _exit(ctr_failure_status);
}

void ctr_say_as(const char *name)
{
    program_invocation_short_name = (char *)name;
    ctr_memory_handler = exit_for_memory;
}

void ctr_say(const char *format, ...)
{
    struct ctr_buffer line = {0};
    char message[2048];
    va_list values;

    va_start(values, format);
    vsnprintf(message, sizeof message, format, values);
    va_end(values);
    ctr_buffer_add_printable(&line, message);
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, ctr_buffer_text(&line));
    ctr_buffer_free(&line);
}
