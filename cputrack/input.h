/*
 * The same standard input for every run of a command. A file is wound back. A pipe or a socket is
 * passed on through a pipe as far as the runs read it, and kept for the later ones.
 */
#pragma once

#include "cli/session.h"

#include <pthread.h>

/* When zeroed, it leaves standard input alone. */
struct ctr_input {
    enum {
        CTR_INPUT_UNTOUCHED,
        CTR_INPUT_FILE,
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

bool ctr_input_open(struct ctr_input *input, struct ctr_session *session);
/* Before the command is forked. */
bool ctr_input_rewind(struct ctr_input *input, struct ctr_error *error);
/* After the fork. */
bool ctr_input_feed(struct ctr_input *input, struct ctr_error *error);
/* After the run. False if it did not get all that it asked for. */
bool ctr_input_finish(struct ctr_input *input, struct ctr_error *error);
