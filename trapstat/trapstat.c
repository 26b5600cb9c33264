/* trapstat: how often do interrupts, faults, system calls and TLB misses happen, and where? */
#include "base/clock.h"
#include "trapstat/traps.h"

enum {
    OPT_SYSTEM_WIDE = CTR_OPT_TOOL,
    OPT_SINCE_BOOT
};
enum {
    HIGHEST_RATE = 5000
};

static const char help[] =
    "trapstat: interrupts, faults, system calls and TLB misses\n"
    "\n"
    "  trapstat 1 2                        each trap's rate, a column for each CPU\n"
    "  trapstat -e tlb-shootdown,page-fault --top 4\n"
    "  trapstat -t                         TLB misses by CPU and mode\n"
    "  trapstat -a ./app                   one program's own traps, in total\n"
    "\n"
    "usage: trapstat [options] [interval [count] | command [args]]\n"
    "\n"
    "  -t, -T             TLB misses by mode; by page size too\n"
    "  -e LIST            only these traps, by name or IRQ number; -l lists them\n"
    "  -c CPUS, -C CPUSET only these CPUs; only those of a cpuset\n"
    "  -a                 counts since the start, not rates\n"
    "  -r RATE            this many samples a second, and counts for each\n"
    "  -P                 parsable lines\n"
    "  -p PID             a running process's own traps\n"
    "  -A cor|soc|N       add up by core, by socket or into N bins; -m takes means\n"
    "  -k TRAPS, -o N     sort the CPUs; show only the first N\n"
    "  -O FILE, -I FILE   record; replay\n"
    "  --system-wide      with a command, count every CPU while it runs\n"
    "  --since-boot       print the interrupt totals once\n";

static struct ctr_trap_request request = {.layout = CTR_LAYOUT_TRAPS};
static uint64_t rate;

static bool take_option(struct ctr_session *session, int option, const char *value)
{
    struct ctr_display *display = &session->options.display;
    enum ctr_layout layout = option == 't' ? CTR_LAYOUT_TLB : CTR_LAYOUT_TLB_SIZES;

    switch (option) {
    case 't':
    case 'T':
        request.layout = layout;
        return true;
    case 'e':
        display->only =
            display->only ? ctr_pool_printf(&session->pool, "%s,%s", display->only, value) : value;
        return true;
    case 'C':
        request.cpuset = value;
        return true;
    case 'a':
        return display->accumulates = true;
    case 'r':
        return ctr_option_count(value, "rate", 1, HIGHEST_RATE, &rate, &session->error);
    case 'P':
        return display->is_parsable = true;
    case OPT_SYSTEM_WIDE:
        return request.is_system_wide = true;
    default:
        return request.is_since_boot = true;
    }
}

static bool check_request(const struct ctr_options *options, struct ctr_error *error)
{
    bool has_program = options->command || options->pid;

    if (request.layout != CTR_LAYOUT_TRAPS && (options->display.only || request.is_since_boot))
        return ctr_misuse(error, "-t and -T have their own table; leave out -e and --since-boot");
    if (request.cpuset && options->display.cpus)
        return ctr_misuse(error, "choose CPUs with -c or with -C, not both");
    if (request.is_since_boot && (has_program || options->has_pace_operands || rate))
        return ctr_misuse(
            error, "--since-boot reads once; leave out the interval, -r, -p and the command");
    if (options->pid && request.is_system_wide)
        return ctr_misuse(error, "--system-wide counts every CPU; leave out -p");
    if (has_program && !request.is_system_wide && request.cpuset)
        return ctr_misuse(
            error, "a program's counts belong to no one CPU; leave out -C, or add --system-wide");
    return true;
}

static bool measure(struct ctr_session *session)
{
    struct ctr_options *options = &session->options;

    if (rate) {
        int64_t interval = CTR_SECOND / (int64_t)rate;

        if (options->interval != CTR_SECOND && options->interval != interval)
            return ctr_misuse(&session->error,
                              "-r sets the interval; leave that out, or before a count write 1");
        options->interval = interval;
        options->display.shows_counts = true;
    } else if (options->command && !options->has_pace_operands && !options->watches) {
        options->interval = 0; /* one table, when it ends */
    }
    return check_request(options, &session->error) && ctr_measure_traps(session, &request);
}

static bool list(struct ctr_session *session)
{
    return ctr_list_traps(session, &request);
}

int main(int argc, char **argv)
{
    const struct ctr_tool tool = {
        .name = "trapstat",
        .help = help,
        .short_options = "tTe:c:C:ar:Plp:" CTR_SOLARIS_11_LETTERS "h",
        .synonyms = (const struct ctr_synonym[]){{'c', CTR_OPT_CPUS},
                                                 {'l', CTR_OPT_LIST},
                                                 {'p', CTR_OPT_PID},
                                                 CTR_SOLARIS_11_SYNONYMS,
                                                 {'h', CTR_OPT_HELP},
                                                 {0}},
        .long_options = (const struct option[]){{"system-wide", no_argument, NULL, OPT_SYSTEM_WIDE},
                                                {"since-boot", no_argument, NULL, OPT_SINCE_BOOT},
                                                {0}},
        .live_options = (const int[]){'t', 'T', 'C', 'r', OPT_SYSTEM_WIDE, OPT_SINCE_BOOT, 0},
        .list_options = (const int[]){'e', 0},
        .rival_options = (const int[]){'t', 'T', 0},
        .features = CTR_TAKES_CPUS | CTR_TAKES_GROUPS | CTR_TAKES_COMMAND | CTR_TAKES_PACE,
        .default_interval = CTR_SECOND,
        .take_option = take_option,
        .measure = measure,
        .list = list,
    };

    return ctr_main(&tool, argc, argv);
}
