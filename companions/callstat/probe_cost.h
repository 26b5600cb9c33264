/* What a probe costs on this machine, so that a time can be told from its probes'. */
#pragma once

#include "callstat/kernel.h"

/* Times probes in our own code, and tells the kernel side. */
void probe_cost_measure(struct kernel *kernel);
