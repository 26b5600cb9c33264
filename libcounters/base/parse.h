/* Small pieces of text, read the same in every locale. */
#pragma once

#include "base/pool.h"

#include <limits.h>
#include <locale.h>
#include <stdint.h>
#include <string.h>

locale_t ctr_c_locale(void);

/* The whole text must be the number, with no sign. Base 0 follows C's prefixes. */
bool ctr_parse_count(const char *text, int base, uint64_t *count);
bool ctr_parse_real(const char *text, double *number);

/* Cuts blanks and line ends from both ends, in place. */
char *ctr_trim(char *text);
/* In place. Returns the text. */
char *ctr_lower(char *text);
/* Cuts the next item, trimmed, from a list. Commas in perf's pmu/.../ do not end one. */
char *ctr_next_item(char **rest);
/* Skips the byte order mark that some editors put first in a file. */
char *ctr_skip_mark(char *text);
/* What follows the prefix, in any letter case, or NULL. */
const char *ctr_after(const char *text, const char *prefix);
/* In "key: value" or "key=value" lines, the start of the key's first value, or NULL. */
const char *ctr_field(const char *lines, const char *key);
bool ctr_field_count(const char *lines, const char *key, uint64_t *count);

/* Whether a POSIX extended expression matches all of the text. */
bool ctr_matches_whole(const char *expression, const char *text);

/* Where a symbolic link points: `target`, or NULL with an empty target. */
const char *ctr_read_link(const char *link, char target[PATH_MAX]);
/* A directory's entries, sorted, less hidden ones. Empty if it cannot be read. */
ctr_names ctr_directory_names(struct ctr_pool *pool, int parent_fd, const char *path);
/* The paths of those that have the extension, such as ".json", in any letter case. */
ctr_names ctr_directory_files(struct ctr_pool *pool, const char *directory, const char *extension);
