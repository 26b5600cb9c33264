/*
 * Writes a run in one format, and to its recording. Records go to both as they are. Rows of counts,
 * if the run has any, are recorded as they are and shown through the view.
 */
#pragma once

#include "report/format.h"

struct ctr_destination {
    const struct ctr_format *format;
    const char *path; /* or NULL, for fd */
    int fd;
    const char *recording;      /* or NULL */
    const void *format_options; /* the format finds them in its sink */
    ctr_note_fn *note;          /* gets what the user should know of the run; or NULL */
    int note_fd; /* where notes end up: they are dropped if a format for programs goes there too */
};

/* Lists of formats end with NULL. */
extern const struct ctr_format *const ctr_row_formats[];
const struct ctr_format *ctr_format_among(const struct ctr_format *const *formats, const char *name,
                                          struct ctr_error *error);

/* The run must outlast the report. */
struct ctr_report *ctr_report_open(const struct ctr_run *run,
                                   const struct ctr_destination *destination,
                                   struct ctr_error *error);
/* The run has begun. Until then, files keep what an earlier run left in them. */
void ctr_report_start(struct ctr_report *report);
bool ctr_report_is_held(const struct ctr_report *report);
/* Pass all the ticks of one time in one call, with no other rows. */
void ctr_report_rows(struct ctr_report *report, ctr_rows rows);
/* Takes over the reference. */
void ctr_report_record(struct ctr_report *report, json_t *record);
/* The unwritten output, for a tool that formats its own lines. They are not recorded. */
struct ctr_buffer *ctr_report_text(struct ctr_report *report);
/* False once any write has failed. */
bool ctr_report_flush(struct ctr_report *report, struct ctr_error *error);
/* The terminal has changed its size. */
void ctr_report_redraw(struct ctr_report *report);
/* Leaves the terminal as it was, until the report next draws. */
void ctr_report_step_aside(struct ctr_report *report);
/* Whether notes are dropped. */
bool ctr_report_is_quiet(const struct ctr_report *report);
bool ctr_report_has_failed(const struct ctr_report *report);
/* From now until the close, writes do not block: text stays buffered if a pipe is full. */
void ctr_report_never_wait(struct ctr_report *report);
bool ctr_report_has_unwritten(const struct ctr_report *report);
/* Adds the totals and the end, and frees the report. A negative status means that it is unknown. */
bool ctr_report_close(struct ctr_report *report, int status, struct ctr_error *error);
