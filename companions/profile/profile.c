#include "profile/profile.h"

#include <stdlib.h>
#include <string.h>

enum {
    NAME_LIMIT = 1 << 17,
    FUNCTION_LIMIT = 1 << 17,
    STACK_LIMIT = 1 << 18,
    CHAIN_LIMIT = 1 << 20
};

static const char elided[] = "[elided]";

void profile_init(struct profile *profile)
{
    *profile = (struct profile){.objects = CTR_HASH_OF(struct object),
                                .functions = CTR_HASH_OF(struct function),
                                .chains = CTR_HASH_OF(struct chain),
                                .stacks = CTR_HASH_OF(struct stack),
                                .lines = CTR_HASH_OF(struct source_line)};
    /* Object 0 is that of the markers. */
    profile_object(profile, "", NULL);
}

void profile_free(struct profile *profile)
{
    ctr_hash_clear(&profile->names);
    ctr_hash_clear(&profile->objects);
    ctr_hash_clear(&profile->functions);
    ctr_hash_clear(&profile->chains);
    ctr_hash_clear(&profile->stacks);
    ctr_hash_clear(&profile->lines);
    ctr_pool_free(&profile->pool);
}

const char *profile_name(struct profile *profile, const char *text)
{
    if (strcmp(text, elided) == 0 ||
        (profile->names.count == NAME_LIMIT && !ctr_hash_lookup(&profile->names, text)))
        return elided;
    return ctr_intern(&profile->names, &profile->pool, text);
}

uint32_t profile_object(struct profile *profile, const char *path, const char *build_id)
{
    struct object_key key = {profile_name(profile, path),
                             build_id ? profile_name(profile, build_id) : NULL};

    return ctr_hash_add(&profile->objects, &key);
}

uint32_t profile_function(struct profile *profile, const char *name, uint32_t object)
{
    struct function_key key = {profile_name(profile, name), object};

    if (profile->functions.count >= FUNCTION_LIMIT &&
        ctr_hash_find(&profile->functions, &key) == CTR_NO_ITEM)
        key = (struct function_key){elided, 0};
    return ctr_hash_add(&profile->functions, &key);
}

uint32_t profile_marker(struct profile *profile, const char *name)
{
    return profile_function(profile, name, 0);
}

uint32_t profile_frame(const struct profile *profile, uint32_t chain, uint32_t depth)
{
    const struct chain *link = chain_at(profile, chain);

    while (link->depth > depth) {
        const struct chain *far = chain_at(profile, link->shortcut);

        link = far->depth >= depth ? far : chain_at(profile, link->key.caller);
    }
    return link->key.function;
}

static uint32_t add_chain(struct profile *profile, uint32_t caller, uint32_t function)
{
    uint32_t number = ctr_hash_add(&profile->chains, &(struct chain_key){caller, function});
    struct chain *chain = chain_at(profile, number);

    if (caller == CTR_NO_ITEM) {
        chain->depth = 1;
        chain->shortcut = number;
    } else if (!chain->depth) {
        const struct chain *near = chain_at(profile, caller),
                           *middle = chain_at(profile, near->shortcut),
                           *far = chain_at(profile, middle->shortcut);

        /* Two shortcuts of one length are joined, which makes lengths of 1, 3, 7 and so on. */
        chain->depth = near->depth + 1;
        chain->shortcut =
            near->depth - middle->depth == middle->depth - far->depth ? middle->shortcut : caller;
    }
    return number;
}

static uint32_t merge(struct profile *profile, const struct stack *added)
{
    uint32_t number = ctr_hash_add(&profile->stacks, &added->key);
    struct stack *stack = stack_at(profile, number);

    stack->samples += added->samples;
    stack->weight += added->weight;
    stack->heat += added->heat;
    return number;
}

/* new_numbers has each old chain's number plus 1, once it has been copied. */
static uint32_t copy_chain(struct profile *profile, const struct ctr_hash *old_chains,
                           uint32_t *new_numbers, uint32_t chain)
{
    if (chain == CTR_NO_ITEM)
        return CTR_NO_ITEM;
    if (!new_numbers[chain]) {
        const struct chain_key *key = ctr_hash_at(old_chains, chain);
        uint32_t caller = copy_chain(profile, old_chains, new_numbers, key->caller);

        new_numbers[chain] = add_chain(profile, caller, key->function) + 1;
    }
    return new_numbers[chain] - 1;
}

static void elide(struct profile *profile, const struct ctr_hash *old_chains, struct stack *stack)
{
    const struct chain_key *innermost = ctr_hash_at(old_chains, stack->key.chain),
                           *caller = innermost->caller == CTR_NO_ITEM
                                         ? NULL
                                         : ctr_hash_at(old_chains, innermost->caller);
    uint32_t marker = profile_marker(profile, elided),
             chain =
                 add_chain(profile, add_chain(profile, CTR_NO_ITEM, marker), innermost->function);

    if (!caller || caller->function != marker)
        profile->elided += stack->samples;
    stack->key = (struct stack_key){elided, chain, UNKNOWN_ID, UNKNOWN_ID, UNKNOWN_ID};
}

