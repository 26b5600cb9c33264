/* --annotate: a function's samples by source line, with the text where the file is at hand. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "profile/profile.h"

/* Whether a name is the function's, or that of a compiler's copy, such as parse.constprop.0. */
bool annotation_covers(const char *function, const char *name);
/* False, with the error, if the function has no samples. */
bool annotation_add(const struct profile *profile, const char *function, struct ctr_buffer *text,
                    struct ctr_error *error);
