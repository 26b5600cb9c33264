/* What trapstat and busstat read as they run, through to their reports. */
#include "base/clock.h"
#include "busstat/bus.h"
#include "input.h"
#include "trapstat/traps.h"

#include <unistd.h>

static const char *const patterns[] = {"*/proc/uptime", "*/cpuset.cpus.effective",
                                       "*/proc/softirqs", "*/proc/interrupts", "*/numastat"};

static bool measure_traps(struct ctr_session *session)
{
    return ctr_measure_traps(
        session, &(struct ctr_trap_request){CTR_LAYOUT_TRAPS, "set", .is_since_boot = true});
}

static bool measure_nodes(struct ctr_session *session)
{
    return ctr_measure_bus(session, &(ctr_bus_orders){&(struct ctr_bus_order){"node0"}, 1});
}

static void run(const struct ctr_tool *tool)
{
    struct ctr_session session = {.tool = tool,
                                  .options = {.sysroot = "machine",
                                              .destination = {&ctr_text_format, "/dev/null"},
                                              .interval = CTR_MILLISECOND,
                                              .count = 1}};

    if (ctr_session_open_machine(&session))
        tool->measure(&session);
    if (session.report)
        ctr_report_close(session.report, 0, &session.error);
    if (session.signals.fd) {
        ctr_signals_restore(&session.signals);
        close(session.signals.fd);
    }
    ctr_session_free(&session);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    fuzz_serve(patterns, CTR_LENGTH(patterns), bytes, size);
    run(&(struct ctr_tool){.name = "trapstat", .measure = measure_traps});
    run(&(struct ctr_tool){.name = "busstat", .measure = measure_nodes});
    fuzz_stop_serving();
    return 0;
}
