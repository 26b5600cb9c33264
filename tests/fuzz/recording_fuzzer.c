/* A recording, replayed in every format and described. */
#include "cli/replay.h"
#include "input.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const struct ctr_format *const formats[] = {&ctr_text_format,       &ctr_text_format,
                                                       &ctr_json_format,       &ctr_csv_format,
                                                       &ctr_prometheus_format, &ctr_html_format};
    static const struct ctr_tool tool = {.name = "cpustat"};
    const char *path = fuzz_file(bytes, size);

    for (size_t i = 0; i < CTR_LENGTH(formats); i++) {
        struct ctr_session session = {
            .tool = &tool, .options = {.input = path, .destination = {formats[i], "/dev/null"}}};

        if (ctr_session_open_machine(&session))
            (i ? ctr_replay : ctr_describe_recording)(&session);
        ctr_session_free(&session);
    }
    return 0;
}
