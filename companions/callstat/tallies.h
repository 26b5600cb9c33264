/* The kernel's counts, read out and reported. They only grow, so an interval is a difference. */
#pragma once

#include "callstat/names.h"

struct entry {
    struct tally_key key;
    struct tally tally;
};

struct tallies {
    struct ctr_pool pool;
    CTR_LIST(struct entry) entries; /* by key, so that each total comes before its details */
};

/* Free them after a failure too. */
bool tallies_read(struct tallies *tallies, const struct kernel *kernel);
struct tally tallies_sum(const struct tallies *tallies, enum kind kind);
/* Whether any time is not shown, as it may be mostly the probes' own. */
bool tallies_have_probe_bound_times(const struct tallies *tallies);
/* A record of this type for each subject called since before; with a limit, so many of a kind. */
void tallies_report(const struct tallies *tallies, const struct tallies *before, const char *type,
                    struct names *names, uint64_t limit);
void tallies_free(struct tallies *tallies);
