/* What the four reports share: where they go, their headings, and the frame of their JSON. */
#pragma once

#include "report/json_text.h"
#include "report/report.h"
#include "target.h"

struct report {
    const struct options *options;
    struct ctr_buffer *out;  /* where the commands write: the envelope's text, or `drawn` */
    struct ctr_buffer drawn; /* JSON lines that are yet to be passed to a drawing format */
    size_t headings;
    struct ctr_run run;
    struct ctr_format format;
    struct ctr_report *envelope;
};

bool report_open(struct report *report, const struct options *options, int argc, char **argv,
                 struct ctr_error *error);
/* False once a write has failed. Closing says why. */
bool report_flush(struct report *report);
bool report_close(struct report *report, int status, struct ctr_error *error);

/* Starts a target's report. As on Solaris, the arguments are cut short unless is_whole. */
void report_heading(struct report *report, struct target *target, bool is_whole);
/* Puts the target's error in the JSON, where a reader does not see standard error. */
void report_failure(struct report *report, const struct target *target);
/* Writes a JSON line of this type, with the target's pid and the members, which it takes. */
void report_record(struct report *report, const struct target *target, const char *type,
                   json_t *members);

/* Addresses are strings, as many readers of JSON keep only 53 bits of a number. */
json_t *address_json(uint64_t address);
/* A number; or its digits, from 2^63, which jansson cannot hold. */
json_t *unsigned_json(uint64_t number);
