/* One run of a tool, from its command line to its exit status. */
#pragma once

#include "cli/options.h"
#include "cli/say.h"
#include "cli/signals.h"

enum {
    CTR_EXIT_FAILURE = 1,
    CTR_EXIT_USAGE = 2,
    CTR_EXIT_WRAPPER_FAILURE = 125,
    CTR_EXIT_NOT_FOUND = 127,
    CTR_EXIT_INTERRUPTED = 128 + SIGINT
};

/* A front end: its options, and what it measures. */
struct ctr_tool {
    const char *name;
    const char *help; /* its examples and usage line; the options follow */
    const struct ctr_option *options;
    const struct ctr_subcommand *subcommands; /* ends with a zeroed one; or NULL */
    bool takes_command, takes_interval;       /* as operands; a count may follow the interval */
    const char *replay_advice; /* when a replay is given a live option; NULL names that option */
    const struct ctr_format *const *formats; /* the default first; NULL for ctr_row_formats */
    const void *format_options;
    /* The tools whose records it replays, ending with NULL; NULL for any tool's rows of counts. */
    const char *const *reads;
    int64_t default_interval;
    bool (*check_options)(struct ctr_session *session); /* once all are parsed; or NULL */
    bool (*measure)(struct ctr_session *session);
    bool (*list)(struct ctr_session *session); /* for --list; NULL lists events and presets */
};

struct ctr_session {
    const struct ctr_tool *tool;
    int argc;
    char **argv;
    struct ctr_pool pool;
    struct ctr_error error;
    struct ctr_options options;
    struct ctr_machine *machine;
    struct ctr_catalog catalog;
    struct ctr_builder builder;
    struct ctr_signals signals;

    struct ctr_run run;
    struct ctr_report *report;
    struct ctr_batch batch;
    int64_t start;       /* on the monotonic clock */
    int status;          /* to exit with, unless something fails */
    int stop_signal;     /* the last signal that asked for an end, or 0 */
    bool is_interrupted; /* a status of CTR_EXIT_INTERRUPTED is SIGINT's doing, and no exit's */
    bool awaits_command; /* the run has begun only when a later command has */
    bool lacks_command;  /* the error is that no program has the command's name */
};

static inline const struct ctr_format *const *ctr_formats_of(const struct ctr_tool *tool)
{
    return tool->formats ? tool->formats : ctr_row_formats;
}

int ctr_main(const struct ctr_tool *tool, int argc, char **argv);
/* Opens the machine and the catalog that the options name. */
bool ctr_session_open_machine(struct ctr_session *session);
void ctr_session_free(struct ctr_session *session);

/* Tells the user something about the numbers, once the report opens. */
#define ctr_session_note(session, ...) ctr_note(&(session)->builder, __VA_ARGS__)
/* Whether anything will show the run's metadata, threads' names and processes' costs. */
bool ctr_session_shows_metadata(const struct ctr_session *session);
/* The machine, the command line and the program that is measured. */
json_t *ctr_metadata_of_run(struct ctr_session *session);
/* A process's arguments between blanks, or NULL. It is valid until the machine's next read. */
const char *ctr_process_args(struct ctr_machine *machine, pid_t pid);
/* Opens the outputs and describes the run. ctr_main closes them. */
bool ctr_session_open_report(struct ctr_session *session);
/* Reports the batch's rows, and empties it. */
void ctr_session_emit(struct ctr_session *session);
/* Adds a row to the batch, at this time on the monotonic clock. */
struct ctr_row *ctr_session_row(struct ctr_session *session, enum ctr_row_type type, int set,
                                int64_t now);
/* So that no counter or report becomes our stderr, nor a command's, because that was closed. */
void ctr_fill_standard_descriptors(void);
