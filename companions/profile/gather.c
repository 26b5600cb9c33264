#include "profile/gather.h"

#include "report/json_text.h"

enum {
    SPILL_SIZE = 64 << 10
};

bool gather_check(const struct ctr_run *run, struct ctr_error *error)
{
    const char *command = ctr_json_text(run->metadata, "command", "stack");

    return strcmp(command, "stack") == 0 ||
           ctr_misuse(error, "procstat %.50s takes no stacks; use procstat stack", command);
}

void gather_begin(struct ctr_sink *sink, unsigned detail)
{
    sink->state = CTR_NEW(&sink->pool, struct record_reader, 1);
    records_begin(sink->state, sink->run->tool, detail);
}

void gather_begin_flame(struct ctr_sink *sink)
{
    gather_begin(sink, KEEPS_CALLERS | STARTS_WITH_COMMAND);
}

void gather_record(struct ctr_sink *sink, json_t *record)
{
    records_read(sink->state, record);
}

struct profile *gathered(const struct ctr_sink *sink)
{
    return &((struct record_reader *)sink->state)->profile;
}

void gather_spill(struct ctr_sink *sink)
{
    /* The output keeps a failure until it is closed. */
    if (sink->output.text.length > SPILL_SIZE)
        ctr_output_flush(&sink->output, &(struct ctr_error){0});
}

void gather_end(struct ctr_sink *sink)
{
    records_end(sink->state);
}
