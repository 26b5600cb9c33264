/* Words that mean something else to perf, strace and their like. */
#pragma once

/* What this tool wants in the word's place, or NULL. */
const char *ctr_habit_advice(const char *tool, const char *word);
