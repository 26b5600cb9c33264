/* What the user must know about the numbers, found out while the report is open. */
#pragma once

#include "cli/session.h"

/* A "note" record, and a line on stderr where that is allowed. A repeat is dropped. */
CTR_PRINTF(2, 3) void note(struct ctr_session *session, const char *format, ...);
/* A note of calls that cannot be counted, which makes the report incomplete. */
#define note_gap(...) (note_gaps++, note(__VA_ARGS__))
extern size_t note_gaps;
