/* What a tool writes on stderr. */
#pragma once

#include "base/pool.h"

/* The exit status after a failure of the tool itself. */
extern int ctr_failure_status;

/* Names the program in messages, and has it exit with one when memory runs out. */
void ctr_say_as(const char *name);
/* A line under the program's name. */
CTR_PRINTF(1, 2) void ctr_say(const char *format, ...);
