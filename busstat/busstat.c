/* busstat: how much traffic crosses the memory controllers and other uncore devices? */
#include "base/clock.h"
#include "base/parse.h"
#include "busstat/bus.h"

enum {
    ORDER_LIMIT = 4096
};

static const char help[] =
    "busstat: memory controllers and other devices outside the cores\n"
    "\n"
    "  busstat                             bandwidth and power, socket by socket\n"
    "  busstat --by device 1 5             the same for each memory channel\n"
    "  busstat -l                          the devices here\n"
    "  busstat -w dram0,pic0=mem_reads,pic1=mem_writes 1 2\n"
    "\n"
    "usage: busstat [options] [interval [count]]\n";

static ctr_bus_orders orders;
static const char *listed_device;
static bool lists;

static bool take_order(struct ctr_session *session, const char *value)
{
    char *spec = ctr_pool_copy(&session->pool, value);
    const char *device = ctr_trim(strsep(&spec, ","));

    if (orders.count == ORDER_LIMIT)
        return ctr_misuse(&session->error, "at most %d -w and -r options can be given",
                          ORDER_LIMIT);
    CTR_APPEND(&session->pool, orders) = (struct ctr_bus_order){device, spec};
    return true;
}

static bool take_device(struct ctr_session *session, const char *value)
{
    if (strchr(value, ','))
        return ctr_misuse(&session->error, "-r takes a device and no events; use -w %.200s", value);
    return take_order(session, value);
}

static const struct ctr_option option_table[] = {
    {'l', NULL, NULL, "list the devices", CTR_STORE(lists),
     .traits = CTR_LIVE_ONLY | CTR_EXCLUSIVE},
    {'e', NULL, "DEVICE", "list a device's events", CTR_STORE(listed_device), .sets = &lists,
     .traits = CTR_LIVE_ONLY | CTR_EXCLUSIVE, .listed = "device event"},
    {'w', NULL, "DEVICE,SPEC", "count these events; a counter named again takes turns",
     .take = take_order, .traits = CTR_LIVE_ONLY | CTR_REPEATABLE, .listed = "device event"},
    {'r', NULL, "DEVICE", "count its default events; dram means every dramN", .take = take_device,
     .traits = CTR_LIVE_ONLY | CTR_REPEATABLE, .listed = "device event"},
    {'a', NULL, NULL, "sums since the start", CTR_STORE_OPTION(display.accumulates)},
    CTR_SHARED('n', no_header),
    CTR_SHARED('h', help),
    CTR_SHARED(0, by, .choices = "device, socket, system"),
    CTR_SHARED(0, mean),
    CTR_MONITOR_OPTIONS,
    {0},
};

static bool measure(struct ctr_session *session)
{
    if (lists && (orders.count || session->options.has_pace_operands))
        return ctr_misuse(&session->error,
                          "-l and -e only list; leave out -w, -r and the interval");
    return lists ? ctr_list_bus(session, listed_device) : ctr_measure_bus(session, &orders);
}

/* Completion offers the devices, and after "DEVICE," its events. */
static bool list(struct ctr_session *session)
{
    char *typed = ctr_pool_copy(&session->pool, session->argv[session->argc - 1]);

    if (session->options.action != CTR_COMPLETE)
        return ctr_list_bus_events(session);
    return ctr_list_bus(session, strchr(typed, ',') ? strsep(&typed, ",") : NULL);
}

int main(int argc, char **argv)
{
    const struct ctr_tool tool = {
        .name = "busstat",
        .help = help,
        .options = option_table,
        .takes_interval = true,
        .default_interval = CTR_SECOND,
        .measure = measure,
        .list = list,
    };

    return ctr_main(&tool, argc, argv);
}
