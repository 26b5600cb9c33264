#include "options.h"

#include "base/nearest.h"
#include "base/parse.h"
#include "cli/session.h"
#include "commands.h"
#include "profile/formats.h"

#include <unistd.h>

enum {
    DEFAULT_DEPTH = 1024,
    GREATEST_DEPTH = 1000000
};

static const char help[] =
    "procstat: what a process has mapped, been given and opened; where it is stuck\n"
    "\n"
    "  procstat stack 1234               each thread's stack, lock owners, deadlocks\n"
    "  procstat stack --group core.1234  the same from a core, identical stacks once\n"
    "  procstat map -s 1234              did my heap get huge pages?\n"
    "  procstat args -l 1234             the command line, ready to paste\n"
    "  procstat files 1234               descriptors, and both ends of sockets\n"
    "\n"
    "usage: procstat map|args|files|stack [options] PID|CORE...\n"
    "       procstat stack [options] PID/1,7-9    only these threads\n";

static struct options parsed;
static const char *format;

/* "first", or "first" and "last" around the separator, where an end left out keeps its value. */
static bool parse_range(char *text, const char *separator, int base, struct id_range *range)
{
    char *last = text, *first = strsep(&last, separator);

    if (!last)
        return ctr_parse_count(first, base, &range->first) &&
               ctr_parse_count(first, base, &range->last);
    return (!*first || ctr_parse_count(first, base, &range->first)) &&
           (!*last || ctr_parse_count(last, base, &range->last)) && range->first <= range->last;
}

static bool take_addresses(struct ctr_session *session, const char *value)
{
    return parse_range(ctr_pool_copy(&session->pool, value), ",", 16, &parsed.map.addresses) ||
           ctr_misuse(&session->error,
                      "bad range '%.50s'; give -A START[,END] in hexadecimal, low first", value);
}

static bool check_stops(struct ctr_session *session, const char *value)
{
    (void)value;
    return !parsed.stack.always_stops || !parsed.stack.never_stops ||
           ctr_misuse(&session->error, "give --stop or --no-stop, not both");
}

/* Solaris's -F, and its pmap's -a, ask for what happens here anyway. */
static const char ignored[] = "accepted, and changes nothing";

static const struct ctr_option map_options[] = {
    {'s', NULL, NULL, "a row for each run of one page size", CTR_STORE(parsed.map.page_sizes)},
    {'x', NULL, NULL, "resident, anonymous and locked sizes", CTR_STORE(parsed.map.residence)},
    {'L', NULL, NULL, "a row for each run on one NUMA node", CTR_STORE(parsed.map.nodes)},
    {'S', NULL, NULL, "sizes in swap", CTR_STORE(parsed.map.swap)},
    {'A', NULL, "START[,END]", "only the mappings at these addresses", .take = take_addresses},
    {'a', NULL, NULL, ignored},
    {'F', NULL, NULL, ignored},
    {0},
};

static const struct ctr_option args_options[] = {
    {'a', NULL, NULL, "arguments (the default)", CTR_STORE(parsed.args.arguments)},
    {'e', NULL, NULL, "environment", CTR_STORE(parsed.args.environment)},
    {'x', NULL, NULL, "auxiliary vector", CTR_STORE(parsed.args.auxv)},
    {'l', NULL, NULL, "one line, quoted for a shell", CTR_STORE(parsed.args.one_line)},
    {'c', NULL, NULL, "escape all that is not ASCII", CTR_STORE(parsed.args.ascii)},
    {'F', NULL, NULL, ignored},
    {0},
};

static const struct ctr_option files_options[] = {
    {'n', NULL, NULL, "one line for each descriptor", CTR_STORE(parsed.files.is_brief)},
    {'F', NULL, NULL, ignored},
    {0},
};

static const struct ctr_option stack_options[] = {
    {'g', "group", NULL, "show identical stacks once", CTR_STORE(parsed.stack.groups)},
    {'l', "lines", NULL, "add source lines and inlined functions", CTR_STORE(parsed.stack.lines)},
    {0, "depth", "N", "at most N frames of each stack (1024)", CTR_STORE(parsed.stack.depth),
     .what = "depth", .highest = GREATEST_DEPTH},
    {0, "no-stop", NULL, "never pause a thread, though stacks may then be missing or short",
     CTR_STORE(parsed.stack.never_stops), .take = check_stops},
    {0, "stop", NULL, "pause for a whole stack even if a system call may then fail",
     CTR_STORE(parsed.stack.always_stops), .take = check_stops},
    {'F', NULL, NULL, ignored},
    {0},
};

static const char all_formats[] = "text, json, folded, html";

static const char *offered_formats(struct ctr_session *session)
{
    const struct ctr_subcommand *subcommand = session->options.subcommand;

    return !subcommand || subcommand->options == stack_options ? all_formats : "text, json";
}

