#include "sampler/maths.h"

static const double LN2 = 0.693147180559945309417;

union bits {
    double number;
    uint64_t word;
};

// With x = m * 2^e and m between sqrt(1/2) and sqrt(2), ln x = e ln 2 + 2 atanh((m - 1) / (m + 1)).
double hs_log(double x) {
    const union bits root_half = {0.707106781186547524401};
    union bits m = {x};
    int64_t e = (int64_t)(m.word - root_half.word) >> 52;
    m.word -= (uint64_t)e << 52;
    double t = (m.number - 1) / (m.number + 1), t2 = t * t, t4 = t2 * t2;
    double series =
        (2 + 2.0 / 3 * t2) + t4 * ((2.0 / 5 + 2.0 / 7 * t2) + t4 * (2.0 / 9 + 2.0 / 11 * t2));
    return (double)e * LN2 + t * series;
}

// With x = k ln 2 - r and |r| <= ln(2) / 2, 1 - exp(-x) = (1 - 2^-k) - 2^-k (exp(r) - 1).
double hs_one_minus_exp(double x) {
    if (x > 40) return 1;
    int64_t k = (int64_t)(x * (1 / LN2) + 0.5);
    double r = (double)k * LN2 - x, r2 = r * r;
    double low = (1 + r * (1.0 / 2)) + r2 * (1.0 / 6 + r * (1.0 / 24));
    double high = (1.0 / 120 + r * (1.0 / 720)) + r2 * (1.0 / 5040 + r * (1.0 / 40320));
    union bits scale = {.word = (uint64_t)(1023 - k) << 52};
    return (1 - scale.number) - scale.number * r * (low + r2 * r2 * high);
}
