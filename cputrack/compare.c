#include "cputrack/compare.h"

#include "base/clock.h"
#include "report/json_text.h"
#include "report/reader.h"

#include <math.h>
#include <strings.h>

const char *const ctr_side_names[] = {"measured", "other"};

/* An event, a metric, or with neither the elapsed time. */
struct ctr_figure {
    const char *name;
    int set, event, metric;
    const struct ctr_gate *gate;
    struct ctr_sample samples[CTR_SIDES];
    bool is_estimated, has_gaps[CTR_SIDES];
};

static void add_value(struct ctr_figure *figure, enum ctr_side side, const struct ctr_row *row,
                      int event, int metric)
{
    double value = metric >= 0 ? row->metrics[metric] : ctr_seconds(row->span);

    if (event >= 0) {
        const struct ctr_count *count = ctr_row_count(row, (size_t)event);

        value = ctr_has_value(count) && !count->missing_parts ? (double)count->value : NAN;
        figure->is_estimated |= count->quality == CTR_ESTIMATED;
    }
    for (size_t i = 0; metric >= 0 && i < row->width; i++)
        figure->is_estimated |= row->counts[i].quality == CTR_ESTIMATED;
    if (isnan(value))
        figure->has_gaps[side] = true;
    else
        ctr_sample_add(&figure->samples[side], value);
}

void ctr_comparison_add(struct ctr_comparison *comparison, enum ctr_side side, struct ctr_row *row)
{
    ctr_row_evaluate(row, ctr_set_of(&comparison->session->run, row), 1);
    CTR_EACH (figure, comparison->figures)
        if (figure->set == row->set)
            add_value(figure, side, row, figure->event, figure->metric);
}

static void list_figures(struct ctr_comparison *comparison)
{
    struct ctr_session *session = comparison->session;

    for (int index = 0; (size_t)index < session->run.sets.count; index++) {
        const struct ctr_set *set = session->run.sets.items[index];

        for (int i = 0; (size_t)i < set->events.count; i++)
            CTR_APPEND(&session->pool, comparison->figures) = (struct ctr_figure){
                .name = set->events.items[i].key, .set = index, .event = i, .metric = -1};
        for (int i = 0; (size_t)i < set->metrics.count; i++)
            CTR_APPEND(&session->pool, comparison->figures) = (struct ctr_figure){
                .name = set->metrics.items[i].name, .set = index, .event = -1, .metric = i};
    }
    CTR_APPEND(&session->pool, comparison->figures) =
        (struct ctr_figure){.name = "seconds", .event = -1, .metric = -1};
}

static bool place_gate(struct ctr_comparison *comparison, const struct ctr_gate *gate)
{
    struct ctr_session *session = comparison->session;

    ctr_error_set(&session->error, EINVAL, true,
                  "--fail-above names '%.100s', which is not counted; choose from", gate->event);
    CTR_EACH (figure, comparison->figures) {
        const struct ctr_set *set = session->run.sets.items[figure->set];

        ctr_error_append(&session->error, " %s", figure->name);
        if (strcasecmp(figure->name, gate->event) != 0 &&
            (figure->event < 0 || ctr_set_find_column(set, gate->event) != figure->event))
            continue;
        if (figure->event >= 0 && set->events.items[figure->event].missing)
            return ctr_fail(&session->error, ENOTSUP, "cannot count '%s': %s", figure->name,
                            set->events.items[figure->event].missing);
        figure->gate = figure->gate && figure->gate->percent < gate->percent ? figure->gate : gate;
        return true;
    }
    return false;
}

struct baseline {
    struct ctr_comparison *comparison;
    struct ctr_run run;
    struct ctr_figure *twins; /* beside the figures: where the recording has each, or set -1 */
    bool has_runs, has_exit;
};

