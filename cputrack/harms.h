/* What being traced does to a program: each harm is undone, refused beforehand, or told. */
#pragma once

#include "cli/track/job.h"

/* The program files that have been looked at. Ready when zeroed. */
typedef CTR_LIST(struct ctr_program) ctr_programs;

/* False, with the session's error, if tracing would break the job's command. */
bool ctr_harms_check(struct ctr_job *job, ctr_programs *known);
/* At a process's exec, or once it is attached to. */
void ctr_harms_check_program(struct ctr_job *job, ctr_programs *known, pid_t pid, bool is_new);
/* At a stop for a signal. Untraced, one that is ignored would not have woken the thread. */
void ctr_harms_check_signal(struct ctr_job *job, pid_t tid, int signal);
