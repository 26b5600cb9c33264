/* Finds out what an existing file holds, before an output overwrites it. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <sys/types.h>

enum ctr_content {
    CTR_OUR_REPORT,
    CTR_OTHER_TEXT, /* perhaps a report that has lost its mark, perhaps not */
    CTR_OTHER_DATA,
    CTR_PROGRAM,
};

/* False if another run writes the file. The lock ends with the descriptor. */
bool ctr_claim_lock(int fd);
enum ctr_content ctr_claim_content(const char *path);
/* Marks the file as ours, by an extended attribute that holds its first bytes. */
void ctr_claim_mark(int fd, const struct ctr_buffer *text);
/* Adds the final size to the mark, so that a later run can detect appended text. */
void ctr_claim_mark_size(int fd, off_t size);
/* Copies the file to PATH.~N~ and gives N, or 0 if it needs no copy. Returns an errno value. */
int ctr_claim_back_up(const char *path, int *number);
