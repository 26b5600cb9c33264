#include "view/row_sums.h"

#include <math.h>
#include <search.h>
#include <sys/param.h>

enum {
    SOCKET_BITS = 64
};

struct slot {
    struct ctr_row sum; /* first, so that a pointer to it casts to the slot */
    bool is_used;
    double spans; /* of its members, added up */
    int64_t longest;
    uint64_t sockets;  /* those whose readings are in the sum */
    int64_t *read_for; /* for each metric, how long it had readings */
    size_t absent_width;
};

static int compare_slots(const void *a, const void *b)
{
    const struct ctr_row *left = a, *right = b;
    /* Devices have their own sets, and sort by subject first. Other subjects sort by set first. */
    if (left->set != right->set && !left->subject.label[CTR_DEVICE] &&
        !right->subject.label[CTR_DEVICE])
        return left->set - right->set;

    int order = ctr_subject_compare(&left->subject, &right->subject);
    return order ? order : left->set - right->set;
}

static struct slot *find_slot(struct ctr_row_sums *sums, const struct ctr_set *set,
                              const struct ctr_row *row, const struct ctr_subject *subject)
{
    struct ctr_row wanted = {.subject = *subject, .set = row->set};
    struct slot **found = tfind(&wanted, &sums->tree, compare_slots), *slot = found ? *found : NULL;

    if (!slot) {
        slot = CTR_NEW(&sums->pool, struct slot, 1);
        sums->size++;
        slot->sum = wanted;
        slot->sum.metrics = CTR_NEW(&sums->pool, double, set->metrics.count);
        slot->read_for = CTR_NEW(&sums->pool, int64_t, set->metrics.count);
        if (!tsearch(slot, &sums->tree, compare_slots))
            ctr_out_of_memory();
    }
    ctr_row_widen(&sums->pool, &slot->sum, set);
    return slot;
}

static struct slot *add_counts(struct ctr_row_sums *sums, const struct ctr_set *set,
                               const struct ctr_row *row, const struct ctr_subject *subject)
{
    struct slot *slot = find_slot(sums, set, row, subject);
    struct ctr_row *sum = &slot->sum;

    if (slot->is_used) {
        for (size_t i = 0; i < sum->width; i++) {
            const struct ctr_count *count = ctr_row_count(row, i);
            bool has_gap = count->quality == CTR_MISSING || sum->counts[i].quality == CTR_MISSING;

            ctr_count_add(&sum->counts[i], count);
            if (has_gap && sums->spreads_gaps)
                sum->counts[i].quality = CTR_MISSING;
        }
    } else {
        for (size_t i = 0; i < sum->width; i++)
            sum->counts[i] = *ctr_row_count(row, i);
        for (size_t i = 0; i < set->metrics.count; i++)
            sum->metrics[i] = NAN;
        sum->span = 0;
        sum->name = NULL;
        slot->spans = 0;
        slot->longest = 0;
        sum->members = 0;
        slot->absent_width = 0;
        slot->sockets = 0;
        slot->is_used = true;
    }
    sum->type = row->type;
    sum->time = MAX(sum->time, row->time);
    return slot;
}

struct ctr_row *ctr_row_sums_add_later(struct ctr_row_sums *sums, const struct ctr_run *run,
                                       const struct ctr_row *row)
{
    const struct ctr_set *set = ctr_set_of(run, row);
    struct slot *slot = add_counts(sums, set, row, &row->subject);
    double *means = slot->sum.metrics;

    for (size_t i = 0; i < set->metrics.count; i++) {
        if (set->metrics.items[i].formula || isnan(row->metrics[i]) || row->span <= 0)
            continue;
        slot->read_for[i] += row->span;
        means[i] = isnan(means[i]) ? row->metrics[i]
                                   : means[i] + (row->metrics[i] - means[i]) * (double)row->span /
                                                    (double)slot->read_for[i];
    }
    slot->sum.span += row->span;
    return &slot->sum;
}

