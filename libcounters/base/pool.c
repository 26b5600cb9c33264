#include "base/pool.h"

#include <search.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct ctr_block {
    struct ctr_block *newer, *older;
    size_t capacity;
    _Alignas(max_align_t) char bytes[];
};

_Thread_local jmp_buf *ctr_memory_escape;
void (*ctr_memory_handler)(void);

void ctr_out_of_memory(void)
{
    if (ctr_memory_escape)
        longjmp(*ctr_memory_escape, 1);
    if (ctr_memory_handler)
        ctr_memory_handler();
    abort();
}

void *ctr_pool_reserve(struct ctr_pool *pool, void *memory, size_t count, size_t size)
{
    struct ctr_block *old = memory ? (void *)((char *)memory - sizeof *old) : NULL;
    size_t had = old ? old->capacity : 0, wanted;

    if (__builtin_mul_overflow(count, size, &wanted) || wanted > SIZE_MAX / 4)
        ctr_out_of_memory();
    if (old && wanted <= had)
        return memory;
    if (wanted < 2 * had)
        wanted = 2 * had;

    struct ctr_block *block =
        old ? realloc(old, sizeof *block + wanted) : calloc(1, sizeof *block + wanted);
    if (!block)
        ctr_out_of_memory();
    if (memory)
        memset(block->bytes + had, 0, wanted - had);
    else
        block->older = pool->newest;
    block->capacity = wanted;
    if (block->older)
        block->older->newer = block;
    *(block->newer ? &block->newer->older : &pool->newest) = block;
    return block->bytes;
}

char *ctr_pool_copy_n(struct ctr_pool *pool, const char *text, size_t length)
{
    return memcpy(CTR_NEW(pool, char, length + 1), text, length);
}

char *ctr_pool_copy(struct ctr_pool *pool, const char *text)
{
    return ctr_pool_copy_n(pool, text, strlen(text));
}

char *ctr_pool_printf(struct ctr_pool *pool, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, values) + 1;
    va_end(values);
    char *text = CTR_NEW(pool, char, size);
    va_start(values, format);
    vsnprintf(text, size, format, values);
    va_end(values);
    return text;
}

void ctr_pool_free(struct ctr_pool *pool)
{
    /* The pool may itself live in one of its blocks. */
    struct ctr_block *block = pool->newest;

    pool->newest = NULL;
    while (block) {
        struct ctr_block *older = block->older;
        free(block);
        block = older;
    }
}

static void keep_item(void *item)
{
    (void)item;
}

void ctr_tree_forget(void **tree)
{
    tdestroy(*tree, keep_item);
    *tree = NULL;
}

bool ctr_names_have(const ctr_names *names, const char *name)
{
    CTR_EACH (known, *names)
        if (strcmp(*known, name) == 0)
            return true;
    return false;
}

static int compare_names(const void *a, const void *b)
{
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

void ctr_names_sort(ctr_names *names)
{
    if (names->count)
        qsort(names->items, names->count, sizeof *names->items, compare_names);
}
