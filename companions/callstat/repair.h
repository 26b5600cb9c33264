/* Takes what our probes have left behind out of a process's code. */
#pragma once

#include "callstat/sites.h"

/*
 * The kernel sets a file's probes in each new mapping, and on removing them puts back the
 * instructions that it first saw: those of the old content, if the file was written over.
 * This makes a mapping that has not yet been used agree with its file again.
 */
void repair_mapping(pid_t pid, const struct ctr_mapping *mapping, const struct code_file *file);
/*
 * A program that moves its code, as onto huge pages, copies the breakpoints too, and the kernel
 * does not know them there. This removes them. Returns whether any of the sites has moved.
 */
bool repair_moved_program(pid_t pid, const struct sym_space *space, const struct sites *sites);