/* Drops unused stacks and chains, and elides the stacks past either limit. */
static void rebuild(struct profile *profile, uint32_t whole_stacks, uint32_t whole_chains)
{
    struct ctr_hash chains = profile->chains, stacks = profile->stacks;
    uint32_t *new_numbers = CTR_NEW(&chains.pool, uint32_t, chains.count);

    profile->chains = CTR_HASH_OF(struct chain);
    profile->stacks = CTR_HASH_OF(struct stack);
    for (uint32_t i = 0; i < stacks.count; i++) {
        struct stack *stack = ctr_hash_at(&stacks, i);

        if (!stack->samples && !stack->heat)
            continue;
        if (i < whole_stacks && profile->chains.count < whole_chains)
            stack->key.chain = copy_chain(profile, &chains, new_numbers, stack->key.chain);
        else
            elide(profile, &chains, stack);
        merge(profile, stack);
    }
    ctr_hash_clear(&chains);
    ctr_hash_clear(&stacks);
}

static int compare_heat(const void *a, const void *b)
{
    double first = ((const struct stack *)a)->heat, second = ((const struct stack *)b)->heat;

    return (first < second) - (first > second);
}

void profile_add(struct profile *profile, struct stack_key key, const uint32_t *functions,
                 size_t depth, uint64_t samples, uint64_t weight)
{
    if (profile->stacks.count >= STACK_LIMIT || profile->chains.count >= CHAIN_LIMIT) {
        qsort(profile->stacks.items, profile->stacks.count, sizeof(struct stack), compare_heat);
        rebuild(profile, STACK_LIMIT / 4, CHAIN_LIMIT / 2);
    }
    key.chain = CTR_NO_ITEM;
    while (depth--)
        key.chain = add_chain(profile, key.chain, functions[depth]);
    merge(profile, &(struct stack){key, samples, weight, (double)weight});
    profile->samples += samples;
    profile->weight += weight;
}

uint32_t profile_count(struct profile *profile, const char *command, const char *const *names,
                       size_t depth, size_t limit)
{
    struct stack_key key = {command, CTR_NO_ITEM, UNKNOWN_ID, UNKNOWN_ID, UNKNOWN_ID};
    bool is_full = profile->stacks.count >= limit;

    while (depth--) {
        uint32_t function = ctr_hash_add(&profile->functions, &(struct function_key){names[depth]});

        if (is_full && !ctr_hash_lookup(&profile->chains, &(struct chain_key){key.chain, function}))
            return CTR_NO_ITEM;
        key.chain = add_chain(profile, key.chain, function);
    }
    if (is_full && !ctr_hash_lookup(&profile->stacks, &key))
        return CTR_NO_ITEM;
    profile->samples++;
    profile->weight++;
    return merge(profile, &(struct stack){key, 1, 1, 1});
}

void profile_decay(struct profile *profile, double factor)
{
    double faintest = weight_of_a_sample(profile) / 100;

    for (uint32_t i = 0; i < profile->stacks.count; i++) {
        struct stack *stack = stack_at(profile, i);

        stack->heat = stack->heat * factor < faintest ? 0 : stack->heat * factor;
    }
}

void profile_restart_counts(struct profile *profile)
{
    uint32_t cold = 0;

    for (uint32_t i = 0; i < profile->stacks.count; i++) {
        struct stack *stack = stack_at(profile, i);

        stack->samples = stack->weight = 0;
        cold += !stack->heat;
    }
    if (cold > profile->stacks.count / 4)
        rebuild(profile, UINT32_MAX, UINT32_MAX);
}

void profile_snapshot(struct profile *copy, const struct profile *profile)
{
    struct profile old = *copy;

    *copy = *profile;
    copy->pool = old.pool;
    copy->names = old.names;
    copy->lines = old.lines;
    copy->objects = old.objects;
    copy->functions = old.functions;
    copy->chains = old.chains;
    copy->stacks = old.stacks;
    ctr_hash_copy_items(&copy->objects, &profile->objects);
    ctr_hash_copy_items(&copy->functions, &profile->functions);
    ctr_hash_copy_items(&copy->chains, &profile->chains);
    ctr_hash_copy_items(&copy->stacks, &profile->stacks);
}

static int compare_counts(const void *a, const void *b, void *profile)
{
    uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    uint64_t one = stack_at(profile, first)->samples, other = stack_at(profile, second)->samples;

    return one != other ? (one < other) - (one > other) : (first > second) - (first < second);
}

const uint32_t *profile_commonest_first(const struct profile *profile, struct ctr_pool *pool)
{
    uint32_t *order = CTR_NEW(pool, uint32_t, profile->stacks.count);

    for (uint32_t i = 0; i < profile->stacks.count; i++)
        order[i] = i;
    qsort_r(order, profile->stacks.count, sizeof *order, compare_counts, (void *)profile);
    return order;
}

const char *value_name(enum value_type type, uint64_t amount)
{
    static const char *const names[][2] = {[VALUE_SAMPLES] = {"sample", "samples"},
                                           [VALUE_CALLS] = {"call", "calls"},
                                           [VALUE_THREADS] = {"thread", "threads"},
                                           [VALUE_EVENTS] = {"event", "events"}};

    return names[type][amount != 1];
}

const char *object_name(const struct object *object)
{
    const char *slash = strrchr(object->key.path, '/');

    return slash ? slash + 1 : *object->key.path ? object->key.path : "-";
}
