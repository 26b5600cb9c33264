#include "view/layout.h"

#include <strings.h>

#define CGROUP CTR_LABEL(CTR_CGROUP)
#define DEVICE (CTR_LABEL(CTR_DEVICE) | CTR_ID(CTR_SOCKET) | CTR_ID(CTR_NODE))

static const struct ctr_grouping whole_system = {"system", CGROUP};

static const struct ctr_grouping cpu_groupings[] = {
    {"cpu", CTR_ALL_COLUMNS},
    {"core", CGROUP | CTR_ID(CTR_CORE)},
    {"socket", CGROUP | CTR_ID(CTR_SOCKET)},
    {"node", CGROUP | CTR_ID(CTR_NODE)},
    {"kind", CGROUP | CTR_LABEL(CTR_KIND)},
    {"system", CGROUP},
    {0},
};

static const struct ctr_grouping device_groupings[] = {
    {"device", DEVICE | CTR_ID(CTR_BIN), .merges_sockets = true},
    {"socket", CTR_ID(CTR_SOCKET)},
    {"system"},
    {0},
};

static const struct ctr_grouping bandwidth_groupings[] = {
    {"device", DEVICE | CTR_ID(CTR_BIN)},
    {"socket", CTR_ID(CTR_SOCKET)},
    {"system"},
    {0},
};

static const struct ctr_column task_columns[] = {
    {CTR_ID(CTR_PID), "pid", 6, CTR_SHOWN_WITH_PID},
    {CTR_ID(CTR_TID), "lwp", 3},
    {0},
};

static const struct ctr_column device_columns[] = {
    {CTR_ID(CTR_SOCKET), "socket", 3, CTR_SHOWN_ALWAYS},
    {CTR_LABEL(CTR_DEVICE), "dev", -3},
    {0},
};

/* clang-format off */
#define OF_CPUS                                                                     \
    .subjects = "CPUs", .keys = CGROUP | CTR_ID(CTR_CPU), .groupings = cpu_groupings, \
    .totals = &whole_system, .type_width = 5
#define OF_TASKS(other_keys)                                                        \
    .subjects = "tasks", .keys = CTR_ID(CTR_PID) | CTR_ID(CTR_TID) | (other_keys),  \
    .columns = task_columns, .come_and_go = true, .has_life_events = true, .type_width = 10
#define OF_DEVICES(list)                                                            \
    .subjects = "devices", .columns = device_columns, .groupings = (list), .totals = (list), \
    .keys = DEVICE | CTR_ID(CTR_CPU), .totals_follow_grouping = true, .has_rates = true
#define TABLE(style) .has_one_set = true, .has_rates = true, .text = (style)
#define TRAPS TABLE(CTR_TEXT_TRAPS), .is_sparse = true, .event_noun = "trap"
/* clang-format on */

const struct ctr_layout ctr_layouts[] = {
    [CTR_LAYOUT_CPUS] = {"cpus", OF_CPUS},
    [CTR_LAYOUT_TASKS] = {"tasks", OF_TASKS(0)},
    [CTR_LAYOUT_REPEATS] = {"repeats", OF_TASKS(CTR_LABEL(CTR_COMMAND) | CTR_ID(CTR_RUN)),
                            .has_no_ticks = true, .hides_rows = true},
    [CTR_LAYOUT_REGIONS] = {"regions", .read_by = "cputrack", OF_TASKS(CTR_LABEL(CTR_REGION_PATH)),
                            .has_no_ticks = true, .shows_span = true},
    [CTR_LAYOUT_DEVICES] = {"devices", OF_DEVICES(device_groupings), .text = CTR_TEXT_DEVICES},
    [CTR_LAYOUT_BANDWIDTH] = {"bandwidth", OF_DEVICES(bandwidth_groupings), .default_grouping = 1,
                              .metrics_add_up = true},
    [CTR_LAYOUT_TRAPS] = {"traps", OF_CPUS, TRAPS},
    [CTR_LAYOUT_TLB] = {"tlb", OF_CPUS, TABLE(CTR_TEXT_TLB)},
    [CTR_LAYOUT_TLB_SIZES] = {"tlb-sizes", OF_CPUS, TABLE(CTR_TEXT_TLB_SIZES)},
    {"traps", OF_TASKS(0), TRAPS},
    {"tlb", OF_TASKS(0), TABLE(CTR_TEXT_TLB)},
    {"tlb-sizes", OF_TASKS(0), TABLE(CTR_TEXT_TLB_SIZES)},
};

const struct ctr_layout *ctr_layout_find(const char *name, bool gives_totals)
{
    const struct ctr_layout *found = NULL;

    for (size_t i = 0; i < CTR_LENGTH(ctr_layouts); i++)
        if (strcasecmp(ctr_layouts[i].name, name) == 0 &&
            (!found || gives_totals == !ctr_layouts[i].totals))
            found = &ctr_layouts[i];
    return found;
}

const struct ctr_grouping *ctr_grouping_find(const struct ctr_layout *layout, const char *by)
{
    static const struct ctr_grouping ungrouped = {"default", CTR_ALL_COLUMNS};

    if (!by || strcasecmp(by, ungrouped.name) == 0)
        return layout->groupings ? &layout->groupings[layout->default_grouping] : &ungrouped;
    for (const struct ctr_grouping *each = layout->groupings; each && each->name; each++)
        if (strcasecmp(each->name, by) == 0)
            return each;
    return NULL;
}

unsigned ctr_subject_columns(const struct ctr_subject *subject)
{
    unsigned columns = 0;

    for (size_t i = 0; i < CTR_LABELS; i++)
        columns |= subject->label[i] ? CTR_LABEL(i) : 0;
    for (size_t i = 0; i < CTR_IDS; i++)
        columns |= subject->id[i] != CTR_NONE ? CTR_ID(i) : 0;
    return columns;
}

struct ctr_subject ctr_subject_keep(const struct ctr_subject *subject, unsigned columns)
{
    struct ctr_subject kept;

    for (size_t i = 0; i < CTR_LABELS; i++)
        kept.label[i] = columns & CTR_LABEL(i) ? subject->label[i] : NULL;
    for (size_t i = 0; i < CTR_IDS; i++)
        kept.id[i] = columns & CTR_ID(i) ? subject->id[i] : CTR_NONE;
    return kept;
}
