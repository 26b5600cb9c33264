/* procstat's command line. */
#pragma once

#include "base/error.h"

#include <stdint.h>
#include <sys/types.h>

struct ctr_session;
struct report;
struct target;

struct command {
    bool (*run)(struct report *report, struct target *target);
};

struct id_range {
    uint64_t first, last;
};

struct operand {
    const char *text;
    pid_t pid;                         /* 0 for a core file */
    const char *core_path;             /* or NULL */
    CTR_LIST(struct id_range) threads; /* none means all */
};

struct options {
    const struct command *command;
    const char *name; /* of the command */
    const char *output;
    bool is_json;
    const struct ctr_format *drawing; /* or NULL: the format that the JSON is turned into */
    CTR_LIST(struct operand) operands;

    struct {
        bool page_sizes, residence, nodes, swap;
        struct id_range addresses;
    } map;
    struct {
        bool arguments, environment, auxv, one_line, ascii;
    } args;
    struct {
        bool is_brief;
    } files;
    struct {
        bool groups, lines, never_stops, always_stops;
        uint64_t depth;
    } stack;
};

/* Leaves the options unset if the session's action is to print help or the like. */
bool options_parse(struct options *options, struct ctr_session *session);
bool operand_has_thread(const struct operand *operand, pid_t tid);
