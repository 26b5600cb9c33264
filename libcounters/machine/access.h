/* What this process may count, found by trying, and the true cause of a refusal. */
#pragma once

#include "machine/machine.h"

#include <linux/perf_event.h>
#include <sys/types.h>

/* The start of an attr for an event that counts nothing and needs no privilege. */
#define CTR_DUMMY_EVENT \
    .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .exclude_kernel = 1

/* perf_event_open(2), close-on-exec. */
int ctr_perf_open(struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd,
                  unsigned long flags);
/* Opens and closes it: 0, or the errno value. */
int ctr_perf_try(struct perf_event_attr *attr, pid_t pid, int cpu);

/* 0, or the errno value with which the kernel refuses. A captured machine allows everything. */
int ctr_access_error(struct ctr_machine *machine, enum ctr_scope scope);

/* status is the text of /proc/PID/status. */
bool ctr_has_capability(const char *status, int capability);

/* Each sets the error to a cause and its smallest fix, and is false. */
bool ctr_explain_refusal(struct ctr_machine *machine, enum ctr_scope scope, int code,
                         struct ctr_error *error);
bool ctr_explain_no_pmu(struct ctr_machine *machine, struct ctr_error *error);
bool ctr_explain_descriptors(size_t needed, struct ctr_error *error);
