// Tells a change between two estimates from the noise of sampling. Needs only libm.
#ifndef HEAPSIEVE_REPORT_DIFF_NOISE_H
#define HEAPSIEVE_REPORT_DIFF_NOISE_H

#include "report/base/interval.h"

#include <stdbool.h>
#include <stddef.h>

enum side { BEFORE, AFTER, SIDES };

struct estimate {
    double bytes;
    double variance;
    double samples;
    double interval_bytes; // the mean gap at which blocks may have been missed; zero if exact
};

struct change {
    struct estimate sides[SIDES];
    double bytes;     // after less before
    double deviation; // of `bytes`, were there no real change
    bool is_real;     // beyond the noise
};

// Sets `bytes` and `deviation` from the sides.
void change_measure(struct change *change);

struct interval change_interval(const struct change *change);

// The chance that noise alone would go this far in this direction.
double change_chance(const struct change *change);

// Sets `is_real` in each. The chance that noise alone sets it in any is at most 1%.
void changes_sift(struct change *const *changes, size_t count);

#endif
