#include "view/order.h"

#include "base/parse.h"

#include <math.h>
#include <stdlib.h>

enum {
    KEY_LIMIT = 4
};

struct ctr_ranked {
    struct ctr_row *row;
    size_t place;
    double values[KEY_LIMIT];
};

/* A column of one set. With neither an event nor a metric nor an id, it is all events added up. */
struct column {
    int event, metric, id;
};

static struct column first_shown(const struct ctr_set *set)
{
    CTR_EACH (event, set->events)
        if (!event->is_hidden && !event->missing)
            return (struct column){(int)(event - set->events.items), -1, -1};
    CTR_EACH (metric, set->metrics)
        if (!metric->is_hidden)
            return (struct column){-1, (int)(metric - set->metrics.items), -1};
    return (struct column){-1, -1, -1};
}

static bool find_column(const struct ctr_run *run, const struct ctr_set *set, const char *key,
                        struct column *column)
{
    *column = (struct column){-1, -1, -1};
    if (strcmp(key, CTR_SORT_BUSIEST) == 0) {
        if (!run->layout->is_sparse)
            *column = first_shown(set);
        return true;
    }
    *column = (struct column){ctr_set_find_column(set, key), ctr_set_find_metric(set, key),
                              ctr_name_index(ctr_id_names, CTR_IDS, key)};
    for (size_t i = 0; run->layout->is_sparse && column->event < 0 && i < set->events.count; i++)
        if (ctr_key_is_named(set->events.items[i].key, key))
            column->event = (int)i;
    return column->event >= 0 || column->metric >= 0 || column->id >= 0;
}

static double value_in(const struct ctr_row *row, struct column column)
{
    if (column.event >= 0) {
        const struct ctr_count *count = ctr_row_count(row, (size_t)column.event);

        return ctr_has_value(count) ? (double)count->value : -INFINITY;
    }
    if (column.metric >= 0)
        return isnan(row->metrics[column.metric]) ? -INFINITY : row->metrics[column.metric];
    return column.id >= 0 ? -row->subject.id[column.id] : ctr_row_sum(row);
}

static bool no_such_column(const struct ctr_run *run, const char *key, struct ctr_error *error)
{
    ctr_error_set(error, EINVAL, true, "there is no column '%.100s' to sort by; choose from", key);
    CTR_EACH (set, run->sets) {
        CTR_EACH (event, (*set)->events)
            ctr_error_append(error, " %s", event->key);
        CTR_EACH (metric, (*set)->metrics)
            ctr_error_append(error, " %s", metric->name);
    }
    return false;
}

static bool is_a_column(const struct ctr_run *run, const char *key)
{
    struct column column;

    CTR_EACH (set, run->sets)
        if (find_column(run, *set, key, &column))
            return true;
    return run->layout->is_sparse; /* the event may appear in a later tick */
}

bool ctr_order_prepare(struct ctr_order *order, struct ctr_pool *pool, const struct ctr_run *run,
                       struct ctr_error *error)
{
    char *rest = run->display.sort ? ctr_pool_copy(pool, run->display.sort) : NULL;

    while (rest) {
        const char *key = ctr_next_item(&rest);

        if (!is_a_column(run, key))
            return no_such_column(run, key, error);
        if (order->keys.count == KEY_LIMIT)
            return ctr_misuse(error, "rows sort by at most %d columns", KEY_LIMIT);
        CTR_APPEND(pool, order->keys) = key;
    }
    return true;
}

static int compare_ranked(const void *a, const void *b)
{
    const struct ctr_ranked *left = a, *right = b;

    if (left->row->set != right->row->set)
        return left->row->set - right->row->set;
    for (size_t i = 0; i < KEY_LIMIT; i++)
        if (left->values[i] != right->values[i])
            return left->values[i] > right->values[i] ? -1 : 1;
    return left->place < right->place ? -1 : 1;
}

void ctr_order_sort(struct ctr_order *order, struct ctr_pool *pool, const struct ctr_run *run,
                    ctr_rows *rows)
{
    struct ctr_ranked *ranked = CTR_RESERVE(pool, order->ranked.items, rows->count);

    for (size_t i = 0; i < rows->count; i++)
        ranked[i] = (struct ctr_ranked){.row = rows->items[i], .place = i};
    for (size_t key = 0; key < order->keys.count; key++) {
        const struct ctr_set *set = NULL;
        struct column column = {0};
        bool has_column = false;

        for (size_t i = 0; i < rows->count; i++) {
            if (set != ctr_set_of(run, rows->items[i])) {
                set = ctr_set_of(run, rows->items[i]);
                has_column = find_column(run, set, order->keys.items[key], &column);
            }
            ranked[i].values[key] = has_column ? value_in(rows->items[i], column) : 0;
        }
    }
    qsort(ranked, rows->count, sizeof *ranked, compare_ranked);
    for (size_t i = 0; i < rows->count; i++)
        rows->items[i] = ranked[i].row;
}
