/*
 * The hash table. Items lie in one array, numbered in the order of their addition; the slots hold
 * those numbers and are probed linearly.
 */
#pragma once

#include "base/pool.h"

#include <stdint.h>

#define CTR_NO_ITEM UINT32_MAX

struct ctr_hash {
    /* An item starts with its key: 32-bit words with no padding or, if key_size is 0, a string. */
    size_t item_size, key_size;
    struct ctr_pool pool;
    char *items;
    uint32_t count, slot_count;
    uint32_t *slots; /* an item's number plus 1, or 0 */
};

#define CTR_HASH_OF(type) ((struct ctr_hash){sizeof(type), sizeof(((type *)0)->key)})
/* For items that start with a `const char *`. It is passed as the key, and is not copied. */
#define CTR_HASH_BY_NAME(type) ((struct ctr_hash){sizeof(type)})

/* The item's number, or CTR_NO_ITEM. */
uint32_t ctr_hash_find(const struct ctr_hash *hash, const void *key);
/* Finds the item or adds it, zeroed but for its key. Adding moves the others. */
uint32_t ctr_hash_add(struct ctr_hash *hash, const void *key);
/* The last item takes the number of the removed one. */
void ctr_hash_remove(struct ctr_hash *hash, const void *key);
/* Replaces the items of another table of the same kind, for reading by number only. */
void ctr_hash_copy_items(struct ctr_hash *copy, const struct ctr_hash *hash);
/* Leaves it empty and ready for use. */
void ctr_hash_clear(struct ctr_hash *hash);

static inline void *ctr_hash_at(const struct ctr_hash *hash, uint32_t number)
{
    return hash->items + number * hash->item_size;
}

/* The item, added if need be. */
static inline void *ctr_hash_get(struct ctr_hash *hash, const void *key)
{
    return ctr_hash_at(hash, ctr_hash_add(hash, key));
}

/* The item, or NULL. */
static inline void *ctr_hash_lookup(const struct ctr_hash *hash, const void *key)
{
    uint32_t number = ctr_hash_find(hash, key);

    return number == CTR_NO_ITEM ? NULL : ctr_hash_at(hash, number);
}

/* A zeroed table can map numbers to pointers. An absent number maps to NULL. */
void *ctr_map_get(const struct ctr_hash *map, uint64_t key);
/* The value of an item, by its number. */
void *ctr_map_at(const struct ctr_hash *map, uint32_t number);
void ctr_map_put(struct ctr_hash *map, uint64_t key, const void *value);

/* Or it can keep one copy of each text, so that equal texts are equal pointers. NULL stays NULL. */
const char *ctr_intern(struct ctr_hash *texts, struct ctr_pool *pool, const char *text);
