/* The options that the tools share, each with one long name and one meaning. */
#pragma once

#include "cli/option_table.h"
#include "count/sets.h"
#include "report/report.h"

struct ctr_options {
    enum ctr_action action;
    const struct ctr_subcommand *subcommand; /* or NULL */
    CTR_LIST(struct ctr_given) given;
    struct ctr_destination destination;
    struct ctr_display display;
    const char *input; /* the recording to replay or describe */
    const char *sysroot, *list_pattern;
    const char *completed_types; /* for completion, --list prints just the names of these records */
    ctr_names event_dirs, metrics;
    ctr_choices choices;
    bool multiplexes, with_tsc, is_dry_run, watches, is_debugging;

    int64_t interval, period; /* nanoseconds; an interval of 0 means no ticks */
    uint64_t count;           /* 0 is no limit */
    bool has_pace_operands;
    char **command; /* or NULL */
    pid_t pid;      /* or 0 */
};

/* Parses the whole command line into the session's options. */
bool ctr_options_parse(struct ctr_session *session);

extern const struct ctr_option ctr_events_option, ctr_preset_option, ctr_multiplex_option,
    ctr_tsc_option, ctr_metric_option, ctr_pid_option, ctr_cpus_option, ctr_by_option,
    ctr_aggregate_option, ctr_mean_option, ctr_sort_option, ctr_top_option, ctr_row_limit_option,
    ctr_no_header_option, ctr_watch_option, ctr_format_option, ctr_output_option, ctr_record_option,
    ctr_replay_option, ctr_info_option, ctr_list_option, ctr_doctor_option, ctr_dry_run_option,
    ctr_event_dir_option, ctr_sysroot_option, ctr_debug_option, ctr_event_help_option,
    ctr_help_option, ctr_version_option;

/* The row for a shared option: its letter in this tool or 0, its name, and anything to change. */
#define CTR_SHARED(letter, id, ...)                       \
    {                                                     \
        letter, .shared = &ctr_##id##_option, __VA_ARGS__ \
    }

/* Solaris 11 gave these to both cpustat and trapstat. */
#define CTR_SOLARIS_11_OPTIONS                                                \
    CTR_SHARED('A', aggregate), CTR_SHARED('m', mean), CTR_SHARED('k', sort), \
        CTR_SHARED('o', row_limit), CTR_SHARED('O', record), CTR_SHARED('I', replay)

#define CTR_REPORT_OPTIONS                                                                      \
    CTR_SHARED(0, format), CTR_SHARED(0, output), CTR_SHARED(0, record), CTR_SHARED(0, replay), \
        CTR_SHARED(0, info)

#define CTR_EVENT_OPTIONS \
    CTR_SHARED(0, list), CTR_SHARED(0, doctor), CTR_SHARED(0, dry_run), CTR_SHARED(0, event_dir)

/* What every monitor takes. An earlier row can give one of them a letter. */
#define CTR_MONITOR_OPTIONS                                                                 \
    CTR_SHARED(0, metric), CTR_SHARED(0, sort), CTR_SHARED(0, top), CTR_SHARED(0, watch),   \
        CTR_REPORT_OPTIONS, CTR_EVENT_OPTIONS, CTR_SHARED(0, sysroot), CTR_SHARED(0, help), \
        CTR_SHARED(0, version)
