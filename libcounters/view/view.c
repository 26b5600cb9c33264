#include "view/view.h"

static bool is_of_devices(const struct ctr_run *run)
{
    return run->layout == CTR_LAYOUT_DEVICES || run->layout == CTR_LAYOUT_BANDWIDTH;
}

static bool choose_grouping(struct ctr_view *view, struct ctr_error *error)
{
    const struct ctr_run *run = view->run;
    int by =
        run->display.by ? ctr_name_index(ctr_by_names, CTR_BYS, run->display.by) : CTR_BY_DEFAULT;

    if (run->is_of_tasks && (by != CTR_BY_DEFAULT || run->display.bins || run->display.cpus))
        return ctr_misuse(
            error,
            "a program's counts belong to no one CPU, so they cannot be chosen or added up by CPU");
    if (is_of_devices(run) && by != CTR_BY_DEFAULT && by != CTR_BY_DEVICE && by != CTR_BY_SOCKET &&
        by != CTR_BY_SYSTEM)
        return ctr_misuse(
            error, "devices cannot be added up by '%.50s'; use --by device, socket or system",
            run->display.by);
    if (!is_of_devices(run) && (by < 0 || by == CTR_BY_DEVICE))
        return ctr_misuse(
            error,
            "CPUs cannot be added up by '%.50s'; use --by cpu, core, socket, node, kind or system",
            run->display.by);
    if (by == CTR_BY_DEFAULT && is_of_devices(run))
        by = run->layout == CTR_LAYOUT_BANDWIDTH ? CTR_BY_SOCKET : CTR_BY_DEVICE;
    view->by = by == CTR_BY_DEFAULT ? CTR_BY_CPU : (enum ctr_by)by;
    return true;
}

bool ctr_view_prepare(struct ctr_view *view, const struct ctr_run *run, struct ctr_error *error)
{
    *view = (struct ctr_view){.run = run};
    if (run->display.cpus && !ctr_cpus_choose(&view->pool, run->display.cpus, &view->cpus, error))
        return false;
    return choose_grouping(view, error) && ctr_order_prepare(&view->order, &view->pool, run, error);
}

void ctr_view_free(struct ctr_view *view)
{
    ctr_ledger_free(&view->groups);
    ctr_ledger_free(&view->bins);
    ctr_pool_free(&view->pool);
}

static struct ctr_subject group_of(const struct ctr_run *run, const struct ctr_subject *subject,
                                   enum ctr_by by, bool drops_socket)
{
    const struct ctr_place *place = ctr_place_of(&run->topology, subject->id[CTR_CPU]);
    struct ctr_subject group = ctr_no_subject;

    group.label[CTR_CGROUP] = subject->label[CTR_CGROUP];
    if (by == CTR_BY_SYSTEM)
        return group;
    if (by == CTR_BY_DEVICE) {
        group = *subject;
        group.id[CTR_CPU] = CTR_NONE;
        group.id[CTR_SOCKET] = drops_socket ? CTR_NONE : subject->id[CTR_SOCKET];
    } else if (subject->label[CTR_DEVICE]) {
        group.id[CTR_SOCKET] = subject->id[CTR_SOCKET];
    } else if (!place) {
        group = *subject; /* it came online after the topology was read */
    } else if (by == CTR_BY_KIND) {
        group.label[CTR_KIND] = place->kind;
    } else if (by == CTR_BY_NODE) {
        group.id[CTR_NODE] = place->node;
    } else if (by == CTR_BY_CORE) {
        group.id[CTR_CORE] = place->core;
    } else {
        group.id[CTR_SOCKET] = place->socket;
    }
    return group;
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

static void add_up(struct ctr_view *view, enum ctr_by by)
{
    bool merges_sockets = by == CTR_BY_DEVICE && view->run->layout == CTR_LAYOUT_DEVICES;

    ctr_ledger_clear(&view->groups);
    for (size_t i = 0; i < view->shown.count; i++) {
        const struct ctr_row *row = view->shown.items[i];
        struct ctr_subject group = group_of(view->run, &row->subject, by,
                                            merges_sockets && spans_sockets(&view->shown, i));

        ctr_ledger_add_member(&view->groups, view->run, row, &group);
    }
    choose_rows(view, ctr_ledger_rows(&view->groups), true);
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

/* How many rows from first on are of its set. */
static size_t run_of_set(const ctr_rows *rows, size_t first)
{
    size_t end = first;

    while (end < rows->count && rows->items[end]->set == rows->items[first]->set)
        end++;
    return end - first;
}

static void merge_into_bins(struct ctr_view *view, size_t bins)
{
    ctr_ledger_clear(&view->bins);
    for (size_t first = 0, count; first < view->shown.count; first += count) {
        count = run_of_set(&view->shown, first);
        for (size_t i = 0; i < count; i++) {
            struct ctr_subject bin = ctr_no_subject;

            bin.id[CTR_BIN] = (int)(bins < count ? i * bins / count : i);
            ctr_ledger_add_member(&view->bins, view->run, view->shown.items[first + i], &bin);
        }
    }
    choose_rows(view, ctr_ledger_rows(&view->bins), true);
}

static void keep_top(struct ctr_view *view, size_t top)
{
    size_t kept = 0;

    for (size_t first = 0, count; first < view->shown.count; first += count) {
        count = run_of_set(&view->shown, first);
        for (size_t i = 0; i < count && i < top; i++)
            view->shown.items[kept++] = view->shown.items[first + i];
    }
    view->shown.count = kept;
}

ctr_rows ctr_view_ticks(struct ctr_view *view, ctr_rows ticks)
{
    const struct ctr_display *display = &view->run->display;

    choose_rows(view, ticks, false);
    if (view->by != CTR_BY_CPU)
        add_up(view, view->by);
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

ctr_rows ctr_view_totals(struct ctr_view *view, ctr_rows sums, bool is_whole)
{
    const struct ctr_run *run = view->run;
    enum ctr_by by = CTR_BY_SYSTEM;
    int64_t end = 0;

    if (is_of_devices(run))
        by = is_whole ? CTR_BY_DEVICE : view->by;
    choose_rows(view, sums, is_whole);
    view->groups.spans_whole = !run->display.mean || is_whole;
    add_up(view, by);
    view->groups.spans_whole = false;
    evaluate(view, run->display.mean && !is_whole);
    CTR_EACH (row, view->shown)
        end = (*row)->time > end ? (*row)->time : end;
    CTR_EACH (row, view->shown) {
        (*row)->type = CTR_TOTAL;
        (*row)->ran =
            run->rotates && (*row)->span ? ctr_share((double)(*row)->span, (double)end) : 0;
    }
    return view->shown;
}
