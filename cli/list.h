#pragma once

#include "cli/inform.h"

/* What Solaris's -h prints after the usage. */
bool ctr_add_event_help(struct ctr_session *session, struct ctr_buffer *text);
