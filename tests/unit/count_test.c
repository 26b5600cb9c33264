#include "count/count.h"
#include "count/plan.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static const char big, small; /* two kinds of core */

static struct ctr_count of_one(uint64_t value, uint64_t enabled, uint64_t running)
{
    return ctr_count_from_parts(&(struct ctr_part){{value, enabled, running}, 1, &big}, 1, false);
}

static struct ctr_count of_two(struct ctr_part first, struct ctr_part second)
{
    return ctr_count_from_parts((struct ctr_part[]){first, second}, 2, true);
}

static void is(struct ctr_count count, enum ctr_quality quality, uint64_t value)
{
    assert_int_equal(count.quality, quality);
    assert_int_equal(count.value, value);
}

static void zero_differs_from_never_ran(void **state)
{
    (void)state;
    is(of_one(0, 100, 100), CTR_EXACT, 0);
    is(of_one(0, 0, 0), CTR_EXACT, 0); /* a thread that slept */
    is(of_one(0, 100, 0), CTR_MISSING, 0);
    is(of_one(7, 100, 0), CTR_MISSING, 0);
}

static void a_multiplexed_count_is_scaled_and_marked(void **state)
{
    struct ctr_count count = of_one(200, 1000, 250);

    (void)state;
    is(count, CTR_ESTIMATED, 800);
    assert_int_equal(count.raw, 200);
    assert_int_equal(count.coverage, CTR_WHOLE / 4);
    is(of_one(UINT64_C(1) << 50, UINT64_C(1) << 50, UINT64_C(1) << 49), CTR_ESTIMATED,
       UINT64_C(1) << 51);
}

static void a_count_that_went_backwards_is_missing(void **state)
{
    (void)state;
    is(of_one(UINT64_MAX - 5, 100, 100), CTR_MISSING, 0);
    is(of_one(UINT64_C(1) << 48, 1000000000, 1000000000), CTR_MISSING, 0);
    is(of_one(UINT64_C(1000) << 32, 1000000000, 1000000000), CTR_EXACT, UINT64_C(1000) << 32);
    is(of_one(UINT64_C(1) << 40, UINT64_C(1) << 40, 1), CTR_MISSING, 0);
}

static void terms_scale_by_their_own_times(void **state)
{
    const struct ctr_part whole = {{10, 100, 100}, 4, &big};

    (void)state;
    is(of_two(whole, (struct ctr_part){{5, 100, 100}, 1, &big}), CTR_EXACT, 45);
    is(of_two(whole, (struct ctr_part){{5, 100, 50}, 1, &big}), CTR_ESTIMATED, 50);
    is(of_two(whole, (struct ctr_part){{0, 100, 0}, 1, &big}), CTR_MISSING, 0);
}

static void time_on_another_kind_of_core_is_not_lost_time(void **state)
{
    const struct ctr_part on_big = {{300, 1000, 300}, 1, &big};

    (void)state;
    is(of_two(on_big, (struct ctr_part){{70, 1000, 700}, 1, &small}), CTR_EXACT, 370);
    is(of_two(on_big, (struct ctr_part){{20, 1000, 200}, 1, &small}), CTR_ESTIMATED, 640);
    /* Of a second, a moment between the two reads is forgiven, and a turn off the PMU is not. */
    const struct ctr_part long_on_big = {{3000, 1000000000, 300000000}, 1, &big};
    is(of_two(long_on_big, (struct ctr_part){{7000, 1000000000, 699950000}, 1, &small}), CTR_EXACT,
       10000);
    is(of_two(long_on_big, (struct ctr_part){{6960, 1000000000, 696000000}, 1, &small}),
       CTR_ESTIMATED, 10000);
    /* The small cores have no such event, and the task ran there. */
    is(of_two(on_big, (struct ctr_part){{70, 1000, 700}, 0, &small}), CTR_MISSING, 0);
}

static void each_kind_of_core_is_scaled_to_its_own_time(void **state)
{
    const struct ctr_part on_big = {{3000, 1000, 300}, 1, &big, 300};

    (void)state;
    is(of_two(on_big, (struct ctr_part){{20, 1000, 200}, 1, &small, 700}), CTR_ESTIMATED, 3070);
    is(of_two(on_big, (struct ctr_part){{0, 1000, 0}, 1, &small, 700}), CTR_MISSING, 0);
}

static void a_sum_remembers_what_it_lacks(void **state)
{
    const struct ctr_count missing = of_one(0, 100, 0), exact = ctr_exact(600),
                           estimate = of_one(100, 400, 100), unused = ctr_unused();
    struct ctr_count sum = ctr_unused();

    (void)state;
    ctr_count_add(&sum, &missing);
    is(sum, CTR_MISSING, 0);
    ctr_count_add(&sum, &exact);
    ctr_count_add(&sum, &unused);
    is(sum, CTR_EXACT, 600);
    ctr_count_add(&sum, &estimate);
    is(sum, CTR_ESTIMATED, 1000);
    assert_int_equal(sum.coverage, 700000);
    assert_int_equal(sum.missing_parts, 1);
    assert_string_equal(sum.reason, ctr_never_ran_reason);
}

static void user_mode_leaves_out_the_hypervisor(void **state)
{
    struct ctr_encoding encoding = {.pmu = &ctr_absent_core, .weight = 1};
    struct ctr_event event = {.encodings = {.items = &encoding, .count = 1}, .mode = CTR_USER};
    const struct ctr_member member = {encoding, &event, 0};

    (void)state;
    assert_true(ctr_member_attr(&member).exclude_hv);
    event.mode = CTR_BOTH_MODES;
    assert_false(ctr_member_attr(&member).exclude_hv);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(zero_differs_from_never_ran),
        cmocka_unit_test(a_multiplexed_count_is_scaled_and_marked),
        cmocka_unit_test(a_count_that_went_backwards_is_missing),
        cmocka_unit_test(terms_scale_by_their_own_times),
        cmocka_unit_test(time_on_another_kind_of_core_is_not_lost_time),
        cmocka_unit_test(each_kind_of_core_is_scaled_to_its_own_time),
        cmocka_unit_test(a_sum_remembers_what_it_lacks),
        cmocka_unit_test(user_mode_leaves_out_the_hypervisor),
    };

    return cmocka_run_group_tests_name("count", tests, NULL, NULL);
}
