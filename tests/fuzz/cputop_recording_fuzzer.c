/* A recording of cputop's, in every report. */
#include "cli/replay.h"
#include "cputop/cputop.h"
#include "input.h"

struct request request;

static bool list_sampled(struct ctr_session *session)
{
    return list_symbols(session, session->options.input);
}

static void run(bool (*action)(struct ctr_session *), const char *path,
                const struct ctr_format *format)
{
    const struct ctr_tool tool = {
        .name = "cputop", .reads = (const char *const[]){"cputop", "callstat", "procstat", NULL}};
    struct ctr_session session = {.tool = &tool,
                                  .options = {.input = path, .destination = {format, "/dev/null"}}};

    if (ctr_session_open_machine(&session))
        action(&session);
    ctr_session_free(&session);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const struct request texts[] = {
        {.keys = 1 << BY_SYMBOL, .shows_graph = true, .graph = {GRAPH_FRACTAL, 0.5}},
        {.keys = 1 << BY_OBJECT, .shows_graph = true, .graph = {GRAPH_WHOLE, 0, true}},
        {.keys = 1 << BY_THREAD | 1 << BY_CPU, .shows_graph = true, .graph = {GRAPH_FLAT}},
        {.annotated = "spin"},
    };
    const char *path = fuzz_file(bytes, size);

    for (size_t i = 0; i < CTR_LENGTH(texts); i++) {
        request = texts[i];
        request.filter = "";
        run(ctr_replay, path, &text_format);
    }
    run(ctr_replay, path, &folded_format);
    run(ctr_replay, path, &flame_format);
    run(ctr_describe_recording, path, &text_format);
    run(list_sampled, path, &text_format);
    return 0;
}
