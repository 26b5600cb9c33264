/* What each shared option means. command_line.c finds them among the words. */
#include "cli/options.h"

#include "base/clock.h"
#include "base/parse.h"
#include "cli/session.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

enum {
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

static bool take_int(const char *text, const char *what, int *number, struct ctr_error *error)
{
    uint64_t count = 0;
    bool taken = ctr_option_count(text, what, 1, INT32_MAX, &count, error);

    *number = (int)count;
    return taken;
}

static bool add_choice(struct ctr_session *session, const char *text, bool is_preset)
{
    if (session->options.choices.count == CTR_SET_LIMIT)
        return ctr_misuse(&session->error, "at most %d sets can take turns", CTR_SET_LIMIT);
    CTR_APPEND(&session->pool, session->options.choices) = (struct ctr_choice){text, is_preset};
    return true;
}

static bool take_presets(struct ctr_session *session, const char *list)
{
    for (char *rest = ctr_pool_copy(&session->pool, list); rest;)
        if (!add_choice(session, ctr_next_item(&rest), true))
            return false;
    return true;
}

static bool take_aggregation(struct ctr_display *display, const char *value,
                             struct ctr_error *error)
{
    if (isdigit((unsigned char)*value))
        return take_int(value, "number of bins", &display->bins, error);
    if (strcasecmp(value, "cor") != 0 && strcasecmp(value, "soc") != 0)
        return ctr_misuse(error, "bad -A '%.50s'; give cor, soc or a number of bins, or use --by",
                          value);
    display->by = ctr_by_names[tolower((unsigned char)*value) == 'c' ? CTR_BY_CORE : CTR_BY_SOCKET];
    return true;
}

static bool take_display_option(struct ctr_display *display, int option, const char *value,
                                struct ctr_error *error)
{
    switch (option) {
    case CTR_OPT_CPUS:
        display->cpus = value;
        return *value || ctr_misuse(error, "the CPU list is empty; write it like 0,4-7");
    case CTR_OPT_BY:
        display->by = value;
        return true;
    case CTR_OPT_MEAN:
        display->mean = true;
        return true;
    case CTR_OPT_SORT:
        display->sort = value;
        return true;
    case CTR_OPT_TOP:
        display->sort = display->sort ? display->sort : CTR_SORT_BUSIEST;
        return take_int(value, "number of rows", &display->top, error);
    case CTR_OPT_ROW_LIMIT:
        return take_int(value, "number of rows", &display->top, error) ||
               ctr_misuse(error,
                          "-o is the number of rows to show, not '%.200s'; to write to a file, use "
                          "--output",
                          value);
    default:
        return take_aggregation(display, value, error);
    }
}

/* A request for help is answered, whatever follows it. */
static void take_action(struct ctr_options *options, enum ctr_action action)
{
    if (options->action != CTR_HELP)
        options->action = action;
}

bool ctr_option_take(struct ctr_session *session, int option, const char *value)
{
    struct ctr_options *options = &session->options;

    switch (option) {
    case CTR_OPT_FORMAT:
        options->destination.format =
            ctr_format_among(ctr_formats_of(session->tool), value, &session->error);
        return options->destination.format;
    case CTR_OPT_OUTPUT:
        options->destination.path = value;
        return true;
    case CTR_OPT_RECORD:
        options->destination.recording = value;
        return true;
    case CTR_OPT_REPLAY:
    case CTR_OPT_INFO:
        take_action(options, option == CTR_OPT_INFO ? CTR_INFO : CTR_REPLAY);
        options->input = value;
        return true;
    case CTR_OPT_EVENTS:
        return add_choice(session, value, false);
    case CTR_OPT_PRESET:
        return take_presets(session, value);
    case CTR_OPT_METRIC:
        CTR_APPEND(&session->pool, options->metrics) = value;
        return true;
    case CTR_OPT_MULTIPLEX:
        return options->multiplexes = true;
    case CTR_OPT_WATCH:
        return options->watches = true;
    case CTR_OPT_DRY_RUN:
        return options->is_dry_run = true;
    case CTR_OPT_DEBUG:
        return options->is_debugging = true;
    case CTR_OPT_PID:
        return take_int(value, "process id", &options->pid, &session->error);
    case CTR_OPT_SYSROOT:
        options->sysroot = value;
        return true;
    case CTR_OPT_EVENT_DIR:
        CTR_APPEND(&session->pool, options->event_dirs) = value;
        return true;
    case CTR_OPT_LIST:
        take_action(options, CTR_LIST_EVENTS);
        options->list_pattern = value;
        return true;
    case CTR_OPT_DOCTOR:
        take_action(options, CTR_DOCTOR);
        return true;
    case CTR_OPT_HELP:
        take_action(options, CTR_HELP);
        return true;
    case CTR_OPT_EVENT_HELP:
        take_action(options, CTR_EVENT_HELP);
        return true;
    case CTR_OPT_VERSION:
        take_action(options, CTR_VERSION);
        return true;
    default:
        return take_display_option(&options->display, option, value, &session->error);
    }
}