static const struct ctr_option common_options[] = {
    {0, "format", "FORMAT", "text, json (one object to a line); for stack also folded, html",
     CTR_STORE(format), .choices = all_formats, .find_choices = offered_formats,
     .refusal = "unknown format '%.50s'; give text or json, or for stack folded or html"},
    CTR_SHARED(0, output, .help = "write the report there"),
    CTR_SHARED('h', help),
    CTR_SHARED(0, version),
    {0},
};

static const struct ctr_subcommand subcommands[] = {
    {"map", map_options, &(const struct command){report_map}},
    {"args", args_options, &(const struct command){report_args}},
    {"files", files_options, &(const struct command){report_files}},
    {"stack", stack_options, &(const struct command){report_stack}},
    {0},
};

static const struct ctr_tool tool = {
    .name = "procstat", .help = help, .options = common_options, .subcommands = subcommands};

static bool take_command(struct ctr_session *session, const char *name)
{
    struct ctr_error *error = &session->error;
    struct ctr_nearest nearest = {.typed = name};

    if (!name)
        return ctr_misuse(error, "give map, args, files or stack, and a process; see --help");
    session->options.subcommand = ctr_subcommand_named(session, name);
    if (session->options.subcommand)
        return true;
    for (const struct ctr_subcommand *known = subcommands; known->name; known++)
        ctr_nearest_consider(&nearest, known->name);
    ctr_error_set(error, EINVAL, true, "unknown command '%.100s'", name);
    ctr_nearest_append(&nearest, error);
    ctr_error_append(error, "; start with map, args, files or stack");
    return false;
}

static bool is_thread_list(const char *text)
{
    return *text && !text[strspn(text, "0123456789,-")];
}

static bool take_operand(struct options *options, struct ctr_pool *pool, const char *text,
                         struct ctr_error *error)
{
    bool is_under_proc = strncmp(text, "/proc/", strlen("/proc/")) == 0;
    char *name = ctr_pool_copy(pool, text), *slash = strrchr(name, '/'), *list = NULL;
    char *id = is_under_proc ? name + strlen("/proc/") : name;
    struct operand operand = {.text = text};
    uint64_t pid;

    if (slash > id && (is_thread_list(slash + 1) ? access(text, F_OK) != 0 : !slash[1])) {
        *slash = '\0';
        list = slash[1] ? slash + 1 : NULL;
    }
    if (!*id || id[strspn(id, "0123456789")])
        operand.core_path = name;
    else if (ctr_option_count(id, "process id", 1, INT32_MAX, &pid, error))
        operand.pid = (pid_t)pid;
    else
        return false;

    if (list && options->command->run != report_stack)
        return ctr_misuse(error, "only stack takes a list of threads; give '%.100s'", name);
    for (char *item; (item = strsep(&list, ","));) {
        struct id_range range = {0, INT32_MAX};

        if (!parse_range(item, "-", 10, &range))
            return ctr_misuse(error, "bad list of threads in '%.100s'; give one like PID/1,7-9",
                              text);
        CTR_APPEND(pool, operand.threads) = range;
    }
    if (ctr_is_same_file(operand.core_path, options->output))
        return ctr_misuse(error, "%s is also the input; write to another file", options->output);
    CTR_APPEND(pool, options->operands) = operand;
    return true;
}

static bool take_operands(struct options *options, struct ctr_pool *pool, ctr_names operands,
                          struct ctr_error *error)
{
    if (!operands.count)
        return ctr_misuse(error, "%s needs a process id%s; see --help", options->name,
                          options->command->run == report_files ? "" : " or a core file");
    if (options->args.one_line && (options->args.environment || options->args.auxv))
        return ctr_misuse(error, "-l prints only the command line; leave out -e and -x");
    options->args.arguments |= !options->args.environment && !options->args.auxv;
    CTR_EACH (operand, operands)
        if (!take_operand(options, pool, *operand, error))
            return false;
    return true;
}

bool options_parse(struct options *options, struct ctr_session *session)
{
    const struct ctr_options *shared = &session->options;
    ctr_names operands = {0};
    int next = 1;

    session->tool = &tool;
    parsed = (struct options){.map.addresses.last = UINT64_MAX, .stack.depth = DEFAULT_DEPTH};
    format = "text";
    if (!ctr_take_options(session, &next, &operands))
        return false;
    if (shared->action == CTR_MEASURE && (!take_command(session, session->argv[next++]) ||
                                          !ctr_take_options(session, &next, &operands)))
        return false;
    if (shared->action != CTR_MEASURE)
        return true;

    *options = parsed;
    options->name = shared->subcommand->name;
    options->command = shared->subcommand->data;
    options->output = shared->destination.path;
    options->is_json = strcmp(format, "text") != 0;
    options->drawing = strcmp(format, folded_format.name) == 0  ? &folded_format
                       : strcmp(format, flame_format.name) == 0 ? &flame_format
                                                                : NULL;
    return take_operands(options, &session->pool, operands, &session->error);
}

bool operand_has_thread(const struct operand *operand, pid_t tid)
{
    CTR_EACH (range, operand->threads)
        if ((uint64_t)tid >= range->first && (uint64_t)tid <= range->last)
            return true;
    return !operand->threads.count;
}
