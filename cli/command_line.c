/* Sorts a command line's words into options, operands and a command, and checks them together. */
#include "cli/options.h"

#include "base/nearest.h"
#include "base/parse.h"
#include "cli/given.h"
#include "cli/habits.h"
#include "cli/launch.h"
#include "cli/session.h"
#include "machine/program.h"

#include <ctype.h>
#include <unistd.h>

enum {
    OPERAND = 1 /* as getopt_long reports one */
};

static const struct shared_option {
    struct option option;
    unsigned feature;
} shared_options[] = {
#define OPTION(name, has_value, code, feature)           \
    {                                                    \
        {name, has_value, NULL, CTR_OPT_##code}, feature \
    }
    OPTION("format", required_argument, FORMAT, 0),
    OPTION("output", required_argument, OUTPUT, 0),
    OPTION("record", required_argument, RECORD, 0),
    OPTION("replay", required_argument, REPLAY, 0),
    OPTION("info", required_argument, INFO, 0),
    OPTION("preset", required_argument, PRESET, CTR_TAKES_SETS),
    OPTION("multiplex", no_argument, MULTIPLEX, CTR_TAKES_SETS),
    OPTION("metric", required_argument, METRIC, 0),
    OPTION("cpus", required_argument, CPUS, CTR_TAKES_CPUS),
    OPTION("by", required_argument, BY, CTR_TAKES_GROUPS),
    OPTION("mean", no_argument, MEAN, CTR_TAKES_GROUPS),
    OPTION("sort", required_argument, SORT, 0),
    OPTION("top", required_argument, TOP, 0),
    OPTION("watch", no_argument, WATCH, 0),
    OPTION("pid", required_argument, PID, CTR_TAKES_COMMAND),
    OPTION("list", optional_argument, LIST, 0),
    OPTION("doctor", no_argument, DOCTOR, 0),
    OPTION("dry-run", no_argument, DRY_RUN, 0),
    OPTION("sysroot", required_argument, SYSROOT, 0),
    OPTION("event-dir", required_argument, EVENT_DIR, 0),
    OPTION("help", no_argument, HELP, 0),
    OPTION("version", no_argument, VERSION, 0),
#undef OPTION
};

static bool takes(const struct ctr_tool *tool, const struct shared_option *shared)
{
    if (!tool->companion)
        return !shared->feature || tool->features & shared->feature;
    for (const enum ctr_option *option = tool->companion->shared_options; *option; option++)
        if ((int)*option == shared->option.val)
            return true;
    return false;
}

static struct option *long_options_of(struct ctr_session *session)
{
    const struct ctr_tool *tool = session->tool;
    CTR_LIST(struct option) all = {0};

    for (size_t i = 0; i < CTR_LENGTH(shared_options); i++)
        if (takes(tool, &shared_options[i]))
            CTR_APPEND(&session->pool, all) = shared_options[i].option;
    for (const struct option *own = tool->long_options; own && own->name; own++)
        CTR_APPEND(&session->pool, all) = *own;
    CTR_APPEND(&session->pool, all) = (struct option){0};
    return all.items;
}

bool ctr_refuse_option(struct ctr_pool *pool, const char *word, const struct option *known,
                       bool lacks_value, struct ctr_error *error)
{
    bool is_letter = optopt > 0 && optopt < CTR_OPT_FORMAT && !ctr_after(word, "--");
    const char *name = is_letter ? ctr_pool_printf(pool, "-%c", optopt) : word;
    const char *advice = ctr_habit_advice(program_invocation_short_name, name);
    struct ctr_nearest nearest = {.typed = word};

    if (lacks_value)
        return ctr_misuse(error, "%.100s needs a value; see --help", name);
    if (is_letter && isdigit(optopt))
        return ctr_misuse(error, "an interval, count or id cannot be negative; give one above 0");
    ctr_error_set(error, EINVAL, true, "unknown option '%.100s'", name);
    if (advice)
        ctr_error_append(error, "; %s", advice);
    for (; known->name && !is_letter && !advice; known++)
        ctr_nearest_consider(&nearest, ctr_pool_printf(pool, "--%s", known->name));
    ctr_nearest_append(&nearest, error);
    ctr_error_append(error, "; see --help");
    return false;
}

static bool starts_command(const struct ctr_session *session, const char *operand)
{
    unsigned features = session->tool->features;
    double number;

    return features & CTR_TAKES_COMMAND && session->options.action != CTR_LIST_EVENTS &&
           !(features & CTR_TAKES_PACE && ctr_parse_real(operand, &number));
}

static size_t operands_allowed(const struct ctr_options *options)
{
    if (options->action == CTR_LIST_EVENTS)
        return options->list_pattern ? 0 : 1;
    return options->action == CTR_MEASURE ? 2 : 0;
}

static bool take_operands(struct ctr_session *session, const ctr_names *operands)
{
    struct ctr_options *options = &session->options;
    size_t allowed = operands_allowed(options);

    if (operands->count > allowed)
        return ctr_misuse(&session->error, "unexpected argument '%.100s'%s; see --help",
                          operands->items[allowed],
                          options->input ? ": a recording has its own interval and count" : "");
    if (!operands->count)
        return true;
    if (options->action == CTR_LIST_EVENTS) {
        options->list_pattern = operands->items[0];
        return true;
    }
    options->has_pace_operands = true;
    return ctr_option_seconds(operands->items[0], "interval", false, &options->interval,
                              &session->error) &&
           (operands->count < 2 || ctr_option_count(operands->items[1], "count", 1, INT64_MAX,
                                                    &options->count, &session->error));
}

/* An output would be emptied before the command or the replay has read it. */
static bool check_output(const struct ctr_options *options, const char *path,
                         struct ctr_error *error)
{
    bool is_input = ctr_is_same_file(options->input, path) || ctr_is_same_file("/dev/stdin", path);

    if (options->command && path && access(path, F_OK) == 0) {
        /* A program with no slash in its name comes from PATH, not from this directory. */
        char **word = strchr(options->command[0], '/') ? options->command : options->command + 1;

        for (; *word; word++)
            is_input |= ctr_is_same_file(*word, path);
    }
    return !is_input || ctr_misuse(error, "%s is also an input; write to another file", path);
}

static bool check_together(const struct ctr_options *options, struct ctr_error *error)
{
    const struct ctr_destination *destination = &options->destination;

    if (options->command && options->pid)
        return ctr_misuse(error, "give a command or -p, not both");
    if (options->input &&
        (options->command || options->pid || options->choices.count || options->is_dry_run))
        return ctr_misuse(error, "a recording is read as it was made; leave out the command, -p, "
                                 "-c, --preset and --dry-run");
    if (ctr_is_same_file(destination->path, destination->recording))
        return ctr_misuse(error, "--output and --record both name %s; give each its own file",
                          destination->path);
    if (!destination->path &&
        ctr_is_same_file(options->command ? "/dev/stderr" : "/dev/stdout", destination->recording))
        return ctr_misuse(error, "the report goes to %s too; give the recording its own file",
                          destination->recording);
    if ((options->action == CTR_LIST_EVENTS || options->action == CTR_DOCTOR) &&
        (options->command || options->pid || options->choices.count || destination->recording))
        return ctr_misuse(error, "--list and --doctor measure nothing; leave out the command, -p, "
                                 "-c, --preset and --record");
    if (options->action == CTR_INFO && destination->recording)
        return ctr_misuse(error, "--info only describes a recording; leave out --record");
    if (destination->recording && strcmp(destination->recording, "-") == 0)
        return ctr_misuse(
            error,
            "--record needs a file; for JSON on standard output, use --format json --output -");
    if (!check_output(options, destination->path, error) ||
        !check_output(options, destination->recording, error))
        return false;
    if (options->watches && !ctr_format_is_text(destination->format))
        return ctr_misuse(
            error, "--watch draws text; leave out --format, and use --record to keep the numbers");
    return true;
}

/* A value after a flag that takes none, or perf's subcommand, would be run as the command. */
static bool check_command(struct ctr_session *session, const char *word, int last_flag)
{
    const char flag[] = {'-', (char)last_flag, '\0'};
    const char *for_word = ctr_habit_advice(session->tool->name, word);
    const char *for_flag = ctr_habit_advice(session->tool->name, flag);
    bool is_path = strchr(word, '/') && !strpbrk(word, "=,") && word[strlen(word) - 1] != '/';

    if ((!for_word && !for_flag) || is_path || access(word, F_OK) == 0 ||
        (!strchr(word, '/') && ctr_find_program(&session->pool, word)))
        return true;
    session->lacks_command = true;
    if (for_word)
        return ctr_misuse(&session->error, "there is no command '%s'; %s", word, for_word);
    return ctr_misuse(&session->error, "there is no command '%.100s', and %s takes no value; %s",
                      word, flag, for_flag);
}

static bool is_among(const int *options, int option)
{
    for (; options && *options; options++)
        if (*options == option)
            return true;
    return false;
}

/* What the option decides. The setting is 0 if no other option can undo it. */
static struct ctr_given effect_of(const struct ctr_tool *tool, int option, const char *value,
                                  const char *words)
{
    static const int lists[] = {CTR_OPT_EVENTS, CTR_OPT_PRESET, CTR_OPT_METRIC, CTR_OPT_EVENT_DIR,
                                0};
    static const int actions[] = {CTR_OPT_REPLAY, CTR_OPT_INFO, CTR_OPT_LIST, CTR_OPT_DOCTOR, 0};

    if (is_among(actions, option))
        return (struct ctr_given){actions[0], words, words};
    if (is_among(tool->rival_options, option))
        return (struct ctr_given){tool->rival_options[0], words, words};
    if (!value || is_among(lists, option) || is_among(tool->list_options, option))
        return (struct ctr_given){0};
    if (option == CTR_OPT_AGGREGATE && !isdigit((unsigned char)*value))
        return (struct ctr_given){CTR_OPT_BY, ctr_after(value, "c") ? "core" : "socket", words};
    return (struct ctr_given){option == CTR_OPT_ROW_LIMIT ? CTR_OPT_TOP : option, value, words};
}

static bool dispatch(struct ctr_session *session, const struct option *known, ctr_givens *givens,
                     int option, const char *value)
{
    const struct ctr_tool *tool = session->tool;
    const char *words = ctr_option_words(&session->pool, known, option, value);

    for (const struct ctr_synonym *synonym = tool->synonyms; synonym->letter; synonym++)
        option = option == synonym->letter ? (int)synonym->option : option;

    struct ctr_given given = effect_of(tool, option, value, words);
    bool is_shared = option >= CTR_OPT_FORMAT && option < CTR_OPT_TOOL;
    return (is_shared ? ctr_option_take : tool->take_option)(session, option, value) &&
           (!given.setting || ctr_give(&session->pool, givens, given, &session->error));
}

bool ctr_options_parse(struct ctr_session *session)
{
    /* "-" hands over operands in order, so that a command's own options are left alone. */
    const char *letters = ctr_pool_printf(&session->pool, "-:%s", session->tool->short_options);
    const struct option *known = long_options_of(session);
    struct ctr_options *options = &session->options;
    ctr_names operands = {0};
    ctr_givens givens = {0};
    int live_option = 0, last_flag = 0;

    options->destination.format = ctr_formats_of(session->tool)[0];
    options->interval = session->tool->default_interval;
    for (int option;
         (option = getopt_long(session->argc, session->argv, letters, known, NULL)) != -1;) {
        if (option == '?' || option == ':')
            return ctr_refuse_option(&session->pool, session->argv[optind - 1], known,
                                     option == ':', &session->error);
        if (option == OPERAND && starts_command(session, optarg)) {
            optind--;
            break;
        }
        if (option == OPERAND)
            CTR_APPEND(&session->pool, operands) = optarg;
        else if (!dispatch(session, known, &givens, option, optarg))
            return false;
        last_flag = !optarg && option < CTR_OPT_FORMAT ? option : 0;
        if (option == CTR_OPT_MULTIPLEX || is_among(session->tool->live_options, option))
            live_option = option;
    }
    if (options->input && live_option)
        return ctr_misuse(&session->error, "a recording is read as it was made; leave out %s",
                          ctr_option_words(&session->pool, known, live_option, NULL));
    if (optind < session->argc && session->tool->features & CTR_TAKES_COMMAND) {
        /* After "--", the word is surely meant as the command. */
        if (!check_command(session, session->argv[optind],
                           strcmp(session->argv[optind - 1], "--") == 0 ? 0 : last_flag))
            return false;
        options->command = session->argv + optind;
    } else {
        for (; optind < session->argc; optind++)
            CTR_APPEND(&session->pool, operands) = session->argv[optind];
    }
    options->destination.fd = options->command ? STDERR_FILENO : STDOUT_FILENO;
    options->display.with_names |= options->destination.format->shows_names;

    const struct ctr_companion *companion = session->tool->companion;
    return take_operands(session, &operands) && check_together(options, &session->error) &&
           (!companion || !companion->check_options || companion->check_options(session));
}
