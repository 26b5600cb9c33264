#include "machine/drivers.h"

#include "base/parse.h"

static const struct {
    const char *prefix;
    unsigned quirks;
} drivers[] = {
    {"arm_dmc620_", CTR_PICKS_ITS_CPU}, /* drivers/perf/arm_dmc620_pmu.c */
    {"ali_drw_", CTR_OPEN_RESETS},      /* drivers/perf/alibaba_uncore_drw_pmu.c */
};

unsigned ctr_driver_quirks(const char *name)
{
    for (size_t i = 0; i < CTR_LENGTH(drivers); i++)
        if (ctr_after(name, drivers[i].prefix))
            return drivers[i].quirks;
    return 0;
}
