/* The options that the tools share, each with one long name and one meaning. */
#pragma once

#include "count/sets.h"
#include "report/report.h"

#include <getopt.h>

/* Which of the shared options a tool takes, beyond those that all do. */
enum ctr_feature {
    CTR_TAKES_SETS = 1 << 0,    /* --preset, --multiplex */
    CTR_TAKES_CPUS = 1 << 1,    /* --cpus */
    CTR_TAKES_GROUPS = 1 << 2,  /* --by, --mean */
    CTR_TAKES_COMMAND = 1 << 3, /* a command to launch, or --pid */
    CTR_TAKES_PACE = 1 << 4,    /* interval and count as operands */
};

enum ctr_option {
    CTR_OPT_FORMAT = 256,
    CTR_OPT_OUTPUT,
    CTR_OPT_RECORD,
    CTR_OPT_REPLAY,
    CTR_OPT_INFO,
    CTR_OPT_EVENTS,
    CTR_OPT_PRESET,
    CTR_OPT_METRIC,
    CTR_OPT_MULTIPLEX,
    CTR_OPT_CPUS,
    CTR_OPT_BY,
    CTR_OPT_MEAN,
    CTR_OPT_SORT,
    CTR_OPT_TOP,
    CTR_OPT_WATCH,
    CTR_OPT_PID,
    CTR_OPT_LIST,
    CTR_OPT_DOCTOR,
    CTR_OPT_DRY_RUN,
    CTR_OPT_SYSROOT,
    CTR_OPT_EVENT_DIR,
    CTR_OPT_HELP,
    CTR_OPT_VERSION,
    /* Solaris's flags that have no long name. */
    CTR_OPT_AGGREGATE,
    CTR_OPT_ROW_LIMIT,
    CTR_OPT_DEBUG,
    CTR_OPT_EVENT_HELP,
    CTR_OPT_TOOL, /* a tool's own long options start here */
};

enum ctr_action {
    CTR_MEASURE,
    CTR_REPLAY,
    CTR_INFO,
    CTR_LIST_EVENTS,
    CTR_DOCTOR,
    CTR_HELP,
    CTR_EVENT_HELP,
    CTR_VERSION
};

struct ctr_options {
    enum ctr_action action;
    struct ctr_destination destination;
    struct ctr_display display;
    const char *input; /* the recording to replay or describe */
    const char *sysroot, *list_pattern;
    ctr_names event_dirs, metrics;
    ctr_choices choices;
    bool multiplexes, with_tsc, is_dry_run, watches, is_debugging;

    int64_t interval, period; /* nanoseconds; an interval of 0 means no ticks */
    uint64_t count;           /* 0 is no limit */
    bool has_pace_operands;
    char **command; /* or NULL */
    pid_t pid;      /* or 0 */
};

struct ctr_session;

/* Parses the whole command line into the session's options. */
bool ctr_options_parse(struct ctr_session *session);
bool ctr_option_take(struct ctr_session *session, int option, const char *value);

/* Explains the word at which getopt_long has just failed. False. */
bool ctr_refuse_option(struct ctr_pool *pool, const char *word, const struct option *known,
                       bool lacks_value, struct ctr_error *error);

/* what names the value in a message. */
bool ctr_option_seconds(const char *text, const char *what, bool allows_zero, int64_t *nanoseconds,
                        struct ctr_error *error);
bool ctr_option_count(const char *text, const char *what, uint64_t lowest, uint64_t highest,
                      uint64_t *count, struct ctr_error *error);
