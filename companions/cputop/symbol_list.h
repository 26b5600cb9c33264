/* --symbols: those that a program defines, or those that a recording sampled. */
#pragma once

#include "cli/session.h"

bool list_symbols(struct ctr_session *session, const char *path);
