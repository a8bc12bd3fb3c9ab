// Tells a change between two estimates from noise: that of sampling, and that which repeated runs
// show. The figures may be of either measure. Needs only libm.
#ifndef HEAPSIEVE_REPORT_DIFF_NOISE_H
#define HEAPSIEVE_REPORT_DIFF_NOISE_H

#include "report/base/interval.h"

#include <stdbool.h>
#include <stddef.h>

enum side { BEFORE, AFTER, SIDES };

// How much runs of the same work differ, beyond what sampling explains. All zero if none was
// repeated.
struct spread {
    double run_variance;
    double mean_variance;
    double degrees; // of freedom
    bool is_clear;  // sampling alone would hardly give as much
};

struct estimate {
    double value;
    double variance;
    double samples;
    double missed; // what one more sample would have added; zero if exact
    struct spread spread;
};

// One figure in each run of the same work. All zero is empty.
struct repeats {
    double runs;
    double mean;
    double squares;  // of the distances from the mean, summed
    double variance; // of sampling, summed
    double samples;
};

void repeats_add(struct repeats *repeats, double value, double variance, double samples);

// Adds the mean of one piece of work.
void estimate_add_mean(struct estimate *estimate, const struct repeats *repeats);

struct change {
    struct estimate sides[SIDES];
    double value;     // after less before
    double deviation; // of `value`, were there no real change
    bool is_real;     // beyond the noise
};

// The part of a change's deviation that the runs' spread brings.
double change_spread(const struct change *change);

// Sets `value` and `deviation` from the sides.
void change_measure(struct change *change);

struct interval change_interval(const struct change *change);

// The chance that noise alone would go this far in this direction.
double change_chance(const struct change *change);

// Sets `is_real` in each. The chance that noise alone sets it in any is at most 1%.
void changes_sift(struct change *const *changes, size_t count);

#endif
