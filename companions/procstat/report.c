#include "report.h"

#include "base/clock.h"
#include "cli/say.h"
#include "report/header.h"

#include <inttypes.h>
#include <unistd.h>

enum {
    HEADING_BYTES = 70
};

bool report_open(struct report *report, const struct options *options, int argc, char **argv,
                 struct ctr_error *error)
{
    const struct ctr_destination destination = {&report->format, options->output, STDOUT_FILENO,
                                                .note = ctr_say, .note_fd = -1};

    *report = (struct report){options, .run = {"procstat", .started = ctr_clock(CLOCK_REALTIME)}};
    if (options->is_json) {
        report->format = options->drawing ? *options->drawing : ctr_json_format;
        report->run.metadata =
            json_pack("{ss ss so}", "version", CTR_RELEASE, "command", options->name, "argv",
                      ctr_json_strings((const char **)argv, (size_t)argc));
    }
    /* Arguments and environments hold secrets, so the file is private in every format. */
    report->format.style = CTR_OUTPUT_PRIVATE;
    report->envelope = ctr_report_open(&report->run, &destination, error);
    if (report->envelope)
        report->out = options->drawing ? &report->drawn : ctr_report_text(report->envelope);
    else
        json_decref(report->run.metadata);
    return report->envelope;
}

bool report_flush(struct report *report)
{
    for (char *rest = ctr_buffer_text(&report->drawn); *rest;)
        ctr_report_record(report->envelope, json_loads(strsep(&rest, "\n"), 0, NULL));
    ctr_buffer_free(&report->drawn);
    return ctr_report_flush(report->envelope, &(struct ctr_error){0});
}

bool report_close(struct report *report, int status, struct ctr_error *error)
{
    bool is_closed = ctr_report_close(report->envelope, status, error);

    json_decref(report->run.metadata);
    return is_closed;
}

static void add_arguments(struct ctr_buffer *out, const ctr_names *arguments, bool is_whole)
{
    struct ctr_buffer line = {0};

    CTR_EACH (argument, *arguments) {
        ctr_buffer_add(&line, argument == arguments->items ? "" : " ");
        ctr_buffer_add(&line, *argument);
    }
    if (!is_whole && line.length > HEADING_BYTES)
        for (line.length = HEADING_BYTES;
             line.length && (line.data[line.length] & 0xc0) == 0x80;) /* inside a character */
            line.length--;
    ctr_buffer_add_printable(out, ctr_buffer_text(&line));
    ctr_buffer_free(&line);
}

void report_heading(struct report *report, struct target *target, bool is_whole)
{
    struct ctr_buffer *out = report->out;
    const char *core_path = target->operand->core_path;

    if (report->options->is_json) {
        json_t *members =
            json_pack("{so so so}", "name", ctr_json_string(target->name), "executable",
                      ctr_json_string(target->executable), "argv",
                      ctr_json_strings(target->arguments.items, target->arguments.count));

        if (core_path)
            json_object_set_new(members, "core", ctr_json_string(core_path));
        report_record(report, target, "process", members);
        return;
    }
    if (report->headings++ && is_whole)
        ctr_buffer_add(out, "\n");
    if (core_path)
        ctr_buffer_add_printable(out, ctr_pool_printf(&target->pool, "core '%s' of ", core_path));
    ctr_buffer_printf(out, "%d:\t", target->pid);
    add_arguments(out, &target->arguments, is_whole);
    ctr_buffer_add(out, "\n");
}

void report_record(struct report *report, const struct target *target, const char *type,
                   json_t *members)
{
    json_t *record = json_pack("{ss so}", "type", type, "pid",
                               target->pid ? json_integer(target->pid) : json_null());

    json_object_update(record, members);
    json_decref(members);
    ctr_buffer_add_json_line(report->out, record);
}

void report_failure(struct report *report, const struct target *target)
{
    if (report->options->is_json)
        report_record(report, target, "error",
                      json_pack("{so so}", "target", ctr_json_string(target->operand->text),
                                "message", ctr_json_string(target->error.message)));
}

json_t *address_json(uint64_t address)
{
    return json_sprintf("0x%" PRIx64, address);
}

json_t *unsigned_json(uint64_t number)
{
    return number > INT64_MAX ? json_sprintf("%" PRIu64, number) : json_integer((json_int_t)number);
}
