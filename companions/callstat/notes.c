#include "callstat/notes.h"

#include "report/json_text.h"

#include <stdio.h>

size_t note_gaps;

void note(struct ctr_session *session, const char *format, ...)
{
    size_t known = session->run.notes.count;
    char text[sizeof session->error.message];
    va_list values;

    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    ctr_session_note(session, "%s", text);
    if (!session->report || session->run.notes.count == known)
        return;
    /* So that it follows the traces that came before it. */
    ctr_report_flush(session->report, &(struct ctr_error){0});
    ctr_report_record(session->report,
                      json_pack("{ss so}", "type", "note", "text", ctr_json_string(text)));
}
