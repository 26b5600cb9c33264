/* Opening inherited counters on every thread of a process that keeps starting more. */
#pragma once

#include "cli/track/meter.h"

typedef CTR_LIST(struct ctr_meter) ctr_meters;

/* Leaves every set enabled. On failure they must still be closed. */
bool ctr_attach(struct ctr_job *job, ctr_meters *meters);
/*
 * A clone that was under way when its thread was attached to gives a thread that inherits nothing,
 * and is not listed yet. This waits a while, until each of these has slept or has run past that.
 */
void ctr_await_clones(struct ctr_job *job, ctr_pids tids);
/* A descriptor that is readable once the process has ended, or -1 and the session's error. */
int ctr_watch_process(struct ctr_session *session, pid_t pid);
/* Puts the true cause, for a job that counts so many threads, in the session's error. False. */
bool ctr_explain_thread_failure(struct ctr_job *job, size_t threads);
