#include "view/view.h"

#include <sys/param.h>

static bool choose_grouping(struct ctr_view *view, struct ctr_error *error)
{
    const struct ctr_display *display = &view->run->display;
    const struct ctr_layout *layout = view->run->layout;

    view->grouping = ctr_grouping_find(layout, display->by);
    if ((!layout->groupings && (!view->grouping || display->bins)) ||
        (display->cpus && !(layout->keys & CTR_ID(CTR_CPU))))
        return ctr_misuse(
            error,
            "a program's counts belong to no one CPU, so they cannot be chosen or added up by CPU");
    if (view->grouping)
        return true;
    ctr_error_set(error, EINVAL, true, "%s cannot be added up by '%.50s'; use --by",
                  layout->subjects, display->by);
    for (const struct ctr_grouping *each = layout->groupings; each->name; each++)
        ctr_error_append(error, "%s %s",
                         each == layout->groupings ? ""
                         : each[1].name            ? ","
                                                   : " or",
                         each->name);
    return false;
}

bool ctr_view_prepare(struct ctr_view *view, const struct ctr_run *run, struct ctr_error *error)
{
    *view = (struct ctr_view){.run = run};
    view->counted = CTR_NEW(&view->pool, int64_t, run->sets.count);
    if (run->display.cpus && !ctr_cpus_choose(&view->pool, run->display.cpus, &view->cpus, error))
        return false;
    return choose_grouping(view, error) && ctr_order_prepare(&view->order, &view->pool, run, error);
}

void ctr_view_free(struct ctr_view *view)
{
    ctr_row_sums_free(&view->groups);
    ctr_row_sums_free(&view->bins);
    ctr_row_sums_free(&view->sums);
    ctr_pool_free(&view->pool);
}

static struct ctr_subject group_of(const struct ctr_run *run, const struct ctr_subject *subject,
                                   unsigned keeps)
{
    const unsigned of_place =
        CTR_ID(CTR_CORE) | CTR_ID(CTR_SOCKET) | CTR_ID(CTR_NODE) | CTR_LABEL(CTR_KIND);
    struct ctr_subject placed = *subject;

    if (keeps == CTR_ALL_COLUMNS || !(keeps & of_place & ~run->layout->keys))
        return ctr_subject_keep(subject, keeps);

    const struct ctr_place *place = ctr_place_of(&run->topology, subject->id[CTR_CPU]);
    if (!place)
        return *subject; /* the CPU came online after the topology was read */
    placed.id[CTR_CORE] = place->core;
    placed.id[CTR_SOCKET] = place->socket;
    placed.id[CTR_NODE] = place->node;
    placed.label[CTR_KIND] = place->kind;
    return ctr_subject_keep(&placed, keeps);
}

static void choose_rows(struct ctr_view *view, ctr_rows rows, bool takes_all)
{
    CTR_RESERVE(&view->pool, view->shown.items, rows.count);
    view->shown.count = 0;
    CTR_EACH (row, rows)
        if (takes_all || !view->cpus.count ||
            ctr_cpus_have(&view->cpus, (*row)->subject.id[CTR_CPU]))
            view->shown.items[view->shown.count++] = *row;
}

/* A PMU with a part in each socket is one device, and its parts' rows are next to each other. */
static bool spans_sockets(const ctr_rows *rows, size_t index)
{
    const struct ctr_subject *subject = &rows->items[index]->subject;
    size_t first = index;

    while (first && rows->items[first - 1]->subject.label[CTR_DEVICE] == subject->label[CTR_DEVICE])
        first--;
    for (size_t i = first; i < rows->count; i++) {
        const struct ctr_subject *part = &rows->items[i]->subject;

        if (part->label[CTR_DEVICE] != subject->label[CTR_DEVICE])
            break;
        if (part->id[CTR_SOCKET] != subject->id[CTR_SOCKET])
            return true;
    }
    return false;
}

static void add_up(struct ctr_view *view, const struct ctr_grouping *grouping, bool keeps_longest)
{
    ctr_row_sums_clear(&view->groups);
    view->groups.keeps_longest = keeps_longest;
    for (size_t i = 0; i < view->shown.count; i++) {
        const struct ctr_row *row = view->shown.items[i];
        struct ctr_subject group = group_of(view->run, &row->subject, grouping->keeps);

        if (grouping->merges_sockets && spans_sockets(&view->shown, i))
            group.id[CTR_SOCKET] = CTR_NONE;

        struct ctr_row *sum = ctr_row_sums_add_member(&view->groups, view->run, row, &group);
        /* A process has the name of its main thread, if that ran. */
        if (group.id[CTR_PID] != CTR_NONE &&
            (!sum->name || row->subject.id[CTR_TID] == group.id[CTR_PID]))
            sum->name = row->name;
    }
    choose_rows(view, ctr_row_sums_rows(&view->groups), true);
}

