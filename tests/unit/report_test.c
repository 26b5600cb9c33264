#include "made_run.h"
#include "report/json_text.h"
#include "report/reader.h"
#include "report/report.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    SAME_FILE = -2 /* as note_fd: the report's own descriptor */
};

static struct ctr_buffer notes;

CTR_PRINTF(1, 2) static void take_note(const char *format, ...)
{
    char note[256];
    va_list values;

    va_start(values, format);
    vsnprintf(note, sizeof note, format, values);
    va_end(values);
    ctr_buffer_printf(&notes, "%s\n", note);
}

struct capture {
    struct ctr_report *report;
    int fd;
};

static struct capture start(struct made_run *made, const struct ctr_run *run,
                            struct ctr_destination destination)
{
    destination.fd = memfd_create("report", MFD_CLOEXEC);
    destination.note = take_note;
    destination.note_fd = destination.note_fd == SAME_FILE ? destination.fd : -1;
    notes.length = 0;

    struct ctr_report *report = ctr_report_open(run, &destination, &made->error);
    assert_non_null(report);
    ctr_report_start(report);
    return (struct capture){report, destination.fd};
}

static const char *finish(struct made_run *made, struct capture capture, int status)
{
    assert_true(ctr_report_close(capture.report, status, &made->error));

    size_t size = (size_t)lseek(capture.fd, 0, SEEK_END);
    char *text = CTR_NEW(&made->pool, char, size + 1);
    assert_int_equal(pread(capture.fd, text, size, 0), size);
    close(capture.fd);
    return text;
}

static const char *report_threads(struct made_run *made, const struct ctr_format *format,
                                  const char *by)
{
    made->run.layout = &threads_layout;
    made->run.display = (struct ctr_display){.by = by, .with_names = strcmp(by, "cgroup") != 0};

    struct capture capture = start(made, &made->run, (struct ctr_destination){format});
    ctr_report_rows(capture.report, thread_ticks(made, 1));
    ctr_report_rows(capture.report, thread_ticks(made, 2));
    return finish(made, capture, 0);
}

/* Two ticks, with a missing count and an estimate. */
static const char *report_cpus(struct made_run *made, const struct ctr_format *format)
{
    struct capture capture = start(made, &made->run, (struct ctr_destination){format});

    for (int second = 1; second <= 2; second++) {
        ctr_rows ticks = cpu_ticks(made, second);

        ticks.items[1]->counts[CYCLES] = ctr_missing("offline");
        ticks.items[2]->counts[CYCLES] = (struct ctr_count){
            .value = 300, .raw = 150, .coverage = CTR_WHOLE / 2, .quality = CTR_ESTIMATED};
        ctr_report_rows(capture.report, ticks);
    }
    return finish(made, capture, 3);
}

static void assert_has(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("no %s in:\n%.3000s", part, text);
}

static void pass_rows(void *report, ctr_rows rows)
{
    if (rows.items[0]->type != CTR_TOTAL)
        ctr_report_rows(report, rows);
}

static void pass_record(void *report, json_t *record)
{
    ctr_report_record(report, json_incref(record));
}

/* Replays the first bytes of a recording. */
static const char *replay(struct made_run *made, const char *recording, size_t length,
                          const struct ctr_format *format, struct ctr_ending *ending)
{
    int fd = memfd_create("recording", MFD_CLOEXEC);
    struct ctr_run run = {0};

    assert_int_equal(write(fd, recording, length), length);

    struct ctr_reader *reader =
        ctr_reader_open(ctr_pool_printf(&made->pool, "/proc/self/fd/%d", fd), &run, &made->error);
    assert_non_null(reader);

    struct capture capture = start(made, &run, (struct ctr_destination){format});
    assert_true(ctr_reader_read(reader,
                                &(struct ctr_visitor){capture.report, pass_rows, pass_record},
                                ending, &made->error));

    const char *text = finish(made, capture, ending->status);
    ctr_reader_close(reader);
    close(fd);
    return text;
}

