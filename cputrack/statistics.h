/* Means of repeated runs, with 95% confidence intervals by Student's and Welch's t. */
#pragma once

#include <stddef.h>

/* Ready when zeroed. */
struct ctr_sample {
    size_t count;
    double mean, squares, lowest, highest; /* squares: of the distances from the mean, added up */
};

struct ctr_estimate {
    double value, margin; /* the margin is not a number if it cannot be known */
};

void ctr_sample_add(struct ctr_sample *sample, double value);
double ctr_sample_deviation(const struct ctr_sample *sample);
struct ctr_estimate ctr_sample_mean(const struct ctr_sample *sample);
/* mean(a) - factor * mean(b). A single run is taken to have the other side's variance. */
struct ctr_estimate ctr_sample_difference(const struct ctr_sample *a, const struct ctr_sample *b,
                                          double factor);
/* The 97.5th percentile of t. Degrees of freedom round down, which widens an interval. */
double ctr_t_quantile(double freedom);
