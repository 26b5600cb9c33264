/*
 * The same input for every run of a command, on standard input and on the other descriptors that it
 * inherits to read. A file is wound back. A pipe or a socket is passed on through a pipe as far as
 * the runs read it, and kept for the later ones.
 */
#pragma once

#include "cli/session.h"

#include <pthread.h>

struct ctr_input {
    int fd; /* as the command knows it */
    enum {
        CTR_INPUT_FILE,
        CTR_INPUT_ALIAS, /* of an earlier input's pipe, whose descriptor is its source */
        CTR_INPUT_PIPE,
        CTR_INPUT_SOCKET
    } kind;
    off_t start; /* of a file */

    int source, copy;
    off_t copied;
    size_t peeked; /* of the copy, the bytes that are still in the source */
    bool is_wanted, has_ended, is_feeding;
    int feed, stop; /* this run's pipe, and an eventfd that ends the feeder */
    pthread_t feeder;
    int failure; /* an errno value */
};

/* When zeroed, it leaves every descriptor alone. */
typedef CTR_LIST(struct ctr_input) ctr_inputs;

bool ctr_inputs_open(ctr_inputs *inputs, struct ctr_session *session);
/* Before the command is forked. */
bool ctr_inputs_rewind(ctr_inputs *inputs, struct ctr_error *error);
/* After the fork. */
bool ctr_inputs_feed(ctr_inputs *inputs, struct ctr_error *error);
/* After the run. False if it did not get all that it asked for. */
bool ctr_inputs_finish(ctr_inputs *inputs, struct ctr_error *error);
