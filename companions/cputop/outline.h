/* The live view's list: entries that open to show their call chains, and a cursor among them. */
#pragma once

#include "profile/call_graph.h"

struct outline_line {
    size_t start; /* in the text; a NUL ends it */
    const struct entry *entry;
    bool is_chain;
};

struct outline {
    /* Rebuild after changing any of these. */
    struct profile profile; /* a snapshot, so that the list holds still between updates */
    unsigned keys;
    struct graph_options graph;
    char filter[64];
    bool expands_all;
    CTR_LIST(struct entry_key) toggled; /* those that differ from expands_all */

    uint64_t top; /* how many entries to list, or 0 for all */
    struct ctr_pool pool;
    struct ranking ranking;
    struct ctr_buffer text;
    CTR_LIST(struct outline_line) lines;
    size_t line_start; /* of the one being added */
    size_t entries_listed;
    size_t cursor;
};

void outline_rebuild(struct outline *outline);
/* NULL past the last. It lasts until the next call. */
const char *outline_line(struct outline *outline, size_t number);
void outline_move(struct outline *outline, long lines);
/* Opens or closes the entry at the cursor. */
void outline_toggle(struct outline *outline);
void outline_free(struct outline *outline);
