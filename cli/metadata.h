/* A run's metadata, with its command line and the program that it measures. */
#pragma once

#include "cli/session.h"

json_t *ctr_metadata_of_run(struct ctr_session *session);
/* A process's arguments between blanks, or NULL. It is valid until the machine's next read. */
const char *ctr_process_args(struct ctr_machine *machine, pid_t pid);
