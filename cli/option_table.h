/*
 * An option is declared once, as a row of a table. The parser, --help and shell completion all
 * read that row. Giving an option sets its action and flag, stores its value and then calls its
 * function; a row has whichever of these it needs.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <stdint.h>

struct ctr_session;

enum ctr_action {
    CTR_MEASURE,
    CTR_REPLAY,
    CTR_INFO,
    CTR_LIST_EVENTS,
    CTR_DOCTOR,
    CTR_HELP,
    CTR_EVENT_HELP,
    CTR_VERSION,
    CTR_COMPLETE
};

enum ctr_option_trait {
    CTR_LIVE_ONLY = 1 << 0,      /* a replay cannot honour it */
    CTR_REPEATABLE = 1 << 1,     /* a second value adds to the first */
    CTR_ALLOWS_ZERO = 1 << 2,    /* of a count or seconds */
    CTR_EXCLUSIVE = 1 << 3,      /* only one of a tool's options with this trait may be given */
    CTR_OTHER_MODE = 1 << 4,     /* the same, among the shared options that replace measuring */
    CTR_FIRST_OWN_TRAIT = 1 << 5 /* a tool may define more, for ctr_last_given */
};

enum ctr_value_kind {
    CTR_NOT_STORED,
    CTR_AS_FLAG,
    CTR_AS_TEXT,
    CTR_AS_LIST,
    CTR_AS_INT,
    CTR_AS_COUNT,
    CTR_AS_SECONDS /* kept as nanoseconds */
};

/* A table ends with a zeroed row. */
struct ctr_option {
    char letter;       /* or 0 */
    const char *name;  /* the long one, or NULL */
    const char *value; /* its name in the help, in brackets if optional; NULL for a flag */
    const char *help;  /* %s stands for the choices */
    /* The row is this shared option, with its own letter, and any other help, choices or traits. */
    const struct ctr_option *shared;

    unsigned short traits, action, kind;
    unsigned short offset; /* in struct ctr_options, if there is no variable */
    void *variable;
    bool *sets; /* a further flag */
    bool (*take)(struct ctr_session *session, const char *value);

    const char *what;    /* names a number in messages */
    uint64_t highest;    /* of a count; 0 is INT32_MAX */
    const char *refusal; /* the message for a bad number, or for a text outside the choices */
    const char *choices; /* such as "text, json" */
    const char *(*find_choices)(struct ctr_session *session); /* if they vary between tools */
    const char *listed; /* instead: the types of --list's records that name them, such as "event" */
};

/* The variable's type decides how the value is parsed. */
/* clang-format off */
#define CTR_KIND_OF(variable)                                                                 \
    _Generic(variable, bool: CTR_AS_FLAG, const char *: CTR_AS_TEXT, ctr_names: CTR_AS_LIST,  \
             int: CTR_AS_INT, uint64_t: CTR_AS_COUNT, int64_t: CTR_AS_SECONDS)
/* clang-format on */
#define CTR_STORE(target) .kind = CTR_KIND_OF(target), .variable = &(target)
#define CTR_STORE_OPTION(field)                            \
    .kind = CTR_KIND_OF(((struct ctr_options *)0)->field), \
    .offset = offsetof(struct ctr_options, field)

struct ctr_subcommand {
    const char *name;
    const struct ctr_option *options; /* besides the tool's */
    const void *data;                 /* for the tool */
};

/* An option on the command line. */
struct ctr_given {
    const char *name, *words; /* to quote, without and with the value */
    unsigned traits;
    const void *setting; /* what it decides, or NULL if no other option can undo it */
    const char *value;
};

typedef CTR_LIST(const struct ctr_option *) ctr_option_rows;

/* Adds a table, which may be NULL. Of two rows for one shared option, the first is kept. */
void ctr_add_option_rows(struct ctr_pool *pool, ctr_option_rows *rows,
                         const struct ctr_option *table);
/* The tool's rows, and its subcommand's once that is known. */
ctr_option_rows ctr_option_rows_of(struct ctr_session *session);
/* The row, filled in from its shared option. */
struct ctr_option ctr_option_of(const struct ctr_option *row);
/* Between commas, or "". */
const char *ctr_option_choices(struct ctr_session *session, const struct ctr_option *option);
const struct ctr_subcommand *ctr_subcommand_named(const struct ctr_session *session,
                                                  const char *name);

/* Parses from argv[*next] to the end, or to a command or subcommand, where it leaves *next. */
bool ctr_take_options(struct ctr_session *session, int *next, ctr_names *operands);
/* The name of the last option given that has the trait, or NULL. */
const char *ctr_last_given(const struct ctr_session *session, unsigned trait);
/* For a take function: names the setting that this value decides, if that varies. */
void ctr_option_decides(struct ctr_session *session, const void *setting, const char *value);

/* What this tool takes in place of an option or word of perf's, or NULL. */
const char *ctr_habit_advice(const char *tool, const char *word);

/* what names the value in a message. */
bool ctr_option_seconds(const char *text, const char *what, bool allows_zero, int64_t *nanoseconds,
                        struct ctr_error *error);
bool ctr_option_count(const char *text, const char *what, uint64_t lowest, uint64_t highest,
                      uint64_t *count, struct ctr_error *error);

/* Prints the help, version or completions, as the action says, and then any more text. */
bool ctr_help(struct ctr_session *session,
              bool (*add_more)(struct ctr_session *, struct ctr_buffer *));
void ctr_add_completions(struct ctr_session *session, struct ctr_buffer *text);
/* Adds a blank and the word, on a new line indented by margin if it would not fit. */
void ctr_add_wrapped(struct ctr_buffer *text, const char *word, int margin);
