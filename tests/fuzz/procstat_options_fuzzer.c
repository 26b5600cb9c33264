/* A command line, its words between NULs, as the monitors and procstat read it. Nothing is run. */
#include "cli/session.h"
#include "input.h"
#include "procstat/target.h"

#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const struct ctr_tool tool = {.name = "cpustat",
                                  .options = (const struct ctr_option[]){CTR_SHARED('c', events),
                                                                         CTR_SHARED(0, preset),
                                                                         CTR_SHARED(0, multiplex),
                                                                         CTR_SHARED(0, cpus),
                                                                         CTR_SHARED(0, by),
                                                                         CTR_SHARED(0, pid),
                                                                         CTR_SOLARIS_11_OPTIONS,
                                                                         CTR_MONITOR_OPTIONS,
                                                                         {0}},
                                  .takes_command = true,
                                  .takes_interval = true};
    struct ctr_session session = {.tool = &tool};
    ctr_names words = split_strings(&session.pool, (const char *)bytes, size);

    session.argc = (int)words.count;
    CTR_APPEND(&session.pool, words) = NULL;
    session.argv = (char **)words.items;
    if (session.argc) {
        struct ctr_session procstat = {.argc = session.argc, .argv = session.argv};

        options_parse(&(struct options){0}, &procstat);
        ctr_pool_free(&procstat.pool);
        ctr_options_parse(&session);
    }
    ctr_session_free(&session);
    return 0;
}
