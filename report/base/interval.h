// 95% intervals for sums of weighted samples. Needs only libm.
#ifndef HEAPSIEVE_REPORT_BASE_INTERVAL_H
#define HEAPSIEVE_REPORT_BASE_INTERVAL_H

struct interval {
    double low;
    double high;
};

// The interval around an estimate of `bytes` with this variance, from samples drawn at mean gaps
// of at most `max_interval_bytes`. That is zero if every block was recorded, and so is the width.
// Always 0 <= low <= bytes <= high.
struct interval interval_of(double bytes, double variance, double max_interval_bytes);

// Likewise for an estimate of blocks. It allows for one more sample, of the weight that is typical
// of the estimate `like`.
struct interval count_interval_of(double count, double variance, double like, double like_variance);

#endif
