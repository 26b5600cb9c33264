#include "view/row_sums.h"

#include <math.h>
#include <search.h>

enum {
    SOCKET_BITS = 64
};

struct account {
    struct ctr_row sum; /* first, so that a pointer to it casts to the account */
    bool is_used;
    double spans; /* of its members, added up */
    int64_t longest;
    uint64_t sockets;  /* those whose readings are in the sum */
    int64_t *read_for; /* for each metric, how long it had readings */
    size_t absent_width;
};

static int compare_accounts(const void *a, const void *b)
{
    const struct ctr_row *left = a, *right = b;
    /* Devices have their own sets, and sort by subject first. Other subjects sort by set first. */
    if (left->set != right->set && !left->subject.label[CTR_DEVICE] &&
        !right->subject.label[CTR_DEVICE])
        return left->set - right->set;

    int order = ctr_subject_compare(&left->subject, &right->subject);
    return order ? order : left->set - right->set;
}

static struct account *find_account(struct ctr_row_sums *row_sums, const struct ctr_set *set,
                                    const struct ctr_row *row, const struct ctr_subject *subject)
{
    struct ctr_row wanted = {.subject = *subject, .set = row->set};
    struct account **found = tfind(&wanted, &row_sums->tree, compare_accounts),
                   *account = found ? *found : NULL;

    if (!account) {
        account = CTR_NEW(&row_sums->pool, struct account, 1);
        row_sums->size++;
        account->sum = wanted;
        account->sum.metrics = CTR_NEW(&row_sums->pool, double, set->metrics.count);
        account->read_for = CTR_NEW(&row_sums->pool, int64_t, set->metrics.count);
        if (!tsearch(account, &row_sums->tree, compare_accounts))
            ctr_out_of_memory();
    }
    ctr_row_widen(&row_sums->pool, &account->sum, set);
    return account;
}

static struct account *add_counts(struct ctr_row_sums *row_sums, const struct ctr_set *set,
                                  const struct ctr_row *row, const struct ctr_subject *subject)
{
    struct account *account = find_account(row_sums, set, row, subject);
    struct ctr_row *sum = &account->sum;

    if (account->is_used) {
        for (size_t i = 0; i < sum->width; i++) {
            const struct ctr_count *count = ctr_row_count(row, i);
            bool has_gap = count->quality == CTR_MISSING || sum->counts[i].quality == CTR_MISSING;

            ctr_count_add(&sum->counts[i], count);
            if (has_gap && row_sums->spreads_gaps)
                sum->counts[i].quality = CTR_MISSING;
        }
    } else {
        for (size_t i = 0; i < sum->width; i++)
            sum->counts[i] = *ctr_row_count(row, i);
        for (size_t i = 0; i < set->metrics.count; i++)
            sum->metrics[i] = NAN;
        sum->span = 0;
        sum->name = NULL;
        account->spans = 0;
        account->longest = 0;
        sum->members = 0;
        account->absent_width = 0;
        account->sockets = 0;
        account->is_used = true;
    }
    sum->type = row->type;
    sum->time = row->time > sum->time ? row->time : sum->time;
    return account;
}

struct ctr_row *ctr_row_sums_add_later(struct ctr_row_sums *row_sums, const struct ctr_run *run,
                                       const struct ctr_row *row)
{
    const struct ctr_set *set = ctr_set_of(run, row);
    struct account *account = add_counts(row_sums, set, row, &row->subject);
    double *means = account->sum.metrics;

    for (size_t i = 0; i < set->metrics.count; i++) {
        if (set->metrics.items[i].formula || isnan(row->metrics[i]) || row->span <= 0)
            continue;
        account->read_for[i] += row->span;
        means[i] = isnan(means[i]) ? row->metrics[i]
                                   : means[i] + (row->metrics[i] - means[i]) * (double)row->span /
                                                    (double)account->read_for[i];
    }
    account->sum.span += row->span;
    return &account->sum;
}

