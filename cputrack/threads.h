#pragma once

#include "cli/track/job.h"

/* Like ctr_count_whole, with rows for each thread and child. It takes ptrace. */
bool ctr_count_threads(struct ctr_job *job);
