/*
 * In an x86-64 guest, chooses what the counters count. Its arguments are steps, run in order:
 *
 *   SETTING          see docs/guests.md; it holds for every CPU, and outlasts this program
 *   here             later settings are only for the CPU that this program is on
 *   spin MS          use that much more CPU time
 *   exec PROGRAM...  with the rest of the steps as its arguments
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../guest/rig/model/calls.h"

#include "../lib/workload.h"

static void choose(enum model_call call, const char *text)
{
    char setting[MODEL_SETTING_SIZE] = "";

    snprintf(setting, sizeof setting, "%s", text);
    if (!call_model(call, (uintptr_t)setting))
        errx(2, "'%s' is no setting, or this is no guest with counters", text);
}

int main(int argc, char **argv)
{
    enum model_call call = MODEL_POSE_ALL;

    for (int i = 1; i < argc; i++) {
        if (!strcmp(argv[i], "here")) {
            call = MODEL_POSE_HERE;
        } else if (!strcmp(argv[i], "spin") && i + 1 < argc) {
            spin_for(strtod(argv[++i], NULL), 100000);
        } else if (!strcmp(argv[i], "exec") && i + 1 < argc) {
            execvp(argv[i + 1], argv + i + 1);
            err(127, "%s", argv[i + 1]);
        } else {
            choose(call, argv[i]);
        }
    }
    return 0;
}
