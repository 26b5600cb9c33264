#pragma once

#include "cli/session.h"

/* Opens the options' input into the session's run, or says which tool reads it. */
struct ctr_reader *ctr_session_open_recording(struct ctr_session *session);

bool ctr_replay(struct ctr_session *session);
bool ctr_describe_recording(struct ctr_session *session);
