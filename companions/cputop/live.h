/* The view on a terminal. There is one screen, and all of these do nothing until it is open. */
#pragma once

#include "cputop/cputop.h"

/* Whether the descriptor and stdin are a terminal that we may take over. */
bool live_is_possible(int fd);
/* False if the terminal's type is unknown. is_shared means that a command writes to it too. */
bool live_open(int fd, const struct profile *profile, const struct ctr_run *run, bool is_shared);
void live_update(void);
/* False once the user has quit. */
bool live_take_keys(void);
/* After a change of size, or after stepping aside. */
void live_redraw(void);
void live_step_aside(void);
void live_close(void);
