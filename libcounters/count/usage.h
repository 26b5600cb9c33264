/* Faults, switches and CPU time from rusage and /proc, for users whom perf would show too few. */
#pragma once

#include "count/count.h"
#include "event/set.h"
#include "machine/process.h"

#include <sys/resource.h>
#include <sys/types.h>

enum ctr_usage_figure {
    CTR_MINOR_FAULTS,
    CTR_MAJOR_FAULTS,
    CTR_SWITCHES,
    CTR_CPU_TIME,
    CTR_USAGE_FIGURES
};

struct ctr_usage {
    uint64_t figures[CTR_USAGE_FIGURES];
    const char *shortfalls[CTR_USAGE_FIGURES]; /* why a figure may be too low, or NULL */
    uint64_t departed;                         /* faults of threads and children that have ended */
};

bool ctr_sets_need_usage(const ctr_sets *sets);

struct ctr_usage ctr_usage_from_rusage(const struct rusage *usage);
/* The calling thread's. */
struct ctr_usage ctr_usage_of_self(void);
/* One thread's own, even a zombie's. False if it is gone. */
bool ctr_usage_of_thread(struct ctr_machine *machine, pid_t pid, pid_t tid,
                         struct ctr_usage *usage);
/* All its threads, ended ones too, but no switches. Zeros if it is gone. */
struct ctr_usage ctr_usage_of_process(struct ctr_machine *machine, pid_t pid);
/* A zombie's own and its waited-for children's, without collecting it. */
struct rusage ctr_usage_of_zombie(pid_t pid);
/* A process with its descendants, living or waited for. It never counts one twice. */
bool ctr_usage_of_tree(struct ctr_machine *machine, pid_t pid, struct ctr_usage *usage);

void ctr_usage_add(struct ctr_usage *sum, const struct ctr_usage *usage);
/* The growth since `taken`, which is then set to now. No figure ever decreases. */
struct ctr_usage ctr_usage_take(struct ctr_usage *taken, const struct ctr_usage *now);
/* For an event whose source is rusage. */
struct ctr_count ctr_usage_count(const struct ctr_usage *usage, const struct ctr_event *event);
/* Adds what was used between two readings to the sums of all such events in the set. */
void ctr_usage_add_counts(const struct ctr_set *set, struct ctr_usage before,
                          const struct ctr_usage *after, struct ctr_count *sums);

/* Nanoseconds for which the process's threads have run, or -1. */
int64_t ctr_cpu_time_of(pid_t pid);
