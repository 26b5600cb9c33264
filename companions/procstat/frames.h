/* A frame as it is reported. Threads share most of their frames, so each is worked out once. */
#pragma once

#include "base/hash.h"
#include "report/json_text.h"
#include "threads.h"

struct frame_view {
    struct frame_key {
        uint64_t pc, lookup, is_guess;
    } key;
    const char *text; /* whole lines */
    /* Members of JSON arrays, outermost first. Inlined functions make several of one frame. */
    const char *names, *details;
};

struct frame_views {
    struct threads *threads;
    bool with_lines, is_json;
    struct ctr_hash known; /* of frame_view */
    ctr_names troubled;    /* the objects whose lack of names has been explained */
};

/* Valid until the next call. */
const struct frame_view *frame_view(struct frame_views *views, const struct sym_frame *frame);
