/* The call chains of one entry, as lines of text. The report and the live view both show these. */
#pragma once

#include "base/error.h"
#include "profile/ranking.h"

enum graph_style {
    GRAPH_FLAT,    /* each chain in full, with its share of the whole */
    GRAPH_WHOLE,   /* a tree, with shares of the whole */
    GRAPH_FRACTAL, /* a tree, with shares of the parent */
    GRAPH_STYLES
};

extern const char *const graph_style_names[GRAPH_STYLES];

struct graph_options {
    enum graph_style style;
    double min_percent;
    bool is_caller_first;
};

struct line_sink {
    struct ctr_buffer *text;
    void (*end_line)(void *context); /* each has been added to the text, with no newline */
    void *context;
};

/* STYLE[,MIN_PERCENT][,caller|callee]. What is left out stays as it is. */
bool call_graph_parse(struct ctr_pool *pool, const char *text, struct graph_options *options,
                      struct ctr_error *error);
/* The lines are safe for a terminal. */
void call_graph_add(const struct ranking *ranking, const struct entry *entry,
                    const struct graph_options *options, struct line_sink lines);
