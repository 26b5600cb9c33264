/*
 * Counters that stay in one place: a CPU, a cgroup on a CPU, or a device.
 *
 * Under rotation one set is enabled at a time, and is disabled before it is read, so a row never
 * mixes two turns. A row's span is its own counters' enabled time.
 */
#pragma once

#include "cli/session.h"
#include "count/counters.h"

struct ctr_turn {
    int index;                 /* the run's set that its rows belong to */
    const struct ctr_set *set; /* the same columns, with this device's encodings */
    struct ctr_plan *plan;
    struct ctr_counters *counters; /* NULL while its CPU is offline */
};

struct ctr_cpu_counters {
    struct ctr_subject subject;
    struct ctr_target target;
    CTR_LIST(struct ctr_turn) turns;
    size_t active;
    bool is_left_out; /* for now: it gives no rows */
    int64_t read_at;  /* 0 until it starts */
    void *owner;      /* for whoever completes its rows */
};

bool ctr_cpu_counters_open(struct ctr_session *session, struct ctr_cpu_counters *self);
/* Reads its counters, unless sets rotate. A second call replaces the reading. */
void ctr_cpu_counters_read(const struct ctr_session *session, struct ctr_cpu_counters *self);
/* Fills the row from one turn's counters, which ends that turn. */
void ctr_cpu_counters_fill(struct ctr_session *session, struct ctr_cpu_counters *self, size_t index,
                           int64_t now, struct ctr_row *row);
/* Starts an interval, at first and after reading. Counters that were lost are opened again. */
void ctr_cpu_counters_resume(struct ctr_session *session, struct ctr_cpu_counters *self,
                             bool moves_on, int64_t now);
void ctr_cpu_counters_close(struct ctr_cpu_counters *self);
