/* The formats that draw the "stack" records of any tool. */
#pragma once

#include "report/format.h"

extern const struct ctr_format folded_format, flame_format;

static inline const char *event_of(const struct ctr_run *run)
{
    return run->sets.count ? run->sets.items[0]->label : "[unknown]";
}
