/* -u LIB:PATTERN: which files and functions are meant, and whether any were found. */
#pragma once

#include "callstat/code_file.h"
#include "callstat/request.h"
#include "cli/session.h"

/* Adds one to the request. */
bool choices_add(struct ctr_session *session, const char *text);
bool choice_has_file(const struct function_choice *choice, const struct code_file *file);
/* Also records which patterns have matched. */
bool choice_takes_function(struct function_choice *choice, const char *linked_name,
                           const char *name);
void choices_tell_idle_exclusions(struct ctr_session *session);
/* Whether no library that is yet to be loaded can match. */
bool choices_have_all_files(void);
/* False, with the reason, if one has matched nothing. */
bool choices_check(struct ctr_error *error);
