/* The text report: a table with call graphs, or one function's lines. */
#pragma once

#include "profile/formats.h"

extern const struct ctr_format text_format;

/* Whether the text report could not show what was asked for. It has said why. */
bool text_report_has_failed(void);
