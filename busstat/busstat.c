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
    "usage: busstat [options] [interval [count]]\n"
    "\n"
    "  -l                 list the devices\n"
    "  -e DEVICE          list a device's events\n"
    "  -w DEVICE,SPEC     count these events; a counter named again takes turns\n"
    "  -r DEVICE          count its default events; dram means every dramN\n"
    "  -a                 sums since the start\n"
    "  -n                 no header\n"
    "  --by WHAT          add up by device, socket or system\n";

static ctr_bus_orders orders;
static const char *listed_device;
static bool lists;

static bool add_order(struct ctr_session *session, const char *value, bool takes_events)
{
    char *spec = ctr_pool_copy(&session->pool, value);
    const char *device = ctr_trim(strsep(&spec, ","));

    if (spec && !takes_events)
        return ctr_misuse(&session->error, "-r takes a device and no events; use -w %.200s", value);
    if (orders.count == ORDER_LIMIT)
        return ctr_misuse(&session->error, "at most %d -w and -r options can be given",
                          ORDER_LIMIT);
    CTR_APPEND(&session->pool, orders) = (struct ctr_bus_order){device, spec};
    return true;
}

static bool take_option(struct ctr_session *session, int option, const char *value)
{
    switch (option) {
    case 'w':
    case 'r':
        return add_order(session, value, option == 'w');
    case 'a':
        return session->options.display.accumulates = true;
    case 'n':
        return session->options.display.no_header = true;
    default:
        listed_device = option == 'e' ? value : NULL;
        return lists = true;
    }
}

static bool measure(struct ctr_session *session)
{
    if (lists && (orders.count || session->options.has_pace_operands))
        return ctr_misuse(&session->error,
                          "-l and -e only list; leave out -w, -r and the interval");
    return lists ? ctr_list_bus(session, listed_device) : ctr_measure_bus(session, &orders);
}

int main(int argc, char **argv)
{
    const struct ctr_tool tool = {
        .name = "busstat",
        .help = help,
        .short_options = "le:w:r:anh",
        .synonyms = (const struct ctr_synonym[]){{'h', CTR_OPT_HELP}, {0}},
        .live_options = (const int[]){'w', 'r', 'l', 'e', 0},
        .list_options = (const int[]){'w', 'r', 0},
        .rival_options = (const int[]){'l', 'e', 0},
        .features = CTR_TAKES_GROUPS | CTR_TAKES_PACE,
        .default_interval = CTR_SECOND,
        .take_option = take_option,
        .measure = measure,
        .list = ctr_list_bus_events,
    };

    return ctr_main(&tool, argc, argv);
}
