#include "options.h"

#include "base/nearest.h"
#include "base/parse.h"
#include "cli/given.h"
#include "cli/options.h"
#include "commands.h"

#include <unistd.h>

enum {
    OPT_NO_STOP = CTR_OPT_TOOL,
    OPT_STOP,
    OPT_DEPTH,
    DEFAULT_DEPTH = 1024,
    GREATEST_DEPTH = 1000000
};

static const char help[] =
    "procstat: what a process has mapped, been given and opened, and where it is stuck\n"
    "\n"
    "  procstat stack 1234                 each thread's stack, lock owners and deadlocks\n"
    "  procstat stack --group core.1234    the same from a core, identical stacks once\n"
    "  procstat map -s 1234                did my heap get huge pages?\n"
    "  procstat args -l 1234               the command line, ready to paste\n"
    "  procstat files 1234                 descriptors, and both ends of sockets\n"
    "\n"
    "usage: procstat map|args|files|stack [options] PID|CORE...\n"
    "\n"
    "map    -s             a row for each run of one page size\n"
    "       -x             resident, anonymous and locked sizes\n"
    "       -L             a row for each run on one NUMA node\n"
    "       -S             sizes in swap\n"
    "       -A START[,END] only the mappings at these addresses\n"
    "args   -a, -e, -x     arguments (the default); environment; auxiliary vector\n"
    "       -l             one line, quoted for a shell\n"
    "       -c             escape all that is not ASCII\n"
    "files  -n             one line for each descriptor\n"
    "stack  PID/1,7-9      only these threads\n"
    "       -g, --group    show identical stacks once\n"
    "       -l, --lines    add source lines and inlined functions\n"
    "       --depth N      at most N frames of each stack (1024)\n"
    "       --no-stop      never pause a thread, though stacks may then be missing or short\n"
    "       --stop         pause for a whole stack even if a system call may then fail\n"
    "\n"
    "  --format text|json  JSON is one object to a line\n"
    "  --output FILE       write the report there\n"
    "  --help, --version\n";

/* Solaris's -F, and its pmap's -a, ask for what happens here anyway. */
static const struct command commands[] = {{"map", "sxLSA:aF", report_map},
                                          {"args", "aexlcF", report_args},
                                          {"files", "nF", report_files},
                                          {"stack", "glF", report_stack}};

static const struct option long_options[] = {{"group", no_argument, NULL, 'g'},
                                             {"lines", no_argument, NULL, 'l'},
                                             {"depth", required_argument, NULL, OPT_DEPTH},
                                             {"no-stop", no_argument, NULL, OPT_NO_STOP},
                                             {"stop", no_argument, NULL, OPT_STOP},
                                             /* Those above are stack's alone. */
                                             {"format", required_argument, NULL, CTR_OPT_FORMAT},
                                             {"output", required_argument, NULL, CTR_OPT_OUTPUT},
                                             {"help", no_argument, NULL, 'h'},
                                             {"version", no_argument, NULL, CTR_OPT_VERSION},
                                             {0}};
static const struct option *const shared_options = long_options + 5;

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

static bool take_command_option(struct options *options, struct ctr_pool *pool, int option,
                                struct ctr_error *error)
{
    switch (option) {
    case 's':
        return options->map.page_sizes = true;
    case 'x':
        return options->map.residence = options->args.auxv = true;
    case 'L':
        return options->map.nodes = true;
    case 'S':
        return options->map.swap = true;
    case 'A':
        return parse_range(ctr_pool_copy(pool, optarg), ",", 16, &options->map.addresses) ||
               ctr_misuse(error, "bad range '%.50s'; give -A START[,END] in hexadecimal, low first",
                          optarg);
    case 'a':
        return options->args.arguments = true;
    case 'e':
        return options->args.environment = true;
    case 'l':
        return options->args.one_line = options->stack.lines = true;
    case 'c':
        return options->args.ascii = true;
    case 'n':
        return options->files.is_brief = true;
    case 'g':
        return options->stack.groups = true;
    case OPT_NO_STOP:
    case OPT_STOP:
        *(option == OPT_STOP ? &options->stack.always_stops : &options->stack.never_stops) = true;
        return !options->stack.always_stops || !options->stack.never_stops ||
               ctr_misuse(error, "give --stop or --no-stop, not both");
    case OPT_DEPTH:
        return ctr_option_count(optarg, "depth", 1, GREATEST_DEPTH, &options->stack.depth, error);
    default:
        return true;
    }
}