static void add_readings(struct slot *slot, const struct ctr_run *run, const struct ctr_row *row)
{
    const struct ctr_set *set = ctr_set_of(run, row);
    const struct ctr_place *place = ctr_place_of(&run->topology, row->subject.id[CTR_CPU]);
    uint64_t socket = place ? UINT64_C(1) << place->socket % SOCKET_BITS : 0;

    for (size_t i = 0; i < set->metrics.count; i++) {
        double reading = row->metrics[i], *sum = &slot->sum.metrics[i];

        if (set->metrics.items[i].formula || isnan(reading))
            continue;
        if (isnan(*sum) || (set->metrics.items[i].combine == CTR_HIGHEST && reading > *sum))
            *sum = reading;
        else if (set->metrics.items[i].combine == CTR_SUM_OF_SOCKETS && !(slot->sockets & socket))
            *sum += reading;
    }
    slot->sockets |= socket;
}

static void count_absent(struct ctr_row_sums *sums, struct slot *slot, const struct ctr_row *row,
                         uint32_t members)
{
    struct ctr_row *sum = &slot->sum;

    CTR_RESERVE(&sums->pool, sum->absent, sum->width);
    while (slot->absent_width < sum->width)
        sum->absent[slot->absent_width++] = 0;
    for (size_t i = 0; i < row->width; i++) {
        if (!ctr_has_value(&row->counts[i]))
            sum->absent[i] += members;
        else if (row->absent)
            sum->absent[i] += row->absent[i];
    }
}

struct ctr_row *ctr_row_sums_add_member(struct ctr_row_sums *sums, const struct ctr_run *run,
                                        const struct ctr_row *row, const struct ctr_subject *group)
{
    const struct ctr_set *set = ctr_set_of(run, row);
    struct slot *slot = add_counts(sums, set, row, group);
    uint32_t members = row->members ? row->members : 1;

    if (set->metrics.count)
        add_readings(slot, run, row);
    if (run->display.mean)
        count_absent(sums, slot, row, members);
    slot->sum.members += members;
    slot->spans += (double)row->span * members;
    slot->sum.span = (int64_t)(slot->spans / slot->sum.members + 0.5);
    slot->longest = MAX(slot->longest, row->span);
    /* Spans within 1% differ only by when each was read, so their mean is kept. */
    if (sums->keeps_longest && slot->sum.span < slot->longest - slot->longest / 100)
        slot->sum.span = slot->longest;
    return &slot->sum;
}

void ctr_row_sums_name(struct ctr_row_sums *sums, struct ctr_row *sum, const char *name)
{
    if (name && (!sum->name || strcmp(sum->name, name) != 0))
        sum->name = ctr_pool_copy(&sums->pool, name);
}

struct ctr_row *ctr_row_sums_find(const struct ctr_row_sums *sums, const struct ctr_row *row)
{
    struct slot *const *found = tfind(row, &sums->tree, compare_slots);

    return found && (*found)->is_used ? &(*found)->sum : NULL;
}

static void list_slot(const void *node, VISIT visit, void *context)
{
    struct slot *slot = *(struct slot *const *)node;
    struct ctr_row_sums *sums = context;

    if ((visit == postorder || visit == leaf) && slot->is_used)
        CTR_APPEND(&sums->pool, sums->listed) = &slot->sum;
}

ctr_rows ctr_row_sums_rows(struct ctr_row_sums *sums)
{
    sums->listed.count = 0;
    twalk_r(sums->tree, list_slot, sums);
    return sums->listed;
}

void ctr_row_sums_clear(struct ctr_row_sums *sums)
{
    ctr_rows rows = ctr_row_sums_rows(sums);

    CTR_EACH (row, rows)
        ((struct slot *)*row)->is_used = false;
}

void ctr_row_sums_free(struct ctr_row_sums *sums)
{
    ctr_tree_forget(&sums->tree);
    ctr_pool_free(&sums->pool);
    *sums = (struct ctr_row_sums){0};
}
