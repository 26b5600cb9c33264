/* What some PMUs' drivers do that sysfs does not tell. */
#pragma once

enum ctr_quirk {
    /* It is an uncore PMU even with no cpumask, and moves each counter to a CPU that it chooses. */
    CTR_PICKS_ITS_CPU = 1,
    /* Each open resets all its counters, whoever owns them, and it refuses groups. */
    CTR_OPEN_RESETS = 2,
};

/* The quirks of the PMU with this name. */
unsigned ctr_driver_quirks(const char *name);
