/* Each CPU's time from /proc/stat: what cpustat can show a user who may not count CPUs. */
#pragma once

#include "cli/session.h"

/* Adds its set to the run. */
struct ctr_cpu_times *ctr_cpu_times_new(struct ctr_session *session);
bool ctr_cpu_times_read(struct ctr_cpu_times *times, bool is_retake);
void ctr_cpu_times_fill(const struct ctr_cpu_times *times, int number, struct ctr_row *row);
