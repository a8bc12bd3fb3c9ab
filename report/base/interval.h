// 95% intervals for sums of weighted samples. Needs only libm.
#ifndef HEAPSIEVE_REPORT_BASE_INTERVAL_H
#define HEAPSIEVE_REPORT_BASE_INTERVAL_H

#include <stdbool.h>

struct interval {
    double low;
    double high;
};

// The interval around an estimate of `bytes` with this variance, from samples drawn at mean gaps
// of at most `max_interval_bytes`. That is zero if every block was recorded, and so is the width.
// Always 0 <= low <= bytes <= high.
struct interval interval_of(double bytes, double variance, double max_interval_bytes);

// Likewise, for an estimate from which this much bias was taken. The variance is that of the two
// together, and so is the upper end.
struct interval corrected_interval_of(double bytes, double excess_bytes, double variance,
                                      double max_interval_bytes);

// In an interval for a count of blocks, this stands for `max_interval_bytes`: the blocks that one
// missed sample would have stood for. If all that were seen are of about one size, so are these. If
// not, they are small. A whole process may have sites that no sample hit, so there they are tiny.
struct hs_tally;
double missed_count(const struct hs_tally *seen, double max_interval_bytes, bool is_whole);

#endif
