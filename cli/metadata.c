/* A run's metadata, with its command line and the program that it measures. */
#include "cli/session.h"

#include "machine/elf_notes.h"
#include "machine/pids.h"
#include "machine/program.h"
#include "report/json_text.h"
#include "report/metadata.h"

#include <limits.h>
#include <stdlib.h>

const char *ctr_process_args(struct ctr_machine *machine, pid_t pid)
{
    if (!ctr_machine_read(machine, "/proc/%d/cmdline", pid) || !machine->text.length)
        return NULL;
    for (size_t i = 0; i + 1 < machine->text.length; i++)
        if (!machine->text.data[i])
            machine->text.data[i] = ' ';
    return machine->text.data;
}

static json_t *metadata_of_program(struct ctr_session *session)
{
    char **command = session->options.command, resolved[PATH_MAX];
    const char *path = command ? ctr_find_program(&session->pool, command[0])
                               : CTR_PROC_PATH(session->options.pid, "exe");
    json_t *metadata = json_object();

    if (command) {
        json_object_set_new(metadata, "argv",
                            ctr_json_strings((const char *const *)command,
                                             (size_t)(session->argv + session->argc - command)));
    } else {
        json_object_set_new(metadata, "pid", json_integer(session->options.pid));
        ctr_metadata_set(metadata, "args",
                         ctr_process_args(session->machine, session->options.pid));
    }
    if (path && realpath(path, resolved)) {
        ctr_metadata_set(metadata, "executable", resolved);
        ctr_metadata_set(metadata, "build_id",
                         ctr_file_build_id(path, (char[CTR_BUILD_ID_SIZE]){0}));
    }
    return metadata;
}

json_t *ctr_metadata_of_run(struct ctr_session *session)
{
    json_t *metadata = ctr_metadata_new(session->machine, (const char *const *)session->argv,
                                        (size_t)session->argc);

    if (session->options.command || session->options.pid)
        json_object_set_new(metadata, "program", metadata_of_program(session));
    return metadata;
}
