/*
 * Holds each new thread and child at birth, and sees each exec and end. System calls are never
 * traced. Signals are passed on as they came, and a stopped task stays stopped.
 */
#pragma once

#include "base/error.h"

#include <sys/types.h>

enum ctr_trace_kind {
    CTR_TRACE_PAUSED,  /* its first stop, if it is new; or one that only tracing caused */
    CTR_TRACE_STOPPED, /* by job control, as it would have been alone */
    CTR_TRACE_CLONED,  /* other is the new thread or child */
    CTR_TRACE_EXECED,  /* other is the id that it had before */
    CTR_TRACE_ENDED,   /* it is a zombie, still in /proc */
};

struct ctr_trace_event {
    enum ctr_trace_kind kind;
    pid_t tid, other;
    int signal; /* to pass on; or the one that stopped it */
    int status; /* of an end, as a shell gives it */
};

/* Sets errno. */
bool ctr_trace_seize(pid_t tid);
/* Makes it pause. */
void ctr_trace_interrupt(pid_t tid);
/* Whether we trace it, or with 0 any task, and have not collected it. A task can exit before its
 * parent's clone event is reported. */
bool ctr_trace_is_ours(pid_t tid);
/* The next event of one task, or with 0 of any. False if there is none just now. */
bool ctr_trace_next(pid_t tid, struct ctr_trace_event *event);
/* Keeps a stop from being reported again, while the task stays in it. */
void ctr_trace_hold(pid_t tid);
/* Lets the task go on, traced or not; or collects its zombie. */
void ctr_trace_resume(const struct ctr_trace_event *event, bool detaches);
/* At a stop for a signal: whether a system call has just failed with EINTR. */
bool ctr_trace_was_interrupted(pid_t tid);
/* Has that call made again, if it has no timeout, which would start afresh. Only on x86-64. */
bool ctr_trace_restart_call(pid_t tid);
bool ctr_explain_trace_refusal(pid_t pid, int code, struct ctr_error *error);
