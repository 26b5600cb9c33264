#include "cputrack/statistics.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#define SAMPLE(...) \
    sample_of((const double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}) / sizeof(double))

enum {
    TRIALS = 20000
};

static struct ctr_sample sample_of(const double *values, size_t count)
{
    struct ctr_sample sample = {0};

    for (size_t i = 0; i < count; i++)
        ctr_sample_add(&sample, values[i]);
    return sample;
}

static void assert_near(double value, double expected, double tolerance)
{
    if (!(fabs(value - expected) <= tolerance))
        fail_msg("%.9g is not within %g of %.9g", value, tolerance, expected);
}

/* The 0.975 column of any printed table of Student's t. */
static void t_matches_the_table(void **state)
{
    static const double table[][2] = {
        {1, 12.706}, {2, 4.303},  {3, 3.182},   {4, 2.776},   {5, 2.571},  {6, 2.447},  {7, 2.365},
        {8, 2.306},  {9, 2.262},  {10, 2.228},  {11, 2.201},  {12, 2.179}, {15, 2.131}, {20, 2.086},
        {30, 2.042}, {60, 2.000}, {100, 1.984}, {120, 1.980}, {1e9, 1.960}};

    (void)state;
    for (size_t i = 0; i < sizeof table / sizeof *table; i++)
        assert_near(ctr_t_quantile(table[i][0]), table[i][1], 0.0005);
    assert_near(ctr_t_quantile(4.9), 2.776, 0.0005);
    assert_true(isnan(ctr_t_quantile(0)) && isnan(ctr_t_quantile(NAN)));
}

/* R's sleep data, for which t.test(extra ~ group) gives t = -1.8608 and df = 17.776. */
static void welch_matches_the_sleep_example(void **state)
{
    struct ctr_sample a = SAMPLE(0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0),
                      b = SAMPLE(1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4);
    struct ctr_estimate difference = ctr_sample_difference(&a, &b, 1);

    (void)state;
    assert_near(a.mean, 0.75, 1e-12);
    assert_near(b.mean, 2.33, 1e-12);
    assert_near(difference.value / (difference.margin / ctr_t_quantile(17.776)), -1.8608, 0.00005);
    /* Its interval ends at 0.2054832. Whole degrees of freedom make ours a little wider. */
    assert_near(difference.value + difference.margin, 0.2054832 + 0.005, 0.005);
}

static void huge_counts_keep_their_small_spread(void **state)
{
    struct ctr_sample sample = SAMPLE(1e13 + 4, 1e13 + 7, 1e13 + 13, 1e13 + 16);

    (void)state;
    assert_near(sample.mean, 1e13 + 10, 0.01);
    assert_near(ctr_sample_deviation(&sample), sqrt(30), 0.001);
    assert_near(ctr_sample_mean(&sample).margin, 3.182446 * sqrt(30) / 2, 0.001);
    assert_true(sample.lowest == 1e13 + 4 && sample.highest == 1e13 + 16);
}

static void too_few_runs_have_no_interval(void **state)
{
    struct ctr_sample none = {0}, one = SAMPLE(5), same = SAMPLE(7, 7, 7), some = SAMPLE(1, 2, 3);

    (void)state;
    assert_true(isnan(ctr_sample_mean(&none).value));
    assert_true(isnan(ctr_sample_mean(&one).margin));
    assert_true(isnan(ctr_sample_difference(&one, &one, 1).margin));
    assert_true(isnan(ctr_sample_difference(&some, &none, 1).value));
    assert_near(ctr_sample_difference(&same, &same, 1).margin, 0, 0);
    /* Against a single run, it is the prediction interval. */
    assert_near(ctr_sample_difference(&some, &one, 1).margin, 4.302653 * sqrt(1 + 1.0 / 3), 1e-5);
}

struct source {
    size_t runs;
    double mean, deviation;
};

static struct ctr_sample draw(struct source source, unsigned short seed[3])
{
    struct ctr_sample sample = {0};

    for (size_t i = 0; i < source.runs; i++) {
        double radius = sqrt(-2 * log(1 - erand48(seed))), angle = 2 * M_PI * erand48(seed);

        ctr_sample_add(&sample, source.mean + source.deviation * radius * cos(angle));
    }
    return sample;
}

/* How often the gate finds the first above factor times the second. */
static double alarm_rate(struct source measured, struct source other, double factor)
{
    unsigned short seed[3] = {1, 2, 3};
    double alarms = 0;

    for (int i = 0; i < TRIALS; i++) {
        struct ctr_sample a = draw(measured, seed), b = draw(other, seed);
        struct ctr_estimate excess = ctr_sample_difference(&a, &b, factor);

        alarms += excess.value - excess.margin > 0;
    }
    return alarms / TRIALS;
}

static void one_gate_in_forty_is_a_false_alarm_at_the_limit(void **state)
{
    struct source usual = {10, 100, 1};

    (void)state;
    assert_near(alarm_rate(usual, usual, 1), 0.025, 0.005);
    assert_near(alarm_rate((struct source){5, 100, 4}, (struct source){30, 100, 1}, 1), 0.025,
                0.005);
    assert_near(alarm_rate((struct source){10, 150, 1}, usual, 1.5), 0.025, 0.005);
    assert_near(alarm_rate(usual, (struct source){1, 100, 1}, 1), 0.025, 0.005);
    assert_true(alarm_rate((struct source){2, 100, 1}, (struct source){2, 100, 1}, 1) < 0.025);
}

static void the_gate_is_sure_away_from_the_limit(void **state)
{
    struct source usual = {10, 100, 1};

    (void)state;
    assert_near(alarm_rate(usual, usual, 1.02), 0, 0);
    assert_near(alarm_rate((struct source){10, 105, 1}, usual, 1.02), 1, 0.001);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(t_matches_the_table),
        cmocka_unit_test(welch_matches_the_sleep_example),
        cmocka_unit_test(huge_counts_keep_their_small_spread),
        cmocka_unit_test(too_few_runs_have_no_interval),
        cmocka_unit_test(one_gate_in_forty_is_a_false_alarm_at_the_limit),
        cmocka_unit_test(the_gate_is_sure_away_from_the_limit),
    };

    return cmocka_run_group_tests_name("statistics", tests, NULL, NULL);
}
