#include "report/leaks/resizes.h"

#include <math.h>

#define MOST_FACTOR 2.2

// The mean of the points in a stretch of time, or else the last before its end.
static double level_between(const struct series *series, double from, double to) {
    double sum = 0, count = 0, last = 0;
    for (size_t i = 0; i <= series->last && series->seconds[i] <= to; i++) {
        last = series->bytes[i];
        if (series->seconds[i] >= from) sum += last, count++;
    }
    return count > 0 ? sum / count : last;
}

// The middle of the step in which the series first passed a level.
static double seconds_above(const struct series *series, double bytes) {
    size_t i = 1;
    while (i < series->last && series->bytes[i] <= bytes) i++;
    return (series->seconds[i - 1] + series->seconds[i]) / 2;
}

// A buffer that is emptied and filled again falls. A checkpoint in the middle of a realloc may too.
static bool is_never_emptied(const struct series *series, const struct noise *noise) {
    int dips = 0;
    double high = 0;
    for (size_t i = 1; i <= series->last; i++) {
        high = fmax(high, series->bytes[i]);
        dips += high - series->bytes[i] >
                    high / 16 + fmin(3 * sqrt(2 * high * noise->error_bytes), high / 2) &&
                high > series->bytes[series->last] / 4;
    }
    return dips <= 1;
}

struct growth judge_resizes(const struct series *series, const struct noise *noise,
                            double allocated_bytes, double resized_seconds) {
    double now = series->bytes[series->last], end = series_end(series);
    if (series->last < FEWEST_STEPS || now < 10 * noise->error_bytes ||
        !is_never_emptied(series, noise))
        return HEALTHY;
    double factor = fmin(allocated_bytes / fmax(allocated_bytes - now, 1), MOST_FACTOR);
    double start = fmax(seconds_above(series, now / 50) - series->seconds[1], 0);
    if (start < end / 5) start = 0;
    double resized = isnan(resized_seconds) ? seconds_above(series, 0.9 * now) : resized_seconds;
    double span = resized - start, step = series->seconds[1];
    // It must have had two smaller sizes on the way, each for some time.
    double early = level_between(series, start + 0.1 * span, start + 0.4 * span);
    double before = level_between(series, start + 0.6 * span, start + 0.95 * span);
    double after = level_between(series, resized, end);
    double overdue = (end - start - step) / (factor * span);
    if (span < end / 4 || before < now / 5 || overdue > 1.25) return HEALTHY;
    bool is_sure = early <= 0.7 * before && after >= 1.05 * before && overdue <= 1.05;
    // With few samples, noise may hide the steps, but hardly the whole gain.
    if (!is_sure &&
        (noise->error_bytes < now / 200 || level_between(series, 0.7 * end, end) <
                                               1.2 * level_between(series, 0.25 * end, 0.5 * end)))
        return HEALTHY;
    double full_bytes = now / factor, margin = 2 * sqrt(noise->error_bytes / now) + step / span;
    return (struct growth){.verdict = is_sure ? VERDICT_GROWING : VERDICT_UNSURE,
                           .bytes_per_second = full_bytes / span,
                           .rate = {full_bytes / span / (1 + margin), now / span * (1 + margin)},
                           .since_seconds = start,
                           .until_seconds = end};
}
