#include "callstat/trace.h"

#include "base/clock.h"
#include "callstat/request.h"
#include "callstat/signatures.h"
#include "report/json_text.h"
#include "symbols/syscalls.h"

#include <fcntl.h>
#include <inttypes.h>

/* Nothing says how many arguments a function has, so this shows four, as truss does. */
#define FUNCTION_SIGNATURE "xxxx"

static const char *signature_for(struct trace *trace, uint64_t subject)
{
    if (SUBJECT_KIND(subject) != KIND_SYSCALL)
        return SUBJECT_KIND(subject) == KIND_FUNCTION ? FUNCTION_SIGNATURE : "";
    if (!ctr_map_get(&trace->signatures, subject))
        ctr_map_put(
            &trace->signatures, subject,
            (char *)signature_of(sym_syscall_name((int)subject, subject & SUBJECT_IS_32_BIT)));
    return ctr_map_get(&trace->signatures, subject);
}

static void add_path(struct ctr_buffer *text, const struct path *path)
{
    ctr_buffer_add(text, "\"");
    for (int i = 0; i < path->size - 1; i++) {
        if (path->text[i] == '"' || path->text[i] == '\\')
            ctr_buffer_add(text, "\\");
        ctr_buffer_add_n(text, &path->text[i], 1);
    }
    ctr_buffer_add(text, path->size == PATH_BYTES ? "\"..." : "\"");
}

static void add_number(struct ctr_buffer *text, char type, uint64_t value)
{
    if (type == 'f' && (int)value == AT_FDCWD)
        ctr_buffer_add(text, "AT_FDCWD");
    else if (type == 'f' || type == 'i')
        ctr_buffer_printf(text, "%d", (int)value);
    else if (type == 'l')
        ctr_buffer_printf(text, "%" PRId64, (int64_t)value);
    else if (type == 'o')
        ctr_buffer_printf(text, "%#o", (unsigned)value);
    else
        ctr_buffer_printf(text, "%#" PRIx64, value);
}

static json_t *arguments_of(struct trace *trace, const struct event *event)
{
    const char *signature = signature_for(trace, event->subject);
    bool has_paths = !sym_syscall_abi((int)event->subject, false); /* x32's are not read */
    json_t *arguments = json_array();

    for (size_t i = 0, paths = 0; signature[i]; i++) {
        const struct path *path = signature[i] == 'p' && has_paths
                                      ? &((const struct path_event *)event)->paths[paths++]
                                      : NULL;

        trace->text.length = 0;
        if (path && path->size > 0)
            add_path(&trace->text, path);
        else
            add_number(&trace->text, signature[i], event->arguments[i]);
        json_array_append_new(arguments, ctr_json_string(ctr_buffer_text(&trace->text)));
    }
    return arguments;
}

static void set_integer(json_t *record, const char *key, int64_t value)
{
    json_object_set_new(record, key, json_integer(value));
}

void trace_report(struct trace *trace, const struct event *event)
{
    enum kind kind = SUBJECT_KIND(event->subject);
    json_t *record = json_pack("{ss sf si si ss so}", "type", "trace", "time",
                               ctr_seconds((int64_t)event->time - trace->session->start), "pid",
                               event->pid, "tid", event->tid, "event",
                               event->type == EVENT_ENTER    ? "enter"
                               : event->type == EVENT_RETURN ? "return"
                                                             : "syscall",
                               "name", ctr_json_string(name_of(trace->names, event->subject)));
    char spare[16];

    trace->entries += event->type == EVENT_ENTER;
    if (request.follows_children)
        json_object_set_new(record, "follows", json_true());
    if (wants_probes())
        set_integer(record, "depth", event->depth);
    if (event->type != EVENT_RETURN && kind != KIND_METHOD)
        json_object_set_new(record, "arguments", arguments_of(trace, event));
    if (event->type == EVENT_EXEC) {
        set_integer(record, "argc", event->result);
    } else if (event->type == EVENT_SYSCALL && event->result < 0 &&
               event->result >= -LARGEST_ERRNO) {
        set_integer(record, "errno", -event->result);
        json_object_set_new(record, "error", json_string(errno_name((int)-event->result, spare)));
    } else if (event->type == EVENT_SYSCALL ||
               (event->type == EVENT_RETURN && kind == KIND_FUNCTION)) {
        set_integer(record, "result", event->result);
    }
    ctr_report_record(trace->session->report, record);
}

void trace_free(struct trace *trace)
{
    ctr_hash_clear(&trace->signatures);
    ctr_buffer_free(&trace->text);
}
