// What sampling theory says about an estimate, for tests to derive their tolerances from.
#ifndef HEAPSIEVE_TESTS_STATISTICS_H
#define HEAPSIEVE_TESTS_STATISTICS_H

#include <check.h>
#include <math.h>

// A right estimator strays this many standard errors in one of 150,000 comparisons.
#define MOST_STANDARD_ERRORS 4.5

// Of the bytes estimated for so many blocks of one size: each adds s^2 (1 - p) / p.
static inline double variance_of_blocks(double blocks, double size, double interval) {
    double p = -expm1(-size / interval);
    return blocks * size * size * (1 - p) / p;
}

// `variance` is of the estimate itself. A byte of slack covers rounding.
#define assert_near(estimate, truth, variance)                                             \
    ck_assert_msg(fabs((estimate) - (truth)) <= MOST_STANDARD_ERRORS * sqrt(variance) + 1, \
                  "%s is %.1f, not %.1f within %.1f", #estimate, (double)(estimate),       \
                  (double)(truth), MOST_STANDARD_ERRORS * sqrt(variance))

#endif
