/* A recording of callstat's, replayed and described. */
#include "callstat/request.h"
#include "callstat/text.h"
#include "cli/replay.h"
#include "input.h"

struct request request;

static void run(bool (*action)(struct ctr_session *), const char *path)
{
    static const struct ctr_companion companion = {.text_format = &text_format};
    static const struct ctr_tool tool = {.name = "callstat", .companion = &companion};
    struct ctr_session session = {
        .tool = &tool, .options = {.input = path, .destination = {&ctr_text_format, "/dev/null"}}};

    if (ctr_session_open_machine(&session))
        action(&session);
    ctr_session_free(&session);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const char *path = fuzz_file(bytes, size);

    request = (struct request){.top = size % 3, .in_milliseconds = size % 2};
    run(ctr_replay, path);
    run(ctr_describe_recording, path);
    return 0;
}
