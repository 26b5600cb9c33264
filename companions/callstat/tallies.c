#include "callstat/tallies.h"

#include "base/clock.h"
#include "callstat/request.h"
#include "report/json_text.h"

#include <stdlib.h>

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

enum {
    BATCH = 256
};

struct row {
    const char *name;
    uint64_t subject;
    struct tally total;
    json_t *errnos, *buckets;
};

static void add_tally(struct tally *sum, const struct tally *more)
{
    sum->calls += more->calls;
    sum->errors += more->errors;
    sum->nanoseconds += more->nanoseconds;
    sum->timed += more->timed;
    sum->probe_time += more->probe_time;
}

static int by_key(const void *one, const void *other)
{
    const struct tally_key *a = one, *b = other;

    return a->subject != b->subject ? COMPARE(a->subject, b->subject)
           : a->facet != b->facet   ? COMPARE(a->facet, b->facet)
                                    : COMPARE(a->value, b->value);
}

/* The array of system calls has slots for keys, and a value for each CPU. */
static bool read_map(struct tallies *tallies, int map, bool is_array, size_t cpus)
{
    struct ctr_pool scratch = {0};
    struct tally_key *keys = CTR_NEW(&scratch, struct tally_key, BATCH);
    struct tally *values = CTR_NEW(&scratch, struct tally, BATCH * cpus);
    uint32_t slots[BATCH], position;
    int result = 0;

    for (uint32_t *from = NULL; result == 0; from = &position) {
        uint32_t count = BATCH;

        result = bpf_map_lookup_batch(map, from, &position, is_array ? (void *)slots : keys, values,
                                      &count, NULL);
        for (uint32_t i = 0; i < count && (result == 0 || result == -ENOENT); i++) {
            struct entry entry = {keys[i]};

            if (is_array)
                entry.key.subject = SUBJECT(KIND_SYSCALL, slots[i] % DIRECT_NUMBERS) |
                                    (slots[i] >= DIRECT_NUMBERS ? SUBJECT_IS_32_BIT : 0);
            for (size_t cpu = 0; cpu < cpus; cpu++)
                add_tally(&entry.tally, &values[i * cpus + cpu]);
            if (entry.tally.calls)
                CTR_APPEND(&tallies->pool, tallies->entries) = entry;
        }
    }
    ctr_pool_free(&scratch);
    errno = -result;
    return result == -ENOENT;
}

bool tallies_read(struct tallies *tallies, const struct kernel *kernel)
{
    int cpus = libbpf_num_possible_cpus();

    if (cpus <= 0 || !read_map(tallies, kernel_map(kernel, "syscalls"), true, (size_t)cpus) ||
        !read_map(tallies, kernel_map(kernel, "tallies"), false, 1))
        return ctr_fail(&kernel->session->error, errno, "cannot read the counts: %s",
                        strerror(errno));
    if (tallies->entries.count)
        qsort(tallies->entries.items, tallies->entries.count, sizeof(struct entry), by_key);
    return true;
}

struct tally tallies_sum(const struct tallies *tallies, enum kind kind)
{
    struct tally sum = {0};

    CTR_EACH (entry, tallies->entries)
        if (SUBJECT_KIND(entry->key.subject) == kind && entry->key.facet == FACET_TOTAL)
            add_tally(&sum, &entry->tally);
    return sum;
}

/* Python 3.11 reports an entry only when it throws into a generator, and such times are strays. */
static bool has_method_times(const struct tallies *tallies)
{
    struct tally methods = tallies_sum(tallies, KIND_METHOD);

    return 2 * methods.timed > methods.calls;
}

static struct tally delta_of(const struct entry *entry, const struct tallies *before)
{
    const struct entry *old =
        before->entries.count
            ? bsearch(entry, before->entries.items, before->entries.count, sizeof *entry, by_key)
            : NULL;
    struct tally now = entry->tally, then = old ? old->tally : (struct tally){0};

    return (struct tally){now.calls - then.calls, now.errors - then.errors,
                          now.nanoseconds - then.nanoseconds, now.timed - then.timed,
                          now.probe_time - then.probe_time};
}

static json_t *bucket_record(int bucket, uint64_t calls)
{
    json_int_t low = bucket < 0 ? INT64_MIN : bucket ? INT64_C(1) << (bucket - 1) : 0;
    json_int_t high = bucket <= 0 ? bucket : low + (low - 1);

    return json_pack("{sI sI sI}", "low", low, "high", high, "calls", (json_int_t)calls);
}