static void evaluate(struct ctr_view *view, bool as_means)
{
    CTR_EACH (row, view->shown) {
        if (as_means)
            ctr_row_take_mean(*row, ctr_set_of(view->run, *row));
        else
            ctr_row_evaluate(*row, ctr_set_of(view->run, *row), 1);
    }
}

static void merge_into_bins(struct ctr_view *view, size_t bins)
{
    ctr_row_sums_clear(&view->bins);
    for (ctr_rows rest = view->shown; rest.count;) {
        ctr_rows rows = ctr_rows_next_set(&rest);

        for (size_t i = 0; i < rows.count; i++) {
            struct ctr_subject bin = ctr_no_subject;

            bin.id[CTR_BIN] = (int)(bins < rows.count ? i * bins / rows.count : i);
            ctr_row_sums_add_member(&view->bins, view->run, rows.items[i], &bin);
        }
    }
    choose_rows(view, ctr_row_sums_rows(&view->bins), true);
}

static void keep_top(struct ctr_view *view, size_t top)
{
    size_t kept = 0;

    for (ctr_rows rest = view->shown; rest.count;) {
        ctr_rows rows = ctr_rows_next_set(&rest);

        for (size_t i = 0; i < rows.count && i < top; i++)
            view->shown.items[kept++] = rows.items[i];
    }
    view->shown.count = kept;
}

/* Each set's rows come together. The longest of them is taken to span the tick. */
static void note_time_counted(struct ctr_view *view, ctr_rows ticks)
{
    while (ticks.count) {
        ctr_rows rows = ctr_rows_next_set(&ticks);
        int64_t longest = 0;

        CTR_EACH (row, rows)
            longest = MAX(longest, (*row)->span);
        view->counted[rows.items[0]->set] += longest;
    }
}

ctr_rows ctr_view_sum(struct ctr_view *view, ctr_rows ticks)
{
    CTR_RESERVE(&view->pool, view->summed.items, ticks.count);
    view->summed.count = 0;
    CTR_EACH (tick, ticks) {
        struct ctr_row *sum = ctr_row_sums_add_later(&view->sums, view->run, *tick);

        ctr_row_sums_name(&view->sums, sum, (*tick)->name);
        view->summed.items[view->summed.count++] = sum;
    }
    if (view->run->layout->come_and_go)
        note_time_counted(view, ticks);
    return view->summed;
}

ctr_rows ctr_view_ticks(struct ctr_view *view, ctr_rows ticks)
{
    const struct ctr_display *display = &view->run->display;

    choose_rows(view, ticks, false);
    if (view->grouping->keeps != CTR_ALL_COLUMNS)
        add_up(view, view->grouping, view->run->layout->come_and_go && !display->mean);
    evaluate(view, display->mean && !display->bins);
    if (display->sort || display->bins || display->top)
        ctr_order_sort(&view->order, &view->pool, view->run, &view->shown);
    if (display->bins) {
        merge_into_bins(view, (size_t)display->bins);
        evaluate(view, display->mean);
    }
    if (display->top)
        keep_top(view, (size_t)display->top);
    return view->shown;
}

ctr_rows ctr_view_totals(struct ctr_view *view, bool for_recording)
{
    const struct ctr_run *run = view->run;
    const struct ctr_layout *layout = run->layout;
    bool as_means = run->display.mean && !for_recording;
    int64_t end = 0;

    choose_rows(view, ctr_row_sums_rows(&view->sums), for_recording);
    add_up(view, layout->totals_follow_grouping && !for_recording ? view->grouping : layout->totals,
           !as_means);
    /* Even the longest-lived subject may not span the run. */
    for (size_t i = 0; layout->come_and_go && !as_means && i < view->shown.count; i++)
        view->shown.items[i]->span = view->counted[view->shown.items[i]->set];
    evaluate(view, as_means);
    CTR_EACH (row, view->shown)
        end = MAX(end, (*row)->time);
    CTR_EACH (row, view->shown) {
        (*row)->type = CTR_TOTAL;
        (*row)->ran =
            run->rotates && (*row)->span ? ctr_share((double)(*row)->span, (double)end) : 0;
    }
    return view->shown;
}
