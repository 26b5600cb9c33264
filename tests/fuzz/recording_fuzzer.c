/* A recording, replayed in every format and described. */
#include "busstat/text.h"
#include "cli/replay.h"
#include "input.h"
#include "trapstat/text.h"

static void run(bool (*action)(struct ctr_session *), const struct ctr_tool *tool, const char *path,
                const struct ctr_format *format)
{
    struct ctr_session session = {.tool = tool,
                                  .options = {.input = path, .destination = {format, "/dev/null"}}};

    if (ctr_session_open_machine(&session))
        action(&session);
    ctr_session_free(&session);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const struct ctr_tool trapstat = {.name = "trapstat",
                                             .format_options = &ctr_trap_tables};
    static const struct ctr_tool busstat = {.name = "busstat", .format_options = &ctr_device_lines};
    const char *path = fuzz_file(bytes, size);

    run(ctr_describe_recording, &trapstat, path, &ctr_text_format);
    run(ctr_replay, &busstat, path, &ctr_text_format);
    for (const struct ctr_format *const *format = ctr_row_formats; *format; format++)
        run(ctr_replay, &trapstat, path, *format);
    return 0;
}
