/* -l: the language runtimes, their USDT probes, and what makes those fire. */
#pragma once

#include "callstat/code_file.h"
#include "callstat/kernel.h"

struct runtimes {
    struct kernel *kernel;
    unsigned probed, lacking; /* a bit for each that was found with probes, or without */
    int failure;              /* an errno value */
    char *ruby_file;          /* to remove, or NULL */
};

bool runtimes_choose(struct ctr_session *session, const char *name);
/* Changes our environment, which the command is about to inherit. */
bool runtimes_switch_on(struct runtimes *runtimes, struct ctr_session *session);
/* Whether it put any probe in the file. */
bool runtimes_probe(struct runtimes *runtimes, const struct code_file *file);
/* False, with the reason, if there is no probe. */
bool runtimes_check(const struct runtimes *runtimes, struct ctr_error *error);
/* Says why a runtime that has probes gave no calls, or no times. */
void runtimes_explain(const struct runtimes *runtimes, bool has_calls, bool has_times);
void runtimes_close(struct runtimes *runtimes);

const char *method_text(struct ctr_pool *pool, const struct method_name *method);