/* Counts of different modes or sources are never compared. */
static bool is_comparable(const struct ctr_set *ours, int event, const struct ctr_set *theirs)
{
    const struct ctr_event *own = &ours->events.items[event];
    int twin = ctr_set_find_event(theirs, own->key);

    return twin >= 0 && theirs->events.items[twin].mode == own->mode &&
           theirs->events.items[twin].source == own->source;
}

static bool find_twin(const struct ctr_set *ours, const struct ctr_figure *figure,
                      const struct ctr_set *theirs, struct ctr_figure *twin)
{
    twin->event = figure->event >= 0 ? ctr_set_find_event(theirs, figure->name) : -1;
    twin->metric = figure->metric >= 0 ? ctr_set_find_metric(theirs, figure->name) : -1;
    if (figure->event >= 0)
        return is_comparable(ours, figure->event, theirs);
    if (figure->metric < 0)
        return true;

    const struct ctr_formula *own = ours->metrics.items[figure->metric].formula,
                             *other = twin->metric >= 0
                                          ? theirs->metrics.items[twin->metric].formula
                                          : NULL;
    CTR_EACH (input, own->inputs)
        if (!is_comparable(ours, input->event, theirs))
            return false;
    return other && strcmp(own->text, other->text) == 0;
}

static bool match_figures(struct baseline *baseline)
{
    struct ctr_session *session = baseline->comparison->session;
    const char *path = baseline->comparison->request->baseline;
    struct ctr_figure *twin = baseline->twins =
        CTR_NEW(&session->pool, struct ctr_figure, baseline->comparison->figures.count);

    if (strcmp(baseline->run.tool, session->tool->name) != 0 || baseline->run.rotates)
        return ctr_misuse(
            &session->error,
            "%s holds no whole totals of a command; record one with cputrack --repeat 10 --record",
            path);
    CTR_EACH (figure, baseline->comparison->figures) {
        for (twin->set = 0; (size_t)twin->set < baseline->run.sets.count; twin->set++)
            if (find_twin(session->run.sets.items[figure->set], figure,
                          baseline->run.sets.items[twin->set], twin))
                break;
        if ((size_t)twin->set == baseline->run.sets.count && figure->gate)
            return ctr_misuse(&session->error,
                              "%s has no '%s' of the same mode and source, so they cannot be "
                              "compared; record it again as this user, with the same spec",
                              path, figure->name);
        if ((size_t)twin++->set == baseline->run.sets.count)
            ctr_session_note(session,
                             "%s has no '%s' of the same mode and source, so that is not compared",
                             path, figure->name);
    }
    return true;
}

static void take_baseline_rows(void *context, ctr_rows rows)
{
    struct baseline *baseline = context;

    CTR_EACH (next, rows) {
        struct ctr_row *row = *next;
        const char *side = row->subject.label[CTR_COMMAND];
        bool is_run =
            row->type == CTR_EXIT && side && strcmp(side, ctr_side_names[CTR_MEASURED]) == 0;

        baseline->has_runs |= is_run;
        baseline->has_exit |= row->type == CTR_EXIT;
        if (row->set == CTR_NONE || (!is_run && (row->type != CTR_TOTAL || baseline->has_runs)))
            continue;
        ctr_row_evaluate(row, ctr_set_of(&baseline->run, row), 1);
        for (size_t i = 0; i < baseline->comparison->figures.count; i++)
            if (baseline->twins[i].set == row->set)
                add_value(&baseline->comparison->figures.items[i], CTR_OTHER, row,
                          baseline->twins[i].event, baseline->twins[i].metric);
    }
}