static void add_to_row(struct row *row, const struct tally_key *key, struct tally delta)
{
    char spare[16];

    if (key->facet == FACET_TOTAL) {
        row->total = delta;
    } else if (key->facet == FACET_ERRNO) {
        row->errnos = row->errnos ? row->errnos : json_object();
        json_object_set_new(row->errnos, errno_name(key->value, spare),
                            json_integer((json_int_t)delta.calls));
    } else {
        row->buckets = row->buckets ? row->buckets : json_array();
        json_array_append_new(row->buckets, bucket_record(key->value, delta.calls));
    }
}

/* Probes cost more in real code than in the calibration loop, so the limit is a quarter. */
static bool is_probe_bound(struct tally tally)
{
    return tally.timed && 4 * tally.probe_time > tally.nanoseconds;
}

bool tallies_have_probe_bound_times(const struct tallies *tallies)
{
    bool are_methods_timed = has_method_times(tallies);

    CTR_EACH (entry, tallies->entries)
        if (is_probe_bound(entry->tally) &&
            (are_methods_timed || SUBJECT_KIND(entry->key.subject) != KIND_METHOD))
            return true;
    return false;
}

static uint64_t net_time(struct tally tally)
{
    return tally.nanoseconds > tally.probe_time ? tally.nanoseconds - tally.probe_time : 0;
}

static int by_weight(const void *one, const void *other)
{
    const struct row *a = one, *b = other;
    int order = COMPARE(SUBJECT_KIND(b->subject), SUBJECT_KIND(a->subject));

    if (!order && request.times)
        order = COMPARE(net_time(b->total), net_time(a->total));
    if (!order)
        order = COMPARE(b->total.calls, a->total.calls);
    return order ? order : strcmp(a->name, b->name);
}

static void add_times(json_t *record, struct tally total)
{
    double seconds = ctr_seconds((int64_t)total.nanoseconds);

    json_object_set_new(record, "seconds",
                        total.timed && !is_probe_bound(total) ? json_real(seconds) : json_null());
    if (is_probe_bound(total))
        json_object_set_new(record, "seconds_with_probes", json_real(seconds));
}

static void add_function(json_t *record, const struct probed_function *function)
{
    json_object_set_new(record, "object", ctr_json_string(function->file));
    if (function->aliases.count)
        json_object_set_new(record, "aliases",
                            ctr_json_strings(function->aliases.items, function->aliases.count));
}

static json_t *row_record(const struct row *row, const char *type, const struct names *names)
{
    enum kind kind = SUBJECT_KIND(row->subject);
    json_t *record = json_pack("{ss so sI}", "type", type, "name", ctr_json_string(row->name),
                               "calls", (json_int_t)row->total.calls);

    if (kind == KIND_SYSCALL)
        json_object_set_new(record, "errors", json_integer((json_int_t)row->total.errors));
    if (request.times)
        add_times(record, row->total);
    if (request.times && row->total.timed < row->total.calls)
        json_object_set_new(record, "untimed",
                            json_integer((json_int_t)(row->total.calls - row->total.timed)));
    json_object_set_new(record, "kind", json_string(kind_names[kind]));
    if (kind == KIND_FUNCTION)
        add_function(record, &names->functions->all.items[(uint32_t)row->subject]);
    if (row->errnos)
        json_object_set(record, "errnos", row->errnos);
    if (row->buckets)
        json_object_set_new(
            record, "histogram",
            json_pack("{ss sO}", "of", request.histogram_name, "buckets", row->buckets));
    return record;
}

void tallies_report(const struct tallies *tallies, const struct tallies *before, const char *type,
                    struct names *names, uint64_t limit)
{
    struct ctr_pool pool = {0};
    CTR_LIST(struct row) rows = {0};
    uint64_t shown[KIND_COUNT] = {0};
    bool are_methods_timed = has_method_times(tallies);

    CTR_EACH (entry, tallies->entries) {
        struct tally delta = delta_of(entry, before);
        uint64_t subject = entry->key.subject;

        if (SUBJECT_KIND(subject) == KIND_METHOD && !are_methods_timed)
            delta = (struct tally){entry->key.facet == FACET_TOTAL ? delta.calls : 0};
        if (!delta.calls && !delta.timed)
            continue;
        if (!rows.count || rows.items[rows.count - 1].subject != subject)
            CTR_APPEND(&pool, rows) = (struct row){name_of(names, subject), subject};
        add_to_row(&rows.items[rows.count - 1], &entry->key, delta);
    }
    if (rows.count)
        qsort(rows.items, rows.count, sizeof *rows.items, by_weight);
    CTR_EACH (row, rows) {
        if (!limit || shown[SUBJECT_KIND(row->subject)]++ < limit)
            ctr_report_record(names->kernel->session->report, row_record(row, type, names));
        json_decref(row->errnos);
        json_decref(row->buckets);
    }
    ctr_pool_free(&pool);
}

void tallies_free(struct tallies *tallies)
{
    ctr_pool_free(&tallies->pool);
    *tallies = (struct tallies){0};
}
