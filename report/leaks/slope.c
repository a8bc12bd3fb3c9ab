#include "report/leaks/slope.h"

#include <math.h>

// A pool of P bytes in blocks of w has the variance P w. How much one step changes it is read from
// the series, but is no less than sampling its allocations and frees would give. That change has
// the variance 2 * variance * (1 - correlation).
struct errors errors_of(const struct series *series, const struct noise *noise) {
    size_t from = series_point(series, 0.25), half = series_point(series, 0.5);
    double steps = (double)(series->last - from),
           seconds = series_end(series) - series->seconds[from];
    double rate = (series->bytes[series->last] - series->bytes[from]) / seconds, squares = 0;
    double offsets = 0, offset_squares = 0;
    for (size_t i = from + 1; i <= series->last; i++)
        squares += pow(series->bytes[i] - series->bytes[i - 1] -
                           rate * (series->seconds[i] - series->seconds[i - 1]),
                       2);
    for (size_t i = from; i <= series->last; i++) {
        double offset = series->bytes[i] - series->bytes[from] -
                        rate * (series->seconds[i] - series->seconds[from]);
        offsets += offset, offset_squares += offset * offset;
    }
    double scatter = (offset_squares - offsets * offsets / (steps + 1)) / steps;
    double turnover =
        fmax(series->bytes[series->last] - series->bytes[half], 0) + 2 * noise->freed_bytes;
    double change = fmax(squares / fmax(steps - 1, 1),
                         noise->error_bytes * turnover / (double)(series->last - half)) +
                    1;
    double variance =
        fmax(noise->pool_bytes * noise->sample_bytes, fmax(2 * scatter, 0.55 * change));
    return (struct errors){variance, -log1p(-change / (2 * variance)) * steps / seconds};
}

// Generalised least squares, by Prais and Winsten: taking from each point the share of the one
// before that it is correlated with leaves errors that are independent.
struct slope slope_of(const struct series *series, struct errors errors, size_t from, size_t to) {
    double cc = 0, ct = 0, tt = 0, cy = 0, ty = 0;
    for (size_t i = from; i <= to; i++) {
        size_t before = i - (i > from);
        double step = series->seconds[i] - series->seconds[before];
        double kept = i > from ? exp(-errors.decay * step) : 0;
        double weight = 1 / (errors.variance * fmax(1 - kept * kept, 1e-12));
        double c = 1 - kept, t = series->seconds[i] - kept * series->seconds[before];
        double y = series->bytes[i] - kept * series->bytes[before];
        cc += weight * c * c, ct += weight * c * t, tt += weight * t * t;
        cy += weight * c * y, ty += weight * t * y;
    }
    double information = tt - ct * ct / cc;
    if (!(information > 0)) return (struct slope){0, INFINITY};
    return (struct slope){(ty - ct * cy / cc) / information, 1 / sqrt(information)};
}

struct slope slope_since(const struct series *series, struct errors errors, double share) {
    return slope_of(series, errors, series_point(series, share), series->last);
}
