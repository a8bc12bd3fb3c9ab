// The slope of a series whose points are not independent, since a block may be live at several.
#ifndef HEAPSIEVE_REPORT_LEAKS_SLOPE_H
#define HEAPSIEVE_REPORT_LEAKS_SLOPE_H

#include "report/leaks/series.h"

// The errors are a first-order autoregression: each has this variance, and two that lie t apart
// have the correlation exp(-decay t).
struct errors {
    double variance;
    double decay;
};

struct slope {
    double value;
    double deviation;
};

// The series has at least FEWEST_STEPS steps.
struct errors errors_of(const struct series *series, const struct noise *noise);

// From one point to another. With too few, the deviation is infinite.
struct slope slope_of(const struct series *series, struct errors errors, size_t from, size_t to);

// From a share of the whole time to its end.
struct slope slope_since(const struct series *series, struct errors errors, double share);

#endif
