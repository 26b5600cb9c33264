/* Keeps the list of tasks in step with what the tracer sees. */
#pragma once

#include "cputrack/harms.h"
#include "cputrack/tasks.h"

struct ctr_follower {
    struct ctr_job *job;
    struct ctr_tasks tasks;
    pid_t last_parent; /* the process that most likely owns a thread not yet announced */
    pid_t last_creator, last_born; /* their stops come together, under one signal */
    ctr_programs programs;
    ctr_pids held; /* at their first stops, until their creators announce them */
    int64_t sweep_at, serve_each_at, attend_at;
    bool awaits_exec, has_ended, is_finished, has_stopped;
};

/* Starts tracing the job's command, which has not been released yet. */
bool ctr_follower_seize_command(struct ctr_follower *follower);
/* Serves events for at most so long, or until nothing is traced. */
void ctr_follower_serve_for(struct ctr_follower *follower, int64_t duration);
/* Starts the tasks that have been held since before this time. */
void ctr_follower_release_held(struct ctr_follower *follower, int64_t before);
/* A sampler's attend. */
bool ctr_follower_attend(void *self, pid_t child, bool *has_ended);
