/* trapstat: how often do interrupts, faults, system calls and TLB misses happen, and where? */
#include "base/clock.h"
#include "trapstat/traps.h"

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
    "usage: trapstat [options] [interval [count] | command [args]]\n";

static struct ctr_trap_request request = {.layout = CTR_LAYOUT_TRAPS};
static uint64_t rate;
static bool shows_tlb, shows_page_sizes;

static bool take_traps(struct ctr_session *session, const char *list)
{
    const char **only = &session->options.display.only;

    *only = *only ? ctr_pool_printf(&session->pool, "%s,%s", *only, list) : list;
    return true;
}

static const struct ctr_option option_table[] = {
    {'t', NULL, NULL, "TLB misses by mode", CTR_STORE(shows_tlb),
     .traits = CTR_LIVE_ONLY | CTR_EXCLUSIVE},
    {'T', NULL, NULL, "TLB misses by mode and page size", CTR_STORE(shows_page_sizes),
     .traits = CTR_LIVE_ONLY | CTR_EXCLUSIVE},
    {'e', NULL, "LIST", "only these traps, by name or IRQ number; -l lists them",
     .take = take_traps, .traits = CTR_REPEATABLE, .listed = "trap"},
    CTR_SHARED('l', list),
    CTR_SHARED('c', cpus),
    {'C', NULL, "CPUSET", "only the CPUs of a cpuset", CTR_STORE(request.cpuset),
     .traits = CTR_LIVE_ONLY},
    {'a', NULL, NULL, "counts since the start, not rates", CTR_STORE_OPTION(display.accumulates)},
    {'r', NULL, "RATE", "this many samples a second, and counts for each", CTR_STORE(rate),
     .what = "rate", .highest = HIGHEST_RATE, .traits = CTR_LIVE_ONLY},
    {'P', NULL, NULL, "parsable lines", CTR_STORE_OPTION(display.is_parsable)},
    CTR_SHARED('p', pid, .help = "a running process's own traps"),
    {0, "system-wide", NULL, "with a command, count every CPU while it runs",
     CTR_STORE(request.is_system_wide), .traits = CTR_LIVE_ONLY},
    {0, "since-boot", NULL, "print the interrupt totals once", CTR_STORE(request.is_since_boot),
     .traits = CTR_LIVE_ONLY},
    CTR_SHARED(0, by),
    CTR_SHARED('k', sort, .help = "sort the CPUs by these traps, highest first", .listed = "trap"),
    CTR_SOLARIS_11_OPTIONS,
    CTR_SHARED('h', help),
    CTR_MONITOR_OPTIONS,
    {0},
};

static bool choose_layout(struct ctr_session *session)
{
    (void)session;
    if (shows_tlb || shows_page_sizes)
        request.layout = shows_tlb ? CTR_LAYOUT_TLB : CTR_LAYOUT_TLB_SIZES;
    return true;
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
        .options = option_table,
        .takes_command = true,
        .takes_interval = true,
        .default_interval = CTR_SECOND,
        .check_options = choose_layout,
        .measure = measure,
        .list = list,
    };

    return ctr_main(&tool, argc, argv);
}
