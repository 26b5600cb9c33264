#include "view/row.h"

#include "base/clock.h"

#include <math.h>

const char *const ctr_row_type_names[] = {"tick",     "total", "init_lwp", "fini_lwp", "lwp_create",
                                          "lwp_exit", "fork",  "exec",     "exit",     "region"};
const char *const ctr_label_names[] = {"cgroup", "device", "kind", "command", "region"};
const char *const ctr_id_names[] = {"bin", "socket", "node", "core", "cpu", "run", "pid", "tid"};

const struct ctr_subject ctr_no_subject = {.id = {[0 ... CTR_IDS - 1] = CTR_NONE}};

void ctr_row_widen(struct ctr_pool *pool, struct ctr_row *row, const struct ctr_set *set)
{
    if (row->counts && row->width >= set->events.count)
        return;
    CTR_RESERVE(pool, row->counts, set->events.count);
    memset(row->counts + row->width, 0, (set->events.count - row->width) * sizeof *row->counts);
    row->width = set->events.count;
}

struct ctr_row *ctr_batch_add(struct ctr_batch *batch, enum ctr_row_type type,
                              const struct ctr_set *set, int index)
{
    if (batch->rows.count == batch->made) {
        struct ctr_row *fresh = CTR_NEW(&batch->pool, struct ctr_row, 1);

        CTR_RESERVE(&batch->pool, batch->rows.items, ++batch->made);
        batch->rows.items[batch->rows.count] = fresh;
    }
    struct ctr_row *row = batch->rows.items[batch->rows.count++];

    *row = (struct ctr_row){.type = type,
                            .subject = ctr_no_subject,
                            .set = index,
                            .counts = row->counts,
                            .metrics = row->metrics};
    if (!set)
        return row;
    ctr_row_widen(&batch->pool, row, set);
    if (set->metrics.count)
        CTR_RESERVE(&batch->pool, row->metrics, set->metrics.count);
    for (size_t i = 0; i < set->metrics.count; i++)
        row->metrics[i] = NAN;
    return row;
}

ctr_rows ctr_rows_next_set(ctr_rows *rest)
{
    ctr_rows rows = {rest->items, 0};

    while (rows.count < rest->count && rows.items[rows.count]->set == rows.items[0]->set)
        rows.count++;
    *rest = (ctr_rows){rest->items + rows.count, rest->count - rows.count};
    return rows;
}

double ctr_row_sum(const struct ctr_row *row)
{
    double sum = 0;

    for (size_t i = 0; i < row->width; i++)
        sum += (double)row->counts[i].value;
    return sum;
}

double ctr_row_rate(const struct ctr_row *row, size_t event)
{
    const struct ctr_count *count = ctr_row_count(row, event);

    return ctr_has_value(count) && row->span > 0 ? (double)count->value / ctr_seconds(row->span)
                                                 : NAN;
}

/* A member with no count is left out of a mean, as it would otherwise weigh in as a 0. */
static uint32_t divisor_of(const struct ctr_row *row, size_t event, uint32_t members)
{
    uint32_t absent = row->absent && event < row->width ? row->absent[event] : 0;

    return members > absent ? members - absent : 1;
}

static double evaluate(const struct ctr_row *row, const struct ctr_formula *formula,
                       uint32_t members)
{
    double values[CTR_FORMULA_INPUT_LIMIT];
    uint32_t missing_parts = 0;

    for (size_t i = 0; i < formula->inputs.count; i++) {
        size_t event = (size_t)formula->inputs.items[i].event;
        const struct ctr_count *count = ctr_row_count(row, event);

        /* A ratio is wrong if its inputs were summed over different subjects. */
        if (!ctr_has_value(count) || (i && count->missing_parts != missing_parts))
            return NAN;
        missing_parts = count->missing_parts;
        values[i] = (double)count->value / divisor_of(row, event, members);
    }
    return ctr_formula_evaluate(formula, values, ctr_seconds(row->span));
}

void ctr_row_evaluate(struct ctr_row *row, const struct ctr_set *set, uint32_t members)
{
    for (size_t i = 0; i < set->metrics.count; i++)
        if (set->metrics.items[i].formula)
            row->metrics[i] = evaluate(row, set->metrics.items[i].formula, members);
}

void ctr_row_take_mean(struct ctr_row *row, const struct ctr_set *set)
{
    ctr_row_evaluate(row, set, row->members); /* before the counts are rounded */
    for (size_t i = 0; i < row->width; i++) {
        uint32_t divisor = divisor_of(row, i, row->members);

        row->counts[i].value = (row->counts[i].value + divisor / 2) / divisor;
        row->counts[i].raw = (row->counts[i].raw + divisor / 2) / divisor;
    }
}

bool ctr_row_has_metric(const struct ctr_row *row, const struct ctr_metric *metric)
{
    if (!metric->formula)
        return true;
    CTR_EACH (input, metric->formula->inputs)
        if (ctr_row_count(row, (size_t)input->event)->quality == CTR_UNUSED)
            return false;
    return true;
}

int ctr_subject_compare(const struct ctr_subject *a, const struct ctr_subject *b)
{
    for (size_t i = 0; i < CTR_LABELS; i++) {
        const char *left = a->label[i], *right = b->label[i];
        int order = left == right ? 0 : strverscmp(left ? left : "", right ? right : "");

        if (order)
            return order;
    }
    for (size_t i = 0; i < CTR_IDS; i++)
        if (a->id[i] != b->id[i])
            return a->id[i] < b->id[i] ? -1 : 1;
    return 0;
}