/* Until the command is known, it stops at the first operand. */
static bool take_options(struct options *options, struct ctr_pool *pool, ctr_givens *givens,
                         int argc, char **argv, struct ctr_error *error)
{
    const struct command *command = options->command;
    const char *letters = command ? ctr_pool_printf(pool, ":h%s", command->letters) : "+:h";
    const struct option *known =
        command && command->run == report_stack ? long_options : shared_options;

    optind = 0;
    for (int option; (option = getopt_long(argc, argv, letters, known, NULL)) != -1;) {
        if (option == '?' || option == ':') {
            ctr_refuse_option(pool, argv[optind - 1], known, option == ':', error);
            ctr_error_prepend(
                error, "%s: ", options->command ? options->command->name : "before the command");
            return false;
        }
        struct ctr_given given = {option, optarg, ctr_option_words(pool, known, option, optarg)};
        if (optarg && !ctr_give(pool, givens, given, error))
            return false;
        if (option == 'h') {
            options->answer = help;
        } else if (option == CTR_OPT_VERSION) {
            options->answer = "procstat (cpctools) " CTR_RELEASE "\n";
        } else if (option == CTR_OPT_OUTPUT) {
            options->output = optarg;
        } else if (option == CTR_OPT_FORMAT) {
            /* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): getopt requires it */
            options->is_json = strcmp(optarg, "json") == 0;
            if (!options->is_json && strcmp(optarg, "text") != 0)
                return ctr_misuse(error, "unknown format '%.50s'; give text or json", optarg);
        } else if (!take_command_option(options, pool, option, error)) {
            return false;
        }
    }
    return true;
}

static bool take_command(struct options *options, const char *name, struct ctr_error *error)
{
    struct ctr_nearest nearest = {.typed = name};

    if (!name)
        return ctr_misuse(error, "give map, args, files or stack, and a process; see --help");
    for (size_t i = 0; i < CTR_LENGTH(commands); i++) {
        if (strcmp(name, commands[i].name) == 0) {
            options->command = &commands[i];
            return true;
        }
        ctr_nearest_consider(&nearest, commands[i].name);
    }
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

bool options_parse(struct options *options, struct ctr_pool *pool, int argc, char **argv,
                   struct ctr_error *error)
{
    /* getopt reorders the words, and the report quotes them as typed. */
    char **words =
        memcpy(CTR_NEW(pool, char *, (size_t)argc + 1), argv, (size_t)argc * sizeof *argv);
    ctr_givens givens = {0};

    *options = (struct options){.map.addresses.last = UINT64_MAX, .stack.depth = DEFAULT_DEPTH};
    if (!take_options(options, pool, &givens, argc, words, error))
        return false;
    if (options->answer)
        return true;
    words += optind;
    argc -= optind;
    if (!take_command(options, words[0], error) ||
        !take_options(options, pool, &givens, argc, words, error))
        return false;
    if (options->answer)
        return true;

    if (optind == argc)
        return ctr_misuse(error, "%s needs a process id%s; see --help", options->command->name,
                          options->command->run == report_files ? "" : " or a core file");
    if (options->args.one_line && (options->args.environment || options->args.auxv))
        return ctr_misuse(error, "-l prints only the command line; leave out -e and -x");
    options->args.arguments |= !options->args.environment && !options->args.auxv;
    for (int i = optind; i < argc; i++)
        if (!take_operand(options, pool, words[i], error))
            return false;
    return true;
}

bool operand_has_thread(const struct operand *operand, pid_t tid)
{
    CTR_EACH (range, operand->threads)
        if ((uint64_t)tid >= range->first && (uint64_t)tid <= range->last)
            return true;
    return !operand->threads.count;
}
