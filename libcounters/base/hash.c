#include "base/hash.h"

#include <string.h>

enum {
    FEWEST_SLOTS = 8
};

struct pair {
    uint64_t key;
    const void *value;
};

static const void *key_at(const struct ctr_hash *hash, uint32_t number)
{
    const void *item = ctr_hash_at(hash, number);

    return hash->key_size ? item : *(const char *const *)item;
}

static inline uint32_t hash_of(const char *key, size_t size)
{
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t sum = 0;

    while (!size && *key)
        sum = sum * 257 + (unsigned char)*key++;
    for (size_t done = 0; done < size; done += sizeof(uint32_t)) {
        uint32_t word;

        memcpy(&word, key + done, sizeof word);
        sum = sum * golden_ratio + word;
    }
    return (uint32_t)((sum ^ sum >> 32) * golden_ratio >> 32);
}

/* The key's slot, or the empty one where it belongs. Inlined, so that a constant size unrolls. */
static inline __attribute__((always_inline)) uint32_t *probe(const struct ctr_hash *hash,
                                                             const void *key, size_t size)
{
    /* A few strings are quicker to compare than one is to hash. */
    bool is_scanned = !size && hash->slot_count == FEWEST_SLOTS;

    for (uint32_t i = is_scanned ? 0 : hash_of(key, size);; i++) {
        uint32_t *slot = &hash->slots[i & (hash->slot_count - 1)];

        if (!*slot || (size ? memcmp(ctr_hash_at(hash, *slot - 1), key, size)
                            : strcmp(key_at(hash, *slot - 1), key)) == 0)
            return slot;
    }
}

static uint32_t *slot_of(const struct ctr_hash *hash, const void *key)
{
    return hash->key_size == sizeof(uint64_t) ? probe(hash, key, sizeof(uint64_t))
                                              : probe(hash, key, hash->key_size);
}

/* The table stays valid if memory runs out. */
static void grow(struct ctr_hash *hash)
{
    uint32_t slot_count = hash->slot_count ? 2 * hash->slot_count : FEWEST_SLOTS;

    CTR_RESERVE(&hash->pool, hash->slots, slot_count);
    hash->slot_count = slot_count;
    memset(hash->slots, 0, slot_count * sizeof *hash->slots);
    for (uint32_t i = 0; i < hash->count; i++)
        *slot_of(hash, key_at(hash, i)) = i + 1;
}

uint32_t ctr_hash_find(const struct ctr_hash *hash, const void *key)
{
    return hash->count ? *slot_of(hash, key) - 1 : CTR_NO_ITEM;
}

uint32_t ctr_hash_add(struct ctr_hash *hash, const void *key)
{
    if (hash->count >= hash->slot_count / 2)
        grow(hash);

    uint32_t *slot = slot_of(hash, key);
    if (!*slot) {
        hash->items = ctr_pool_reserve(&hash->pool, hash->items, hash->count + 1, hash->item_size);
        memcpy(ctr_hash_at(hash, hash->count), hash->key_size ? key : &key,
               hash->key_size ? hash->key_size : sizeof key);
        *slot = ++hash->count;
    }
    return *slot - 1;
}

void ctr_hash_remove(struct ctr_hash *hash, const void *key)
{
    uint32_t *slot = hash->count ? slot_of(hash, key) : NULL;

    if (!slot || !*slot)
        return;

    uint32_t number = *slot - 1, last = --hash->count, mask = hash->slot_count - 1;
    *slot = 0;
    /* A probe stops at an empty slot, so the slots that follow are filled afresh. */
    for (size_t i = (size_t)(slot - hash->slots) + 1; hash->slots[i & mask]; i++) {
        uint32_t moved = hash->slots[i & mask];

        hash->slots[i & mask] = 0;
        *slot_of(hash, key_at(hash, moved - 1)) = moved;
    }
    if (number != last) {
        *slot_of(hash, key_at(hash, last)) = number + 1;
        memcpy(ctr_hash_at(hash, number), ctr_hash_at(hash, last), hash->item_size);
    }
    memset(ctr_hash_at(hash, last), 0, hash->item_size);
}

void ctr_hash_copy_items(struct ctr_hash *copy, const struct ctr_hash *hash)
{
    copy->item_size = hash->item_size;
    copy->count = hash->count;
    copy->items = ctr_pool_reserve(&copy->pool, copy->items, hash->count, hash->item_size);
    if (hash->count)
        memcpy(copy->items, hash->items, hash->count * hash->item_size);
}

void ctr_hash_clear(struct ctr_hash *hash)
{
    ctr_pool_free(&hash->pool);
    *hash = (struct ctr_hash){hash->item_size, hash->key_size};
}

void *ctr_map_at(const struct ctr_hash *map, uint32_t number)
{
    return (void *)((const struct pair *)ctr_hash_at(map, number))->value;
}

void *ctr_map_get(const struct ctr_hash *map, uint64_t key)
{
    uint32_t slot = map->count ? *probe(map, &key, sizeof key) : 0;

    return slot ? ctr_map_at(map, slot - 1) : NULL;
}

void ctr_map_put(struct ctr_hash *map, uint64_t key, const void *value)
{
    if (!map->item_size)
        *map = CTR_HASH_OF(struct pair);
    ((struct pair *)ctr_hash_get(map, &key))->value = value;
}

const char *ctr_intern(struct ctr_hash *texts, struct ctr_pool *pool, const char *text)
{
    if (!text)
        return NULL;
    texts->item_size = sizeof text;

    uint32_t number = ctr_hash_find(texts, text);
    if (number == CTR_NO_ITEM)
        number = ctr_hash_add(texts, ctr_pool_copy(pool, text));
    return key_at(texts, number);
}