static void text_has_the_declared_columns(void **state)
{
    assert_string_equal(report_threads(*state, &ctr_text_format, "process"),
                        "   time    pid event    cycles instructions       ipc cgroup name\n"
                        "  1.000     10  tick       400          200      0.50 /db server\n"
                        "  1.000     20  tick       100          300      3.00 /db backup\n"
                        "  2.000     30  tick       500         1500      3.00 /web proxy\n"
                        "  2.000    all total      1000         2000      2.00\n");
    assert_string_equal(report_threads(*state, &ctr_text_format, "cgroup"),
                        "   time event    cycles instructions       ipc cgroup\n"
                        "  1.000  tick       500          500      1.00 /db\n"
                        "  2.000  tick       500         1500      3.00 /web\n"
                        "  2.000 total      1000         2000      2.00\n");
    assert_has(report_threads(*state, &ctr_text_format, "thread"),
               "     10     11  tick       300");
}

static void csv_has_the_declared_columns(void **state)
{
    assert_string_equal(
        report_threads(*state, &ctr_csv_format, "process"),
        "type,time,seconds,cgroup,pid,name,set,cycles,instructions,ipc,ran,coverage,missing\n"
        "tick,1.000000000,1.000000000,/db,10,server,0,400,200,0.5,,,\n"
        "tick,1.000000000,0.005000000,/db,20,backup,0,100,300,3.0,,,\n"
        "tick,2.000000000,1.000000000,/web,30,proxy,0,500,1500,3.0,,,\n"
        "total,2.000000000,2.000000000,,,,0,1000,2000,2.0,,,\n");
    assert_has(report_threads(*state, &ctr_csv_format, "cgroup"),
               "\ntick,1.000000000,1.000000000,/db,0,500,500,1.0,,,\n");
}

static void json_has_the_kept_keys(void **state)
{
    const char *text = report_threads(*state, &ctr_json_format, "process");

    assert_has(text, "\"layout\":\"threads\"");
    assert_has(
        text,
        "\"cgroup\":\"/"
        "db\",\"pid\":10,\"name\":\"server\",\"members\":2,\"set\":0,\"counts\":{\"cycles\":400,");
    assert_has(text, "\"total\",\"time\":2.000000000,\"seconds\":2.000000000,\"members\":4,\"set\":"
                     "0,\"counts\":{\"cycles\":1000,");
    assert_has(report_threads(*state, &ctr_json_format, "cgroup"),
               "\"cgroup\":\"/db\",\"members\":3,\"set\":0,\"counts\":{\"cycles\":500,");
}

static void prometheus_adds_up_what_only_a_pid_tells_apart(void **state)
{
    static const char *const groupings[] = {"thread", "process", "cgroup"};
    static const char series[] = "made_events_total{cgroup=\"/db\",event=\"cycles\",mode=\"all\"} ";
    struct made_run *made = *state;

    made->run.layout = &threads_layout;
    for (size_t i = 0; i < CTR_LENGTH(groupings); i++) {
        made->run.display.by = groupings[i];

        struct capture capture =
            start(made, &made->run, (struct ctr_destination){&ctr_prometheus_format});
        ctr_report_rows(capture.report, thread_ticks(made, 1));

        const char *text = finish(made, capture, 0), *sample = strstr(text, series);
        assert_non_null(sample);
        assert_memory_equal(sample + strlen(series), "500\n", 4);
        assert_null(strstr(sample + 1, series));
        assert_has(text, "made_metric{cgroup=\"/db\",metric=\"ipc\"} 1.0\n");
    }
}

static void html_has_each_subject_and_the_total(void **state)
{
    const char *text = strstr(report_threads(*state, &ctr_html_format, "process"), "\"totals\":");

    assert_has(text, "\"subjects\":[\"pid10 server\",\"pid20 backup\",\"pid30 proxy\"]");
    assert_has(text, "{\"name\":\"cycles\",\"value\":\"1000\",\"rate\":500.0,");
    assert_has(text, "{\"name\":\"cycles\",\"isRate\":true,\"overall\":[500.00,500.00]");
    assert_has(strstr(report_threads(*state, &ctr_html_format, "cgroup"), "\"totals\":"),
               "\"subjects\":[\"all /db\",\"all /web\"]");
}

