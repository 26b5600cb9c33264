#include "base/hash.h"

#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum {
    KEYS = 500
};

struct item {
    uint32_t key, value;
};

static void random_changes_agree_with_an_array(void **state)
{
    struct ctr_hash hash = CTR_HASH_OF(struct item);
    uint32_t expected[KEYS] = {0}, count = 0;
    unsigned seed = 1;

    (void)state;
    for (uint32_t step = 1; step < 100000; step++) {
        uint32_t key = (uint32_t)rand_r(&seed) % KEYS;
        const struct item *found = ctr_hash_lookup(&hash, &key);

        assert_int_equal(found ? found->value : 0, expected[key]);
        count -= found != NULL;
        if (rand_r(&seed) % 2) {
            ctr_hash_remove(&hash, &key);
            expected[key] = 0;
        } else {
            struct item *item = ctr_hash_get(&hash, &key);

            assert_int_equal(item->value, expected[key]);
            item->value = expected[key] = step;
            count++;
        }
        assert_int_equal(hash.count, count);
    }
    ctr_hash_clear(&hash);
}

static void a_zeroed_table_maps_numbers(void **state)
{
    static const char values[KEYS];
    struct ctr_hash map = {0};

    (void)state;
    assert_null(ctr_map_get(&map, 0));
    for (uint64_t i = 0; i < KEYS; i++)
        ctr_map_put(&map, i << 40, &values[i]);
    for (uint64_t i = 0; i < KEYS; i++)
        assert_ptr_equal(ctr_map_get(&map, i << 40), &values[i]);
    assert_null(ctr_map_get(&map, 1));
    ctr_hash_clear(&map);
}

static void equal_texts_share_one_copy(void **state)
{
    struct ctr_hash texts = {0};
    struct ctr_pool pool = {0};
    const char *copies[KEYS];

    (void)state;
    for (int i = 0; i < KEYS; i++)
        copies[i] = ctr_intern(&texts, &pool, ctr_pool_printf(&pool, "%.*d", i % 9, i));
    for (int i = 0; i < KEYS; i++) {
        const char *again = ctr_pool_printf(&pool, "%.*d", i % 9, i);

        assert_string_equal(copies[i], again);
        assert_ptr_equal(ctr_intern(&texts, &pool, again), copies[i]);
    }
    assert_int_equal(texts.count, KEYS);
    assert_null(ctr_intern(&texts, &pool, NULL));
    ctr_hash_clear(&texts);
    ctr_pool_free(&pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_changes_agree_with_an_array),
        cmocka_unit_test(a_zeroed_table_maps_numbers),
        cmocka_unit_test(equal_texts_share_one_copy),
    };

    return cmocka_run_group_tests_name("hash", tests, NULL, NULL);
}
