/* Takes the operands or the command that follow the options, and checks them all together. */
#include "cli/session.h"
#include "machine/program.h"

#include <string.h>
#include <unistd.h>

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
static bool check_command(struct ctr_session *session, const char *word, const char *flag)
{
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

/* The option just before argv[index]. After "--" there is none: the word is surely the command. */
static const char *option_before(const struct ctr_session *session, int index)
{
    const struct ctr_options *options = &session->options;

    return options->given.count && strcmp(session->argv[index - 1], "--") != 0
               ? options->given.items[options->given.count - 1].words
               : "";
}

static bool check_replay(struct ctr_session *session)
{
    const char *live = ctr_last_given(session, CTR_LIVE_ONLY);
    const char *advice = session->tool->replay_advice;

    return !session->options.input || !live ||
           ctr_misuse(&session->error, "a recording is read as it was made; %s",
                      advice ? advice : ctr_pool_printf(&session->pool, "leave out %s", live));
}

bool ctr_options_parse(struct ctr_session *session)
{
    const struct ctr_tool *tool = session->tool;
    struct ctr_options *options = &session->options;
    ctr_names operands = {0};
    int next = 1;

    options->destination.format = ctr_formats_of(tool)[0];
    options->interval = tool->default_interval;
    if (!ctr_take_options(session, &next, &operands) || !check_replay(session))
        return false;
    if (next < session->argc) {
        if (!check_command(session, session->argv[next], option_before(session, next)))
            return false;
        options->command = session->argv + next;
    }
    options->destination.fd = options->command ? STDERR_FILENO : STDOUT_FILENO;
    options->display.with_names |= options->destination.format->shows_names;
    return take_operands(session, &operands) && check_together(options, &session->error) &&
           (!tool->check_options || options->action == CTR_COMPLETE ||
            tool->check_options(session));
}
