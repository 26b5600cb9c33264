/* Runs getopt_long over a tool's option table, and does what each row says. */
#include "base/clock.h"
#include "base/nearest.h"
#include "base/parse.h"
#include "cli/session.h"

#include <ctype.h>
#include <getopt.h>
#include <inttypes.h>

enum {
    OPERAND = 1,      /* as getopt_long reports one */
    FIRST_LONG = 256, /* it reports a long option as this plus the row's index */
    LONGEST_INTERVAL_S = 366 * 86400
};

bool ctr_option_seconds(const char *text, const char *what, bool allows_zero, int64_t *nanoseconds,
                        struct ctr_error *error)
{
    double seconds;

    if (!ctr_parse_real(text, &seconds) || seconds > LONGEST_INTERVAL_S ||
        (seconds < 0.0001 && !(allows_zero && seconds == 0)))
        return ctr_misuse(error, "bad %s '%.50s'; give seconds, from 0.0001 up, such as 1 or 0.5",
                          what, text);
    *nanoseconds = (int64_t)(seconds * (double)CTR_SECOND + 0.5);
    return true;
}

bool ctr_option_count(const char *text, const char *what, uint64_t lowest, uint64_t highest,
                      uint64_t *count, struct ctr_error *error)
{
    if (ctr_parse_count(text, 10, count) && *count >= lowest && *count <= highest)
        return true;
    return ctr_misuse(error, "bad %s '%.50s'; give a whole number from %" PRIu64 " to %" PRIu64,
                      what, text, lowest, highest);
}

static bool is_among(struct ctr_pool *pool, const char *choices, const char *value)
{
    for (char *rest = ctr_pool_copy(pool, choices); rest;)
        if (strcmp(ctr_next_item(&rest), value) == 0)
            return true;
    return false;
}

static bool store(struct ctr_session *session, const struct ctr_option *option, void *target,
                  const char *value)
{
    bool allows_zero = option->traits & CTR_ALLOWS_ZERO;
    uint64_t count;

    switch (option->kind) {
    case CTR_AS_FLAG:
        *(bool *)target = true;
        return true;
    case CTR_AS_TEXT:
        *(const char **)target = value;
        return !value || !option->refusal || is_among(&session->pool, option->choices, value);
    case CTR_AS_LIST:
        CTR_APPEND(&session->pool, *(ctr_names *)target) = value;
        return true;
    case CTR_AS_SECONDS:
        return ctr_option_seconds(value, option->what, allows_zero, target, &session->error);
    case CTR_AS_INT:
    case CTR_AS_COUNT:
        if (!ctr_option_count(value, option->what, !allows_zero,
                              option->highest ? option->highest : INT32_MAX, &count,
                              &session->error))
            return false;
        if (option->kind == CTR_AS_INT)
            *(int *)target = (int)count;
        else
            *(uint64_t *)target = count;
        return true;
    default:
        return true;
    }
}

static struct ctr_given *newest_given(struct ctr_session *session)
{
    return &session->options.given.items[session->options.given.count - 1];
}

void ctr_option_decides(struct ctr_session *session, const void *setting, const char *value)
{
    newest_given(session)->setting = setting;
    newest_given(session)->value = value;
}

/* No option may silently undo an earlier one. */
static bool check_conflicts(struct ctr_session *session)
{
    const struct ctr_given *given = newest_given(session);

    for (const struct ctr_given *earlier = session->options.given.items; earlier < given; earlier++)
        if (earlier->traits & given->traits & (CTR_EXCLUSIVE | CTR_OTHER_MODE)
                ? strcmp(earlier->words, given->words) != 0
                : given->setting && earlier->setting == given->setting &&
                      strcmp(earlier->value, given->value) != 0)
            return ctr_misuse(&session->error, "'%s' would undo '%s'; give only one of them",
                              given->words, earlier->words);
    return true;
}

static bool take(struct ctr_session *session, const struct ctr_option *row, bool is_letter,
                 const char *value)
{
    const struct ctr_option option = ctr_option_of(row);
    struct ctr_options *options = &session->options;
    struct ctr_pool *pool = &session->pool;
    void *target = option.variable ? option.variable : (char *)options + option.offset;
    /* A shared option's letter differs between tools, so it is quoted as typed. */
    const char *name = is_letter && !row->name ? ctr_pool_printf(pool, "-%c", option.letter)
                                               : ctr_pool_printf(pool, "--%s", option.name);

    CTR_APPEND(pool, options->given) = (struct ctr_given){
        name, value ? ctr_pool_printf(pool, "%s %.200s", name, value) : name, option.traits};
    if (value && !(option.traits & CTR_REPEATABLE))
        ctr_option_decides(session, option.kind ? target : row, value);
    /* A request for help is answered, whatever follows it. */
    if (option.action && options->action != CTR_HELP)
        options->action = option.action;
    if (option.sets)
        *option.sets = true;
    if (!store(session, &option, target, value))
        return option.refusal && ctr_misuse(&session->error, option.refusal, value);
    return (!option.take || option.take(session, value)) && check_conflicts(session);
}

