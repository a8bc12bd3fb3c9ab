#include "report/leaks/steps.h"

#include <math.h>

#define LEAST_STEP_BYTES 1048576.0
#define DEVIATIONS 3

struct growth judge_steps(const struct evidence *evidence) {
    const struct series *series = &evidence->history;
    if (!evidence->has_history || series->last < FEWEST_STEPS) return HEALTHY;
    size_t half = series_point(series, 0.5);
    double level = series_high(series, 0, half), now = series->bytes[series->last];
    double gain = now - level, from = series->seconds[half], end = series_end(series), squares = 0;
    struct hs_tally kept = kept_between(evidence, from, INFINITY, &squares);
    double error = sqrt(kept.variance);
    // A pool that swings, or the tail of a cache that fills, gains little for its size.
    if (gain < fmax(LEAST_STEP_BYTES, noise_of(kept, squares).least_bytes) ||
        gain < DEVIATIONS * error || gain < level / 4 || gain < 4 * series_fall(series, 0))
        return HEALTHY;
    size_t start = half;
    while (series->bytes[start + 1] < level + gain / 10) start++;
    double margin = 2 * error;
    return (struct growth){
        .verdict = VERDICT_UNSURE,
        .bytes_per_second = gain / (end - from),
        .rate = {(gain - margin) / (end - from), (gain + margin) / (end - series->seconds[start])},
        .since_seconds = from,
        .until_seconds = end};
}
