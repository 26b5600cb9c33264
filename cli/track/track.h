/* The run's sets on a command or a running process: cputrack, and trapstat on a program. */
#pragma once

#include "cli/track/job.h"

/* One run, counted as a whole. The rest are its steps, for a tool that makes other runs. */
bool ctr_track(struct ctr_session *session);

bool ctr_job_open(struct ctr_job *job, struct ctr_session *session);
/* Forks the command, if there is one, and holds it before its exec. */
bool ctr_job_start_run(struct ctr_job *job, char **argv);
void ctr_job_end_run(struct ctr_job *job);
void ctr_job_report_total(struct ctr_job *job, uint32_t runs);