const char *ctr_last_given(const struct ctr_session *session, unsigned trait)
{
    const char *name = NULL;

    CTR_EACH (given, session->options.given)
        if (given->traits & trait)
            name = given->name;
    return name;
}

/* Explains the word at which getopt_long has just failed. */
static void refuse(struct ctr_session *session, const char *word, const struct option *known,
                   bool lacks_value)
{
    struct ctr_error *error = &session->error;
    bool is_letter = optopt > 0 && optopt < FIRST_LONG && !ctr_after(word, "--");
    const char *name = is_letter ? ctr_pool_printf(&session->pool, "-%c", optopt) : word;
    const char *advice = ctr_habit_advice(session->tool->name, name);
    const struct ctr_subcommand *subcommand = session->options.subcommand;
    struct ctr_nearest nearest = {.typed = word};

    if (lacks_value) {
        ctr_error_set(error, EINVAL, true, "%.100s needs a value; see --help", name);
    } else if (is_letter && isdigit(optopt)) {
        ctr_error_set(error, EINVAL, true,
                      "an interval, count or id cannot be negative; give one above 0");
    } else {
        ctr_error_set(error, EINVAL, true, "unknown option '%.100s'", name);
        if (advice)
            ctr_error_append(error, "; %s", advice);
        for (; known->name && !is_letter && !advice; known++)
            ctr_nearest_consider(&nearest, ctr_pool_printf(&session->pool, "--%s", known->name));
        ctr_nearest_append(&nearest, error);
        ctr_error_append(error, "; see --help");
    }
    if (session->tool->subcommands)
        ctr_error_prepend(error, "%s: ", subcommand ? subcommand->name : "before the command");
}

/* Writes the rows in getopt_long's two forms. */
static void describe(ctr_option_rows rows, char *letters, struct option *known)
{
    /* "-" hands over operands in order, so that a command's own options are left alone. */
    letters = stpcpy(letters, "-:");
    for (size_t i = 0; i < rows.count; i++) {
        const struct ctr_option option = ctr_option_of(rows.items[i]);
        int has_value = !option.value          ? no_argument
                        : *option.value == '[' ? optional_argument
                                               : required_argument;

        if (option.letter)
            *letters++ = option.letter;
        if (option.letter && has_value == required_argument)
            *letters++ = ':';
        if (option.name)
            *known++ = (struct option){option.name, has_value, NULL, FIRST_LONG + (int)i};
    }
}

static const struct ctr_option *row_for(ctr_option_rows rows, int code)
{
    size_t i = 0;

    while (code != FIRST_LONG + (int)i && code != rows.items[i]->letter)
        i++;
    return rows.items[i];
}

static bool awaits_command(const struct ctr_session *session)
{
    return session->tool->subcommands ? !session->options.subcommand : session->tool->takes_command;
}

static bool starts_command(const struct ctr_session *session, const char *operand)
{
    double number;

    return awaits_command(session) && session->options.action != CTR_LIST_EVENTS &&
           !(session->tool->takes_interval && ctr_parse_real(operand, &number));
}

bool ctr_take_options(struct ctr_session *session, int *next, ctr_names *operands)
{
    const ctr_option_rows rows = ctr_option_rows_of(session);
    char *letters = CTR_NEW(&session->pool, char, 2 * rows.count + sizeof "-:");
    struct option *known = CTR_NEW(&session->pool, struct option, rows.count + 1);
    int skipped = *next - 1;
    char **words = session->argv + skipped;

    /* It is no row, so that it makes no abbreviation ambiguous. */
    if (session->argc > 2 && strcmp(session->argv[1], "--complete") == 0) {
        session->options.action = CTR_COMPLETE;
        *next = session->argc;
        return true;
    }
    describe(rows, letters, known);
    optind = 0;
    for (int code;
         (code = getopt_long(session->argc - skipped, words, letters, known, NULL)) != -1;) {
        if (code == '?' || code == ':') {
            refuse(session, words[optind - 1], known, code == ':');
            return false;
        }
        if (code == OPERAND && starts_command(session, optarg)) {
            optind--;
            break;
        }
        if (code == OPERAND)
            CTR_APPEND(&session->pool, *operands) = optarg;
        else if (!take(session, row_for(rows, code), code < FIRST_LONG, optarg))
            return false;
    }
    for (*next = skipped + optind; *next < session->argc && !awaits_command(session); ++*next)
        CTR_APPEND(&session->pool, *operands) = session->argv[*next];
    return true;
}
