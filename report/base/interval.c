// The gamma intervals of Fay and Feuer (1997) for weighted Poisson sums. With estimate y, variance
// v and largest weight w, the bounds are quantiles of gamma distributions:
//
//     low  = the  2.5% point of the one with mean y     and variance v
//     high = the 97.5% point of the one with mean y + w and variance v + w^2
//
// The upper bound allows for one more sample, so it holds for a site with one sample, or none.
#include "report/base/interval.h"

#include "sampler/format/layout.h"

#include <math.h>

#define SMALL_BLOCK_BYTES 32
#define TINY_BLOCK_BYTES 4 // an int
#define TAIL 0.025
#define NORMAL_QUANTILE 1.959963984540054 // of 1 - TAIL
#define LARGE_SHAPE 30                    // from here on, the approximation alone is within 0.02%

// P(k, x) / f(k, x), the distribution function over the density, at scale 1:
// x * sum over n >= 0 of x^n / (k (k + 1) ... (k + n)).
static double distribution_over_density(double shape, double x) {
    double term = x / shape, sum = term;
    for (int n = 1; term > sum * 1e-9; n++) sum += term *= x / (shape + n);
    return sum;
}

// Wilson and Hilferty's cube-root approximation, refined by Newton's method.
static double gamma_quantile(double mean, double variance, double probability, double z) {
    if (!(variance > mean * mean * 1e-30)) return mean;
    double shape = fmax(mean * mean / variance, 1); // less than one sample's worth is rounding
    double root = 1 - 1 / (9 * shape) + z / (3 * sqrt(shape)), x = shape * root * root * root;
    if (shape < LARGE_SHAPE) {
        double log_gamma = lgamma(shape);
        for (int i = 0; i < 2; i++) {
            double density = exp((shape - 1) * log(x) - x - log_gamma);
            x -= distribution_over_density(shape, x) - probability / density;
        }
    }
    return x * mean / shape;
}

struct interval interval_of(double bytes, double variance, double max_interval_bytes) {
    double w = max_interval_bytes;
    if (w <= 0) return (struct interval){bytes, bytes};
    double low = bytes > 0 ? gamma_quantile(bytes, variance, TAIL, -NORMAL_QUANTILE) : 0;
    double high = gamma_quantile(bytes + w, variance + w * w, 1 - TAIL, NORMAL_QUANTILE);
    return (struct interval){fmin(low, bytes), fmax(high, bytes)};
}

struct interval corrected_interval_of(double bytes, double excess_bytes, double variance,
                                      double max_interval_bytes) {
    return (struct interval){interval_of(bytes, variance, max_interval_bytes).low,
                             interval_of(bytes + excess_bytes, variance, max_interval_bytes).high};
}

// Samples of weight c add c to the count and c (c - 1) to its variance. If all are of size s, the
// variance of the bytes is s^2 times that.
double missed_count(const struct hs_tally *seen, double max_interval_bytes, bool is_whole) {
    double size_bytes = seen->count > 0 ? fmax(seen->bytes / seen->count, 1) : INFINITY;
    bool is_mixed = seen->count_variance > 1 &&
                    fabs(log(seen->variance / seen->count_variance) - 2 * log(size_bytes)) > 0.1;
    if (is_mixed) size_bytes = fmin(size_bytes, SMALL_BLOCK_BYTES);
    if (is_whole) size_bytes = fmin(size_bytes, TINY_BLOCK_BYTES);
    return 1 + fmax(seen->count > 0 ? seen->count_variance / seen->count : 0,
                    max_interval_bytes / size_bytes);
}
