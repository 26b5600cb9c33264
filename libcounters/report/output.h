/* Where a report goes. The first failure to write is kept, and later text is dropped. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <sys/types.h>

/* Receives one line for the user, with no newline. */
typedef CTR_PRINTF(1, 2) void ctr_note_fn(const char *format, ...);

struct ctr_output {
    struct ctr_buffer text; /* not yet written */
    int fd;
    const char *path; /* NULL for a descriptor that is not ours to close */
    bool is_replaced; /* each flush is the file's whole new content */
    bool is_pipe, is_private;
    bool never_waits;
    ctr_note_fn *note; /* or NULL */
    /* Of a regular file, which stays as it was until the first flush that is not held. */
    bool is_untouched, is_held, needs_backup, needs_mark;
    bool is_claimed, has_name;
    off_t size; /* as we found or left it */
    mode_t mode;
    int failure;              /* an errno value */
    const char *interference; /* what another program did to the file, if that is the failure */
};

enum ctr_output_style {
    CTR_OUTPUT_PLAIN,
    CTR_OUTPUT_PRIVATE,   /* only its owner may read it */
    CTR_OUTPUT_RECORDING, /* private, and it overwrites only our own reports */
    CTR_OUTPUT_REPLACED,  /* readers never see half of it, if it is a regular file */
};

/* A NULL path means fd, and "-" stdout. It refuses to overwrite a file that is not ours. */
bool ctr_output_open(struct ctr_output *output, const char *path, int fd,
                     enum ctr_output_style style, ctr_note_fn *note, struct ctr_error *error);
/* While it is held, a file's old content stays: text waits, and closing drops it. */
void ctr_output_hold(struct ctr_output *output, bool holds);
void ctr_output_never_wait(struct ctr_output *output);
bool ctr_output_flush(struct ctr_output *output, struct ctr_error *error);
bool ctr_output_close(struct ctr_output *output, struct ctr_error *error);

/* The terminal's size; false, and both unchanged, if it is no terminal. */
bool ctr_output_size(const struct ctr_output *output, size_t *columns, size_t *lines);
/* A blocked signal that asks this process to end, or 0. */
int ctr_pending_end_signal(void);
/* Whether two paths lead to one regular file, or would. */
bool ctr_is_same_file(const char *a, const char *b);
