#include "cli/session.h"

#include "base/clock.h"
#include "cli/listing.h"
#include "cli/replay.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

bool ctr_session_shows_metadata(const struct ctr_session *session)
{
    return session->options.destination.format->shows_metadata ||
           session->options.destination.recording;
}

static void describe_live_run(struct ctr_session *session)
{
    struct ctr_run *run = &session->run;

    run->tool = session->tool->name;
    run->display = session->options.display;
    if (run->layout && run->layout->keys & CTR_ID(CTR_CPU) &&
        (ctr_session_shows_metadata(session) || run->display.by || run->display.bins))
        run->topology = *ctr_topology(session->machine);
    if (ctr_session_shows_metadata(session))
        run->metadata = ctr_metadata_of_run(session);
    run->read_by = run->layout ? NULL : run->tool;
    run->started = ctr_clock(CLOCK_REALTIME);
}

bool ctr_session_open_report(struct ctr_session *session)
{
    struct ctr_destination destination = session->options.destination;

    if (!session->run.metadata)
        describe_live_run(session);
    destination.format_options = session->tool->format_options;
    destination.note = ctr_say;
    destination.note_fd = STDERR_FILENO;
    if (session->options.watches)
        destination.format = &ctr_watch_format;
    session->report = ctr_report_open(&session->run, &destination, &session->error);
    return session->report;
}

struct ctr_row *ctr_session_row(struct ctr_session *session, enum ctr_row_type type, int set,
                                int64_t now)
{
    struct ctr_row *row = ctr_batch_add(&session->batch, type,
                                        set == CTR_NONE ? NULL : session->run.sets.items[set], set);

    row->time = now - session->start;
    return row;
}

void ctr_session_emit(struct ctr_session *session)
{
    ctr_rows rows = session->batch.rows;
    /* All but ticks go one by one, as in a replay, so that columns widen at the same row. */
    size_t step = rows.count && rows.items[0]->type == CTR_TICK ? rows.count : 1;

    for (size_t i = 0; i < rows.count; i += step)
        ctr_report_rows(session->report, (ctr_rows){rows.items + i, step});
    session->batch.rows.count = 0;
}

void ctr_fill_standard_descriptors(void)
{
    int fd;

    do
        fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    while (fd >= 0 && fd <= STDERR_FILENO);
    if (fd >= 0)
        close(fd);
}

bool ctr_session_open_machine(struct ctr_session *session)
{
    const char *root = session->options.sysroot;
    struct stat status;

    if (root && (stat(root, &status) != 0 || !S_ISDIR(status.st_mode)))
        return ctr_misuse(&session->error,
                          "--sysroot needs a directory that holds proc/ and sys/, and '%s' is none",
                          root);
    session->machine = ctr_machine_new(root);
    session->catalog.machine = session->machine;
    session->builder = (struct ctr_builder){&session->catalog, &session->pool, &session->error,
                                            &session->run.notes};
    CTR_EACH (directory, session->options.event_dirs)
        if (!ctr_catalog_add_directory(&session->catalog, *directory, &session->error))
            return false;
    return true;
}

void ctr_session_free(struct ctr_session *session)
{
    json_decref(session->run.metadata);
    ctr_machine_free(session->machine);
    ctr_pool_free(&session->batch.pool);
    ctr_pool_free(&session->pool);
}

static bool act(struct ctr_session *session)
{
    bool (*list)(struct ctr_session *) =
        session->tool->list ? session->tool->list : ctr_list_events;

    switch (session->options.action) {
    case CTR_LIST_EVENTS:
        return list(session);
    case CTR_COMPLETE:
        return ctr_help(session, NULL) && (!session->options.completed_types || list(session));
    case CTR_DOCTOR:
        return ctr_doctor(session);
    case CTR_HELP:
    case CTR_VERSION:
        return ctr_help(session, NULL);
    case CTR_EVENT_HELP:
        return ctr_help(session, ctr_add_event_help);
    case CTR_REPLAY:
        return ctr_replay(session);
    case CTR_INFO:
        return ctr_describe_recording(session);
    default:
        return session->tool->measure(session);
    }
}

/* As after `| head`, which is no news to the user. */
static bool has_reader_left(const struct ctr_error *error)
{
    struct pollfd output = {STDOUT_FILENO, 0, 0};

    return error->code == EPIPE && poll(&output, 1, 0) == 1;
}

static int fail(struct ctr_session *session)
{
    const struct ctr_error *error = &session->error;

    if (session->report)
        ctr_report_step_aside(session->report);

    if (session->options.is_debugging)
        ctr_say("%s [errno %d: %s]", error->message, error->code, strerror(error->code));
    else if (!has_reader_left(error))
        ctr_say("%s", error->message);
    if (session->lacks_command)
        return CTR_EXIT_NOT_FOUND;
    return error->is_usage ? CTR_EXIT_USAGE : ctr_failure_status;
}

int ctr_main(const struct ctr_tool *tool, int argc, char **argv)
{
    struct ctr_session session = {.tool = tool, .argc = argc, .argv = argv};

    ctr_fill_standard_descriptors();
    ctr_say_as(tool->name);

    bool is_well = ctr_options_parse(&session);
    session.signals.watches_suspend =
        session.options.watches && !session.options.display.with_threads;
    ctr_failure_status = session.options.command ? CTR_EXIT_WRAPPER_FAILURE : CTR_EXIT_FAILURE;
    is_well = is_well && ctr_session_open_machine(&session) && act(&session);

    int status = is_well ? session.status : fail(&session);
    struct ctr_report *report = session.report;
    session.report = NULL;
    if (report && !ctr_report_close(report, status, &session.error) && is_well)
        status = fail(&session);
    ctr_session_free(&session);
    if (session.is_interrupted && status == CTR_EXIT_INTERRUPTED)
        ctr_signals_die(SIGINT);
    return status;
}
