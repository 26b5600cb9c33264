#include "symbols/cache.h"

#include "symbols/object.h"

struct sym_cache *sym_cache_new(void)
{
    struct ctr_pool pool = {0};
    struct sym_cache *cache = CTR_NEW(&pool, struct sym_cache, 1);

    cache->pool = pool;
    elf_version(EV_CURRENT);
    return cache;
}

void sym_cache_free(struct sym_cache *cache)
{
    if (!cache)
        return;
    CTR_EACH (object, cache->objects)
        sym_object_close(*object);
    ctr_hash_clear(&cache->texts);
    ctr_hash_clear(&cache->files);
    ctr_pool_free(&cache->pool);
}

const char *sym_intern(struct sym_cache *cache, const char *text)
{
    return ctr_intern(&cache->texts, &cache->pool, text);
}
