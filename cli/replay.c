#include "cli/replay.h"

#include "base/clock.h"
#include "base/parse.h"
#include "cli/sets.h"
#include "report/json_text.h"
#include "report/reader.h"
#include "view/row_sums.h"

struct replay {
    struct ctr_session *session;
    ctr_cpus cpus; /* those asked for now, or none */
    struct ctr_row_sums regions;
    bool has_those_cpus, has_failed;
};

/*
 * A region's total with no members has its threads' seconds added up. When each was inside is not
 * recorded, so they are taken to have been there together.
 */
static void time_regions(struct replay *replay, ctr_rows rows)
{
    CTR_EACH (each, rows) {
        struct ctr_row *row = *each;
        struct ctr_subject region = row->subject;

        region.id[CTR_TID] = CTR_NONE;
        if (row->type == CTR_REGION && row->set != CTR_NONE)
            ctr_row_sums_add_member(&replay->regions, &replay->session->run, row, &region);

        const struct ctr_row *whole = row->type == CTR_TOTAL && !row->members
                                          ? ctr_row_sums_find(&replay->regions, row)
                                          : NULL;
        if (whole)
            row->span = whole->span;
    }
}

static void pass_rows(void *context, ctr_rows rows)
{
    struct replay *replay = context;
    struct ctr_session *session = replay->session;

    /* The report recomputes these, so they follow the options and exist in a cut-off file. */
    if (rows.items[0]->type == CTR_TOTAL && session->run.layout->totals)
        return;
    if (session->run.layout->keys & CTR_LABEL(CTR_REGION_PATH))
        time_regions(replay, rows);
    for (size_t i = 0; replay->cpus.count && !replay->has_those_cpus && i < rows.count; i++)
        replay->has_those_cpus = ctr_cpus_have(&replay->cpus, rows.items[i]->subject.id[CTR_CPU]);
    ctr_report_rows(session->report, rows);
    replay->has_failed = ctr_report_has_failed(session->report);
}

static void pass_record(void *context, json_t *record)
{
    ctr_report_record(((struct replay *)context)->session->report, json_incref(record));
}

static bool can_read(const struct ctr_tool *tool, const struct ctr_run *run)
{
    if (run->layout)
        return !tool->reads;
    for (const char *const *name = tool->reads; name && *name; name++)
        if (strcmp(*name, run->read_by ? run->read_by : run->tool) == 0)
            return true;
    return false;
}

struct ctr_reader *ctr_session_open_recording(struct ctr_session *session)
{
    const struct ctr_run *run = &session->run;
    const char *path = session->options.input;
    struct ctr_reader *reader = ctr_reader_open(path, &session->run, &session->error);

    if (!reader || can_read(session->tool, run))
        return reader;
    ctr_error_set(&session->error, EINVAL, false, "%s was recorded by %.50s", path, run->tool);
    if (run->layout)
        ctr_error_append(&session->error, "; read it with %.50s",
                         run->layout->read_by ? run->layout->read_by : run->tool);
    else if (run->read_by)
        ctr_error_append(&session->error, "; read it with %.50s", run->read_by);
    else
        ctr_error_append(&session->error, ", and holds nothing that %s reads", session->tool->name);
    ctr_reader_close(reader);
    return NULL;
}

static bool open_report(struct replay *replay)
{
    struct ctr_session *session = replay->session;
    const struct ctr_display *asked = &session->options.display;
    struct ctr_display *display = &session->run.display;

    /* This format needs every row, so the recorded --top, bins and --mean do not apply. */
    if (session->options.destination.format->needs_sums) {
        display->top = asked->top;
        display->bins = asked->bins;
        display->mean = asked->mean;
    }
    return (!asked->cpus ||
            ctr_cpus_choose(&session->pool, asked->cpus, &replay->cpus, &session->error)) &&
           ctr_session_add_metrics(session) && ctr_session_open_report(session);
}

static bool has_trap(const struct ctr_set *set, const char *name)
{
    CTR_EACH (event, set->events)
        if (ctr_key_is_named(event->key, name))
            return true;
    return false;
}

/* CPUs and traps can first appear on any line, so only the end tells that one never did. */
static bool check_choices(const struct replay *replay)
{
    struct ctr_session *session = replay->session;
    const struct ctr_display *asked = &session->options.display;

    if (asked->cpus && !replay->has_those_cpus)
        return ctr_misuse(&session->error, "%s has no row of CPU %.100s; see --info",
                          session->options.input, asked->cpus);
    for (char *rest = asked->only ? ctr_pool_copy(&session->pool, asked->only) : NULL; rest;) {
        const char *name = ctr_trim(strsep(&rest, ","));

        if (!has_trap(session->run.sets.items[0], name))
            ctr_say("%s has no trap '%.100s': it never fired, or has another name",
                    session->options.input, name);
    }
    return true;
}

bool ctr_replay(struct ctr_session *session)
{
    struct replay replay = {.session = session, .regions.keeps_longest = true};
    const struct ctr_visitor visitor = {&replay, pass_rows, pass_record, &replay.has_failed};
    struct ctr_ending ending = {.status = -1};

    if (session->options.watches)
        return ctr_misuse(
            &session->error,
            "--watch follows a live run; to see a recording over time, use --format html");
    session->run.display = session->options.display;

    struct ctr_reader *reader = ctr_session_open_recording(session);
    bool is_well = reader && open_report(&replay);
    if (is_well) {
        ctr_report_start(session->report);
        is_well = ctr_reader_read(reader, &visitor, &ending, &session->error);
    }
    if (session->report)
        is_well &= ctr_report_close(session->report, ending.status,
                                    is_well ? &session->error : &(struct ctr_error){0});
    session->report = NULL;
    if (is_well && ending.is_cut_off)
        ctr_say("%s was cut off: this is all up to its last whole line (line %zu, at %.3f s)",
                session->options.input, ending.lines, ctr_seconds(ending.time));
    is_well = is_well && check_choices(&replay);
    ctr_row_sums_free(&replay.regions);
    ctr_reader_close(reader);
    return is_well;
}
