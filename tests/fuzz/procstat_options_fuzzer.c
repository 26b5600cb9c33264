/* A command line, its words between NULs, as the monitors and procstat read it. Nothing is run. */
#include "cli/session.h"
#include "input.h"
#include "procstat/target.h"

#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const struct ctr_tool tool = {
        .name = "cpustat",
        .short_options = "c:" CTR_SOLARIS_11_LETTERS,
        .synonyms =
            (const struct ctr_synonym[]){{'c', CTR_OPT_EVENTS}, CTR_SOLARIS_11_SYNONYMS, {0}},
        .features = CTR_TAKES_SETS | CTR_TAKES_CPUS | CTR_TAKES_GROUPS | CTR_TAKES_COMMAND |
                    CTR_TAKES_PACE};
    struct ctr_session session = {.tool = &tool};
    ctr_names words = split_strings(&session.pool, (const char *)bytes, size);

    session.argc = (int)words.count;
    CTR_APPEND(&session.pool, words) = NULL;
    session.argv = (char **)words.items;
    if (session.argc) {
        options_parse(&(struct options){0}, &session.pool, session.argc, session.argv,
                      &session.error);
        optind = 0;
        ctr_options_parse(&session);
    }
    ctr_session_free(&session);
    return 0;
}
