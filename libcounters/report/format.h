/* What each output format implements. A format only adds text; the report writes it out. */
#pragma once

#include "report/output.h"
#include "view/run.h"

struct ctr_sink {
    const struct ctr_format *format;
    const struct ctr_run *run;
    const void *options; /* from the destination, of a type that the format chooses */
    struct ctr_output output;
    struct ctr_pool pool;
    void *state; /* the format's own */
};

struct ctr_format {
    const char *name;
    bool shows_metadata; /* it needs the run's metadata, topology and names of threads */
    bool shows_names;    /* it needs only the names */
    bool needs_sums;     /* its counts must run without a break, so sets cannot take turns */
    bool needs_terminal;
    bool keeps_quiet; /* programs parse it, so notes must stay out of its stream */
    enum ctr_output_style style;

    /* Any may be NULL, but a format for rows of counts needs rows. */
    bool (*check)(const struct ctr_run *run, struct ctr_error *error);
    void (*begin)(struct ctr_sink *sink);
    void (*rows)(struct ctr_sink *sink, ctr_rows rows);
    /* Any record but a row, such as a command's resource use. Its "type" says which. */
    void (*record)(struct ctr_sink *sink, json_t *record);
    void (*flush)(struct ctr_sink *sink); /* before its text is written */
    void (*redraw)(struct ctr_sink *sink);
    void (*step_aside)(struct ctr_sink *sink); /* gives the terminal back, until it next draws */
    void (*end)(struct ctr_sink *sink, int status);
};

static inline bool ctr_format_is_text(const struct ctr_format *format)
{
    return strcmp(format->name, "text") == 0;
}

/* JSON serves any run; the others show rows of counts. */
extern const struct ctr_format ctr_text_format, ctr_json_format, ctr_csv_format,
    ctr_prometheus_format, ctr_html_format, ctr_watch_format;
