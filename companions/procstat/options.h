/* procstat's command line. */
#pragma once

#include "base/error.h"

#include <stdint.h>
#include <sys/types.h>

struct report;
struct target;

struct command {
    const char *name, *letters;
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
    const char *answer; /* the help or the version, when that is all that was asked */
    const char *output;
    bool is_json;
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

bool options_parse(struct options *options, struct ctr_pool *pool, int argc, char **argv,
                   struct ctr_error *error);
bool operand_has_thread(const struct operand *operand, pid_t tid);