static bool read_baseline(struct ctr_comparison *comparison)
{
    struct ctr_session *session = comparison->session;
    const char *path = comparison->request->baseline;
    struct baseline baseline = {.comparison = comparison};
    struct ctr_reader *reader = ctr_reader_open(path, &baseline.run, &session->error);
    struct ctr_ending ending;
    bool is_read =
        reader && match_figures(&baseline) &&
        ctr_reader_read(reader, &(struct ctr_visitor){&baseline, take_baseline_rows, NULL}, &ending,
                        &session->error);

    ctr_reader_close(reader);
    /* A gate's own verdict does not spoil the runs behind it. */
    if (is_read &&
        (!baseline.has_exit ||
         (ending.status != 0 && !(baseline.has_runs && (ending.status == CTR_EXIT_ABOVE ||
                                                        ending.status == CTR_EXIT_UNDECIDED)))))
        return ctr_misuse(
            &session->error,
            "the run in %s failed or was cut off, so it is no baseline; record it again", path);
    return is_read;
}

bool ctr_comparison_prepare(struct ctr_comparison *comparison)
{
    list_figures(comparison);
    CTR_EACH (gate, comparison->request->gates)
        if (!place_gate(comparison, gate))
            return false;
    return !comparison->request->baseline || read_baseline(comparison);
}

/* A mean over only the runs that had a count would not be the mean. */
static struct ctr_sample sample_of(const struct ctr_figure *figure, enum ctr_side side)
{
    return figure->has_gaps[side] ? (struct ctr_sample){0} : figure->samples[side];
}

static json_t *describe_sample(const struct ctr_figure *figure, enum ctr_side side)
{
    struct ctr_sample sample = sample_of(figure, side);
    struct ctr_estimate mean = ctr_sample_mean(&sample);

    return json_pack("{sI so so so so so so}", "runs", (json_int_t)figure->samples[side].count,
                     "mean", ctr_json_real(mean.value), "low",
                     ctr_json_real(mean.value - mean.margin), "high",
                     ctr_json_real(mean.value + mean.margin), "stddev",
                     ctr_json_real(ctr_sample_deviation(&sample)), "min",
                     ctr_json_real(sample.count ? sample.lowest : NAN), "max",
                     ctr_json_real(sample.count ? sample.highest : NAN));
}

static int add_comparison(const struct ctr_figure *figure, json_t *record)
{
    struct ctr_sample measured = sample_of(figure, CTR_MEASURED),
                      other = sample_of(figure, CTR_OTHER);
    struct ctr_estimate change = ctr_sample_difference(&measured, &other, 1);

    json_object_set_new(record, "other", describe_sample(figure, CTR_OTHER));
    json_object_set_new(
        record, "change_pct",
        ctr_json_real(change.value == 0 ? 0 : 100 * change.value / fabs(other.mean)));
    json_object_set_new(
        record, "change_margin_pct",
        ctr_json_real(change.margin == 0 ? 0 : 100 * change.margin / fabs(other.mean)));
    if (!figure->gate)
        return 0;

    struct ctr_estimate excess =
        ctr_sample_difference(&measured, &other, 1 + figure->gate->percent / 100);
    int status = excess.value - excess.margin > 0    ? CTR_EXIT_ABOVE
                 : excess.value + excess.margin <= 0 ? 0
                                                     : CTR_EXIT_UNDECIDED;
    json_object_set_new(record, "limit_pct", json_real(figure->gate->percent));
    json_object_set_new(record, "verdict",
                        json_string(status == CTR_EXIT_ABOVE ? "above"
                                    : status                 ? "cannot tell"
                                                             : "within"));
    return status;
}

int ctr_comparison_report(const struct ctr_comparison *comparison)
{
    int worst = 0;

    CTR_EACH (figure, comparison->figures) {
        json_t *record = json_pack("{ss so si}", "type", "statistics", "event",
                                   ctr_json_string(figure->name), "set", figure->set);

        json_object_update_new(record, describe_sample(figure, CTR_MEASURED));
        if (figure->is_estimated)
            json_object_set_new(record, "estimated", json_true());

        int status = comparison->request->versus || comparison->request->baseline
                         ? add_comparison(figure, record)
                         : 0;
        worst = worst == CTR_EXIT_ABOVE || !status ? worst : status;
        ctr_report_record(comparison->session->report, record);
    }
    return worst;
}
