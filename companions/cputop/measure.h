/* One run of sampling, from opening the events to handing the profile to the report. */
#pragma once

#include "cli/session.h"

bool measure_profile(struct ctr_session *session);
