/* Which sleeping threads can be paused with no change to the result or the length of their calls.
 */
#pragma once

#include "calls.h"

bool call_bears_pause(struct target *target, const struct call *call);
