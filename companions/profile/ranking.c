#include "profile/ranking.h"

#include <inttypes.h>
#include <stdlib.h>

const char *const sort_key_names[SORT_KEYS] = {"symbol", "object", "command", "thread", "cpu"};

/* The symbol comes last, since it can be of any length. */
static const enum sort_key columns[] = {BY_CPU, BY_THREAD, BY_COMMAND, BY_OBJECT, BY_SYMBOL};

static struct entry *entry_for(struct ranking *ranking, const struct stack *stack,
                               uint32_t function)
{
    struct entry_key key = {0};

    if (ranks_by(ranking, BY_SYMBOL))
        key.function = function;
    if (ranks_by(ranking, BY_OBJECT))
        key.object = (uint32_t)function_at(ranking->profile, function)->key.object;
    if (ranks_by(ranking, BY_COMMAND))
        key.command = stack->key.command;
    if (ranks_by(ranking, BY_THREAD))
        key.tid = stack->key.tid;
    if (ranks_by(ranking, BY_CPU))
        key.cpu = stack->key.cpu;
    return ctr_hash_get(&ranking->all, &key);
}

static bool shows_totals(const struct ranking *ranking)
{
    return ranking->profile->has_chains && ranks_by(ranking, BY_OBJECT);
}

static void add_stack(struct ranking *ranking, uint32_t number)
{
    const struct profile *profile = ranking->profile;
    const struct stack *stack = stack_at(profile, number);
    struct entry *entry = entry_for(ranking, stack, innermost_of(profile, stack));

    ranking->whole += stack->heat;
    entry->self += stack->heat;
    entry->samples += stack->samples;
    ranking->next_stack[number] = entry->first_stack;
    entry->first_stack = number + 1;

    if (!shows_totals(ranking))
        return;
    for (uint32_t chain = stack->key.chain; chain != CTR_NO_ITEM;
         chain = chain_at(profile, chain)->key.caller) {
        entry = entry_for(ranking, stack, chain_at(profile, chain)->key.function);
        /* Once for each stack, however often it recurses. */
        if (entry->last_counted != number + 1)
            entry->total += stack->heat;
        entry->last_counted = number + 1;
    }
}

static void add_cell(const struct ranking *ranking, const struct entry *entry, enum sort_key key,
                     struct ctr_buffer *text)
{
    const struct profile *profile = ranking->profile;

    if (!entry) {
        ctr_buffer_add(text, sort_key_names[key]);
    } else if (key == BY_SYMBOL) {
        ctr_buffer_add_printable(text, function_at(profile, entry->key.function)->key.name);
    } else if (key == BY_OBJECT) {
        ctr_buffer_add_printable(text,
                                 object_name(ctr_hash_at(&profile->objects, entry->key.object)));
    } else if (key == BY_COMMAND) {
        ctr_buffer_add_printable(text, entry->key.command);
    } else {
        int32_t id = key == BY_CPU ? entry->key.cpu : entry->key.tid;

        ctr_buffer_printf(text, id == UNKNOWN_ID ? "-" : "%d", id);
    }
}

static int characters_from(const struct ctr_buffer *text, size_t start)
{
    int count = 0;

    for (size_t i = start; i < text->length; i++)
        count += (text->data[i] & 0xc0) != 0x80;
    return count;
}

/* Whether the entry matches the filter. If so, the columns grow to fit it. */
static bool match_and_widen(struct ranking *ranking, const struct entry *entry, const char *filter,
                            struct ctr_buffer *cell)
{
    int widths[SORT_KEYS] = {0};
    bool matches = false;

    for (enum sort_key key = 0; key < SORT_KEYS; key++) {
        if (!ranks_by(ranking, key))
            continue;
        cell->length = 0;
        add_cell(ranking, entry, key, cell);
        widths[key] = characters_from(cell, 0);
        matches |= strcasestr(ctr_buffer_text(cell), filter) != NULL;
    }
    for (enum sort_key key = 0; key < SORT_KEYS && matches; key++)
        if (widths[key] > ranking->widths[key])
            ranking->widths[key] = widths[key];
    return matches;
}

static int compare_entries(const void *a, const void *b)
{
    const struct entry *first = *(const struct entry *const *)a,
                       *second = *(const struct entry *const *)b;

    if (first->self != second->self)
        return first->self < second->self ? 1 : -1;
    return (first > second) - (first < second);
}

void ranking_make(struct ranking *ranking, const struct profile *profile, unsigned keys,
                  const char *filter)
{
    struct ctr_buffer cell = {0};

    /* A symbol means little without its object, or a thread without its name. */
    keys |= (keys >> BY_SYMBOL & 1) << BY_OBJECT | (keys >> BY_THREAD & 1) << BY_COMMAND;
    *ranking = (struct ranking){.profile = profile, .keys = keys, .all = CTR_HASH_OF(struct entry)};
    ranking->next_stack = CTR_NEW(&ranking->pool, uint32_t, profile->stacks.count);
    for (uint32_t i = 0; i < profile->stacks.count; i++)
        if (stack_at(profile, i)->heat > 0)
            add_stack(ranking, i);
    match_and_widen(ranking, NULL, "", &cell);
    for (uint32_t i = 0; i < ranking->all.count; i++) {
        const struct entry *entry = ctr_hash_at(&ranking->all, i);

        if (entry->self > 0 && match_and_widen(ranking, entry, filter, &cell))
            CTR_APPEND(&ranking->pool, ranking->entries) = entry;
    }
    if (ranking->entries.count)
        qsort(ranking->entries.items, ranking->entries.count, sizeof *ranking->entries.items,
              compare_entries);
    ctr_buffer_free(&cell);
}

void ranking_free(struct ranking *ranking)
{
    ctr_hash_clear(&ranking->all);
    ctr_pool_free(&ranking->pool);
}

void add_percent(struct ctr_buffer *text, double part, double whole, int width)
{
    uint64_t hundredths = whole > 0 && part <= 2 * whole ? (uint64_t)(1e4 * part / whole + 0.5) : 0;

    ctr_buffer_printf(text, "%*" PRIu64 ".%02" PRIu64 "%%", width > 4 ? width - 4 : 0,
                      hundredths / 100, hundredths % 100);
}

void ranking_add_line(const struct ranking *ranking, const struct entry *entry, bool with_samples,
                      struct ctr_buffer *text)
{
    int padding = 0;

    if (entry) {
        add_percent(text, entry->self, ranking->whole, 7);
        if (shows_totals(ranking))
            add_percent(text, entry->total, ranking->whole, 8);
        if (with_samples)
            ctr_buffer_printf(text, " %8" PRIu64, entry->samples);
    } else {
        ctr_buffer_printf(text, "   self%s", shows_totals(ranking) ? "   total" : "");
        if (with_samples)
            ctr_buffer_printf(text, " %8s", value_name(ranking->profile->count_type, 0));
    }
    for (size_t i = 0; i < CTR_LENGTH(columns); i++) {
        if (!ranks_by(ranking, columns[i]))
            continue;
        ctr_buffer_repeat(text, ' ', (size_t)padding + 2);

        size_t start = text->length;
        add_cell(ranking, entry, columns[i], text);
        padding = ranking->widths[columns[i]] - characters_from(text, start);
    }
}
