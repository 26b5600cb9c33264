/* Sets that can count here: those asked for, or else the most useful that the machine allows. */
#pragma once

#include "count/probe.h"
#include "event/build.h"

/* A spec, or the name of a preset. */
struct ctr_choice {
    const char *text;
    bool is_preset;
};

typedef CTR_LIST(struct ctr_choice) ctr_choices;

struct ctr_sets_request {
    ctr_choices choices;
    ctr_names metrics; /* NAME=FORMULA */
    bool with_tsc;
    struct ctr_probe_options probing;
};

bool ctr_sets_build(const struct ctr_builder *builder, struct ctr_sets_request request,
                    ctr_sets *sets);
/* ctr_set_probe, but a captured machine has no counter to open. */
bool ctr_build_probe(const struct ctr_builder *builder, struct ctr_set *set,
                     struct ctr_probe_options probing);
/* Notes where counts cover less than both modes, or come from another source. */
void ctr_note_modes(const struct ctr_builder *builder, const struct ctr_set *set);
