/* Why the kernel will not run our programs, and the smallest fix. */
#pragma once

#include "cli/session.h"

bool check_btf_and_descriptors(struct ctr_error *error);
/* Sets the session's error from the errno value of a failed load. False. */
bool explain_refusal(struct ctr_session *session, int code);
