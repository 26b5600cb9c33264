/*
 * Memory that is freed all at once, and the growing lists built on it.
 *
 * Allocation never returns NULL. When memory runs out, control goes to the calling thread's
 * escape, which the public API sets on entry; with no escape set, to the program's handler,
 * which must not return.
 */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#define CTR_PRINTF(format_index, first_value) \
    __attribute__((format(printf, format_index, first_value)))
#define CTR_ALLOCATES __attribute__((returns_nonnull))
#define CTR_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* Ready for use when zeroed. */
struct ctr_pool {
    struct ctr_block *newest;
};

extern _Thread_local jmp_buf *ctr_memory_escape;
extern void (*ctr_memory_handler)(void);
_Noreturn void ctr_out_of_memory(void);

/* Grows memory, which may be NULL, to hold count items. New bytes are zero. */
CTR_ALLOCATES void *ctr_pool_reserve(struct ctr_pool *pool, void *memory, size_t count,
                                     size_t size);
CTR_ALLOCATES char *ctr_pool_copy(struct ctr_pool *pool, const char *text);
CTR_ALLOCATES char *ctr_pool_copy_n(struct ctr_pool *pool, const char *text, size_t length);
CTR_ALLOCATES CTR_PRINTF(2, 3) char *ctr_pool_printf(struct ctr_pool *pool, const char *format,
                                                     ...);
void ctr_pool_free(struct ctr_pool *pool);

#define CTR_NEW(pool, type, count) ((type *)ctr_pool_reserve(pool, NULL, count, sizeof(type)))
#define CTR_RESERVE(pool, array, count) \
    ((array) = ctr_pool_reserve(pool, array, count, sizeof(__typeof__(*(array)))))

#define CTR_LIST(type)           \
    struct {                     \
        __typeof__(type) *items; \
        size_t count;            \
    }

/* The new last item, to assign to. It moves the other items. */
#define CTR_APPEND(pool, list) \
    (*(CTR_RESERVE(pool, (list).items, (list).count + 1), &(list).items[(list).count++]))

#define CTR_EACH(item, list) \
    for (__auto_type(item) = (list).items; (item) && (item) < (list).items + (list).count; (item)++)

/* Empties a tsearch(3) tree whose items a pool owns. */
void ctr_tree_forget(void **tree);

typedef CTR_LIST(const char *) ctr_names;

/* An array of strings, as a list to read. */
#define CTR_NAMES(array) ((ctr_names){(const char **)(array), CTR_LENGTH(array)})

bool ctr_names_have(const ctr_names *names, const char *name);
/* In the order that people expect: 2 before 10. */
void ctr_names_sort(ctr_names *names);
