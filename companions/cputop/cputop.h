/* What cputop's options ask for, and the actions that carry it out. */
#pragma once

#include "cli/session.h"
#include "profile/call_graph.h"
#include "profile/formats.h"

struct request {
    uint64_t frequency, period; /* 0 for the event's default */
    uint64_t stack_size;        /* bytes of each sample's user stack to unwind */
    int64_t duration;           /* nanoseconds, or 0 */
    int64_t half_life;          /* of a sample in the live view; 0 is for ever */

    uint64_t top; /* or 0 */
    const char *filter;
    struct graph_options graph;
    unsigned keys; /* a bit for each sort_key */
    bool shows_graph, wants_report, has_stack_size;
    bool has_quit;         /* the user quit the live view, and wants no report after it */
    const char *annotated; /* a function, or NULL */
    const char *symbols;   /* a file whose symbols to list, or NULL */
};

extern struct request request;
extern const struct ctr_format text_format;

bool measure_profile(struct ctr_session *session);
bool list_symbols(struct ctr_session *session, const char *path);
/* Whether the text report could not show what was asked for. It has said why. */
bool text_report_has_failed(void);
