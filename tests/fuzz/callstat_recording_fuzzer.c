/* A recording of callstat's, replayed and described. */
#include "callstat/request.h"
#include "callstat/text.h"
#include "cli/replay.h"
#include "input.h"

struct request request;

static void run(bool (*action)(struct ctr_session *), const char *path)
{
    const struct ctr_tool tool = {.name = "callstat",
                                  .format_options = &request,
                                  .reads = (const char *const[]){"callstat", NULL}};
    struct ctr_session session = {
        .tool = &tool, .options = {.input = path, .destination = {&text_format, "/dev/null"}}};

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