static void a_recording_replays_as_the_live_run_in_every_format(void **state)
{
    const char *recording = report_cpus(*state, &ctr_json_format);
    struct ctr_ending ending;

    for (const struct ctr_format *const *format = ctr_row_formats; *format; format++) {
        assert_string_equal(replay(*state, recording, strlen(recording), *format, &ending),
                            report_cpus(*state, *format));
        assert_false(ending.is_cut_off);
        assert_int_equal(ending.status, 3);
    }
}

static void a_recording_cut_anywhere_keeps_its_whole_rows(void **state)
{
    const char *recording = report_cpus(*state, &ctr_json_format);
    size_t ticks = 0;
    struct ctr_ending ending;

    for (const char *cut = strchr(recording, '\n') + 1; ticks < 8; cut++) {
        const char *text =
            replay(*state, recording, (size_t)(cut - recording), &ctr_csv_format, &ending);
        size_t shown = 0;

        /* A row is whole even without its newline. */
        ticks += *cut == '\n';
        while ((text = strstr(text + 1, "\ntick,")))
            shown++;
        assert_int_equal(shown, ticks);
        assert_true(ending.is_cut_off);
        assert_int_equal(ending.status, -1);
    }
}

static void records_need_no_rows_and_no_sets(void **state)
{
    struct ctr_run runs[] = {{.tool = "made"}, {.tool = "made", .read_by = "other"}};
    struct ctr_ending ending;

    for (size_t i = 0; i < CTR_LENGTH(runs); i++) {
        struct capture capture =
            start(*state, &runs[i], (struct ctr_destination){&ctr_json_format});

        /* With no rows in the run, this type is free for a record. */
        ctr_report_record(capture.report, json_pack("{ss si}", "type", "exit", "depth", 7));

        const char *recording = finish(*state, capture, 0);
        assert_has(recording,
                   "}\n{\"type\":\"exit\",\"depth\":7}\n{\"type\":\"end\",\"status\":0}\n");
        assert_string_equal(replay(*state, recording, strlen(recording), &ctr_json_format, &ending),
                            recording);
    }
}

static void add_options(struct ctr_sink *sink)
{
    ctr_buffer_add(&sink->output.text, sink->options);
}

static void a_format_gets_its_own_options(void **state)
{
    const struct ctr_format format = {.name = "options", .begin = add_options};
    const struct ctr_run run = {.tool = "made"};

    assert_string_equal(
        finish(*state,
               start(*state, &run, (struct ctr_destination){&format, .format_options = "wide"}), 0),
        "wide");
}

static void notes_go_to_the_caller_but_never_into_json(void **state)
{
    struct made_run *made = *state;

    CTR_APPEND(&made->pool, made->run.notes) = "100% made up";
    report_cpus(made, &ctr_json_format);
    assert_string_equal(ctr_buffer_text(&notes), "100% made up\nmissing cycles: offline\n");

    finish(
        made,
        start(made, &made->run, (struct ctr_destination){&ctr_json_format, .note_fd = SAME_FILE}),
        0);
    assert_int_equal(notes.length, 0);
    finish(
        made,
        start(made, &made->run, (struct ctr_destination){&ctr_text_format, .note_fd = SAME_FILE}),
        0);
    assert_string_equal(ctr_buffer_text(&notes), "100% made up\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        MADE_TEST(text_has_the_declared_columns),
        MADE_TEST(csv_has_the_declared_columns),
        MADE_TEST(json_has_the_kept_keys),
        MADE_TEST(prometheus_adds_up_what_only_a_pid_tells_apart),
        MADE_TEST(html_has_each_subject_and_the_total),
        MADE_TEST(a_recording_replays_as_the_live_run_in_every_format),
        MADE_TEST(a_recording_cut_anywhere_keeps_its_whole_rows),
        MADE_TEST(records_need_no_rows_and_no_sets),
        MADE_TEST(a_format_gets_its_own_options),
        MADE_TEST(notes_go_to_the_caller_but_never_into_json),
    };
    int failures = cmocka_run_group_tests_name("report", tests, NULL, NULL);

    ctr_buffer_free(&notes);
    return failures;
}
