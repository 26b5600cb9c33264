/* The text report: a table with call graphs, or one function's lines. */
#include "cli/say.h"
#include "cputop/annotate.h"
#include "cputop/cputop.h"
#include "cputop/live.h"
#include "profile/gather.h"
#include "profile/summary.h"

static bool has_failed;

bool text_report_has_failed(void)
{
    return has_failed;
}

static void begin(struct ctr_sink *sink)
{
    static const unsigned needs[SORT_KEYS] = {[BY_SYMBOL] = KEEPS_CALLERS,
                                              [BY_OBJECT] = KEEPS_CALLERS,
                                              [BY_COMMAND] = KEEPS_COMMANDS,
                                              [BY_THREAD] = KEEPS_COMMANDS | KEEPS_THREADS,
                                              [BY_CPU] = KEEPS_CPUS};
    unsigned detail = request.shows_graph ? KEEPS_CALLERS : 0;

    for (enum sort_key key = 0; key < SORT_KEYS; key++)
        detail |= request.keys >> key & 1 ? needs[key] : 0;
    gather_begin(sink, request.annotated ? 0 : detail);
}

static void end_line(void *context)
{
    struct ctr_sink *sink = context;

    ctr_buffer_add(&sink->output.text, "\n");
    gather_spill(sink);
}

static void add_table(struct ctr_sink *sink)
{
    struct ctr_buffer *text = &sink->output.text;
    struct ranking ranking;

    ranking_make(&ranking, gathered(sink), request.keys, request.filter);
    ranking_add_line(&ranking, NULL, true, text);
    end_line(sink);
    for (size_t i = 0; i < ranking.entries.count && (!request.top || i < request.top); i++) {
        const struct entry *entry = ranking.entries.items[i];

        ranking_add_line(&ranking, entry, true, text);
        end_line(sink);
        if (request.shows_graph && gathered(sink)->has_chains &&
            100 * entry->self >= request.graph.min_percent * ranking.whole) {
            call_graph_add(&ranking, entry, &request.graph,
                           (struct line_sink){text, end_line, sink});
            end_line(sink);
        }
    }
    ranking_free(&ranking);
}

static void end(struct ctr_sink *sink, int status)
{
    const struct profile *profile = gathered(sink);
    struct ctr_buffer *text = &sink->output.text;
    struct ctr_error error;

    (void)status;
    /* With no summary, sampling never began. */
    if ((profile->seconds > 0 || profile->samples) && !request.has_quit) {
        ctr_buffer_add(text, "# ");
        add_profile_summary(profile, event_of(sink->run), text);
        ctr_buffer_add(text, "\n");
        if (request.shows_graph && !profile->has_chains)
            ctr_buffer_add(text, "# no call graphs, as this was recorded with --stack-size 0\n");
        if (!request.annotated) {
            add_table(sink);
        } else if (!annotation_add(profile, request.annotated, text, &error)) {
            ctr_say("%s", error.message);
            has_failed = true;
        }
    }
    gather_end(sink);
}

static void redraw(struct ctr_sink *sink)
{
    (void)sink;
    live_redraw();
}

static void step_aside(struct ctr_sink *sink)
{
    (void)sink;
    live_step_aside();
}

const struct ctr_format text_format = {
    .name = "text",
    .check = gather_check,
    .begin = begin,
    .record = gather_record,
    .redraw = redraw,
    .step_aside = step_aside,
    .end = end,
};
