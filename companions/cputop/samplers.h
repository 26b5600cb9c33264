/*
 * The kernel's sampling events: one for each CPU, on the system, a command or each thread.
 *
 * A task's event can be opened for a CPU that is offline, and outlasts hotplug. A CPU's own event
 * can do neither, so it is opened again when its CPU is found to be back.
 *
 * Where CPUs take the samples of a command or process, its tasks have events too, which only tell
 * of new tasks and mappings.
 */
#pragma once

#include "cputop/event.h"
#include "cputop/ring.h"
#include "profile/tasks.h"

struct event_reading {
    uint64_t count, time_enabled, time_running;
    uint64_t lost; /* even those that no record told of; 0 before Linux 6.0 */
};

struct samplers {
    struct ctr_session *session;
    const struct sampled_event *sampled;
    struct sample_layout layout;
    ctr_cpus chosen;  /* or none, for all; the others only tell of new tasks and mappings */
    ctr_cpus present; /* each has a ring, in this order */
    struct rings rings;
    /* By ring: an offline core of a hybrid CPU, whose event no task may have. */
    bool *is_unavailable;
    /* A row for the CPUs if they sample, then one for each task; by ring, and -1 for none. */
    CTR_LIST(int) fds;
    ctr_cpus missed;         /* chosen CPUs that were online with no event for a time */
    uint64_t earlier_losses; /* of events that have been replaced */
    int hotplug_fd;          /* readable when a CPU may have come or gone, or -1 */
    bool cannot_read_losses;
    bool awaits_exec;
};

/* command is a pid that has yet to exec, or 0 for what the options say. */
bool samplers_open(struct samplers *samplers, pid_t command);
/* Whether the kernel has told of a CPU since the last call. In a container it may never. */
bool samplers_heard_of_hotplug(struct samplers *samplers);
/* Gives CPUs that have come online their events. True if records may have been missed. */
bool samplers_follow_hotplug(struct samplers *samplers, struct tasks *tasks);
void samplers_stop(struct samplers *samplers);
/* The count and the losses of all the events; not their times. */
struct event_reading samplers_total(const struct samplers *samplers);
/* Of the time, from 0 to 1. */
double samplers_share_without_counter(const struct samplers *samplers);
void samplers_close(struct samplers *samplers);
