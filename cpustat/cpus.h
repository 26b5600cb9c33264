/* cpustat: the run's sets on each CPU. */
#pragma once

#include "cli/session.h"

struct ctr_cpu_request {
    ctr_names cgroups;
    bool with_sensors;
    bool soaks; /* keeps the CPUs out of the idle loop while only kernel mode is counted */
};

bool ctr_measure_cpus(struct ctr_session *session, const struct ctr_cpu_request *request);
