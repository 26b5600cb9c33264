#include "cputrack/statistics.h"

#include "base/pool.h"

#include <math.h>

void ctr_sample_add(struct ctr_sample *sample, double value)
{
    double step = value - sample->mean;

    sample->lowest = !sample->count || value < sample->lowest ? value : sample->lowest;
    sample->highest = !sample->count || value > sample->highest ? value : sample->highest;
    sample->mean += step / (double)++sample->count;
    sample->squares += step * (value - sample->mean);
}

static double variance(const struct ctr_sample *sample)
{
    return sample->count > 1 ? sample->squares / (double)(sample->count - 1) : NAN;
}

double ctr_sample_deviation(const struct ctr_sample *sample)
{
    return sqrt(variance(sample));
}

double ctr_t_quantile(double freedom)
{
    static const double small[] = {12.706205, 4.302653, 3.182446, 2.776445, 2.570582,
                                   2.446912,  2.364624, 2.306004, 2.262157};
    const double z = 1.959963985, z2 = z * z;

    if (!(freedom >= 1))
        return NAN;

    size_t whole = (size_t)(freedom + 1e-9);
    if (whole <= CTR_LENGTH(small))
        return small[whole - 1];

    /* The Cornish-Fisher series about the normal quantile, good to five digits from here on. */
    double terms[] = {(z2 + 1) / 4, ((5 * z2 + 16) * z2 + 3) / 96,
                      (((3 * z2 + 19) * z2 + 17) * z2 - 15) / 384,
                      ((((79 * z2 + 776) * z2 + 1482) * z2 - 1920) * z2 - 945) / 92160};
    double series = 0;
    for (size_t i = CTR_LENGTH(terms); i-- > 0;)
        series = (series + terms[i]) / (double)whole;
    return z * (1 + series);
}

struct ctr_estimate ctr_sample_mean(const struct ctr_sample *sample)
{
    double count = (double)sample->count;

    return (struct ctr_estimate){sample->count ? sample->mean : NAN,
                                 ctr_t_quantile(count - 1) * sqrt(variance(sample) / count)};
}

struct ctr_estimate ctr_sample_difference(const struct ctr_sample *a, const struct ctr_sample *b,
                                          double factor)
{
    double count_a = (double)a->count, count_b = (double)b->count;
    double share_a = variance(a->count > 1 ? a : b) / count_a,
           share_b = factor * factor * variance(b->count > 1 ? b : a) / count_b;
    double sum = share_a + share_b, freedom = count_a + count_b - 2;

    if (!a->count || !b->count)
        return (struct ctr_estimate){NAN, NAN};
    if (a->count > 1 && b->count > 1 && sum > 0)
        freedom =
            sum * sum / (share_a * share_a / (count_a - 1) + share_b * share_b / (count_b - 1));
    return (struct ctr_estimate){a->mean - factor * b->mean,
                                 ctr_t_quantile(freedom < 1 && freedom > 0 ? 1 : freedom) *
                                     sqrt(sum)};
}
