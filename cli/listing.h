/* What the tools print besides reports: lists, dry runs and the doctor's findings. */
#pragma once

#include "cli/session.h"
#include "report/table.h"

/* Records as JSON Lines with --format json, and otherwise as a table. */
struct ctr_listing {
    struct ctr_session *session;
    struct ctr_output output;
    struct ctr_table table;
    bool is_json, has_lines;
    ctr_names told; /* events whose absence has been explained */
};

bool ctr_listing_open(struct ctr_listing *listing, struct ctr_session *session);
/* Takes over the reference. In text, the keys between blanks choose the columns. */
void ctr_listing_add(struct ctr_listing *listing, json_t *record, const char *keys);
bool ctr_listing_close(struct ctr_listing *listing);
/* Whether --list's pattern, a glob or part of a word, takes in the name or its description. */
bool ctr_listing_wants(const struct ctr_listing *listing, const char *name,
                       const char *description);

/* What a set would open on a CPU, or with -1 on a task. */
void ctr_list_opens(struct ctr_listing *listing, const struct ctr_set *set, int index, int cpu,
                    const struct ctr_subject *subject);
/* The same for all of the run's sets, on each of the CPUs or with NULL on a task. */
bool ctr_list_dry_run(struct ctr_session *session, const ctr_cpus *cpus);
bool ctr_list_events(struct ctr_session *session);
bool ctr_doctor(struct ctr_session *session);
/* What Solaris's -h prints after the usage. */
bool ctr_add_event_help(struct ctr_session *session, struct ctr_buffer *text);