static void add_readings(struct account *account, const struct ctr_run *run,
                         const struct ctr_row *row)
{
    const struct ctr_set *set = ctr_set_of(run, row);
    const struct ctr_place *place = ctr_place_of(&run->topology, row->subject.id[CTR_CPU]);
    uint64_t socket = place ? UINT64_C(1) << place->socket % SOCKET_BITS : 0;

    for (size_t i = 0; i < set->metrics.count; i++) {
        double reading = row->metrics[i], *sum = &account->sum.metrics[i];

        if (set->metrics.items[i].formula || isnan(reading))
            continue;
        if (isnan(*sum) || (set->metrics.items[i].combine == CTR_HIGHEST && reading > *sum))
            *sum = reading;
        else if (set->metrics.items[i].combine == CTR_SUM_OF_SOCKETS &&
                 !(account->sockets & socket))
            *sum += reading;
    }
    account->sockets |= socket;
}

static void count_absent(struct ctr_row_sums *row_sums, struct account *account,
                         const struct ctr_row *row, uint32_t members)
{
    struct ctr_row *sum = &account->sum;

    CTR_RESERVE(&row_sums->pool, sum->absent, sum->width);
    while (account->absent_width < sum->width)
        sum->absent[account->absent_width++] = 0;
    for (size_t i = 0; i < row->width; i++) {
        if (!ctr_has_value(&row->counts[i]))
            sum->absent[i] += members;
        else if (row->absent)
            sum->absent[i] += row->absent[i];
    }
}

struct ctr_row *ctr_row_sums_add_member(struct ctr_row_sums *row_sums, const struct ctr_run *run,
                                        const struct ctr_row *row, const struct ctr_subject *group)
{
    const struct ctr_set *set = ctr_set_of(run, row);
    struct account *account = add_counts(row_sums, set, row, group);
    uint32_t members = row->members ? row->members : 1;

    if (set->metrics.count)
        add_readings(account, run, row);
    if (run->display.mean)
        count_absent(row_sums, account, row, members);
    account->sum.members += members;
    account->spans += (double)row->span * members;
    account->sum.span = (int64_t)(account->spans / account->sum.members + 0.5);
    account->longest = row->span > account->longest ? row->span : account->longest;
    /* Spans within 1% differ only by when each was read, so their mean is kept. */
    if (row_sums->spans_whole && account->sum.span < account->longest - account->longest / 100)
        account->sum.span = account->longest;
    return &account->sum;
}

void ctr_row_sums_name(struct ctr_row_sums *row_sums, struct ctr_row *sum, const char *name)
{
    if (name && (!sum->name || strcmp(sum->name, name) != 0))
        sum->name = ctr_pool_copy(&row_sums->pool, name);
}

struct ctr_row *ctr_row_sums_find(const struct ctr_row_sums *row_sums, const struct ctr_row *row)
{
    struct account *const *found = tfind(row, &row_sums->tree, compare_accounts);

    return found && (*found)->is_used ? &(*found)->sum : NULL;
}

static void list_account(const void *node, VISIT visit, void *context)
{
    struct account *account = *(struct account *const *)node;
    struct ctr_row_sums *row_sums = context;

    if ((visit == postorder || visit == leaf) && account->is_used)
        CTR_APPEND(&row_sums->pool, row_sums->listed) = &account->sum;
}

ctr_rows ctr_row_sums_rows(struct ctr_row_sums *row_sums)
{
    row_sums->listed.count = 0;
    twalk_r(row_sums->tree, list_account, row_sums);
    return row_sums->listed;
}

void ctr_row_sums_clear(struct ctr_row_sums *row_sums)
{
    ctr_rows rows = ctr_row_sums_rows(row_sums);

    CTR_EACH (row, rows)
        ((struct account *)*row)->is_used = false;
}

void ctr_row_sums_free(struct ctr_row_sums *row_sums)
{
    ctr_tree_forget(&row_sums->tree);
    ctr_pool_free(&row_sums->pool);
    *row_sums = (struct ctr_row_sums){0};
}
