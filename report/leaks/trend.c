#include "report/leaks/trend.h"

#include "report/base/memory.h"
#include "report/leaks/rises.h"
#include "report/leaks/slope.h"

#include <math.h>

#define NORMAL_QUANTILE 1.96

// Where the stretches that are tested begin, as shares of the whole time. A cache may fill before.
static const double starts[] = {0.25, 0.5, 0.65, 0.8};

// In deviations.
struct thresholds {
    double hint;  // of the slope, to be unsure
    double sure;  // and to be sure
    double later; // of the slope of its later half, to be sure
    double slack; // by which that may fall short of half the slope
};
static const struct thresholds usual = {3.7, 4.5, 2.5, 0}, if_straight = {1.7, 3.2, 1, 1};

// A sawtooth only comes back to where it has been. What the start-up held does not count.
static bool is_at_new_high(const struct series *series, size_t from, double gain) {
    size_t first = series_point(series, 0.1);
    double earlier = series_high(series, first < from ? first : from, from);
    double lately = series_high(series, series_point(series, 0.9), series->last);
    return lately - earlier >= gain / 2;
}

static bool is_one_step(const struct series *series, size_t from) {
    double most = 0, moved = 0;
    for (size_t i = from; i < series->last; i++) {
        most = fmax(most, series->bytes[i + 1] - series->bytes[i]);
        moved += fabs(series->bytes[i + 1] - series->bytes[i]);
    }
    return most > 0.7 * moved;
}

// Whether the series rose no faster before a point than this slope after it. A cache that fills and
// then drifts up by chance does not, so less evidence will do.
static bool is_straight(const struct series *series, size_t from, double slope) {
    double level = 0;
    for (size_t i = from - (from > 0); i <= from + 1; i++) level += series->bytes[i] / 3;
    return level - series->bytes[0] <= 1.6 * slope * series->seconds[from];
}

static enum verdict judge_slope(const struct series *series, const struct noise *noise,
                                struct errors errors, double start, struct slope whole) {
    size_t from = series_point(series, start);
    struct thresholds needs =
        start < 0.5 && is_straight(series, from, whole.value) ? if_straight : usual;
    double gain = whole.value * (series_end(series) - series->seconds[from]);
    double deviations = whole.value / whole.deviation;
    if (!(deviations >= needs.hint) || gain < noise->least_bytes * 0.6 || series->last - from < 3 ||
        !is_at_new_high(series, from, gain) || is_one_step(series, from))
        return VERDICT_HEALTHY;
    // A short stretch counts only if the growth began in it, and is not the tail of more.
    if (start > 0.5 &&
        whole.value < slope_of(series, errors, series_point(series, 2 * start - 1), from).value)
        return VERDICT_HEALTHY;
    struct slope later = slope_since(series, errors, (1 + start) / 2);
    struct slope latest = slope_since(series, errors, 0.85);
    if (later.value + needs.slack * later.deviation < 0.5 * whole.value) return VERDICT_HEALTHY;
    bool is_sure = deviations >= needs.sure && gain >= noise->least_bytes &&
                   later.value >= fmax(0.6 * whole.value, needs.later * later.deviation) &&
                   latest.value + 2 * latest.deviation >= 0.6 * whole.value;
    // A full pool drifts with its load.
    bool is_notable = gain >= series->bytes[series->last] / 4;
    return is_sure ? VERDICT_GROWING : is_notable ? VERDICT_UNSURE : VERDICT_HEALTHY;
}

// Where lifetimes point to a backlog, the slope of the whole run need only bear that out.
static struct growth judge_backlog(const struct series *series, const struct noise *noise,
                                   struct errors errors) {
    struct slope slope = slope_since(series, errors, starts[0]);
    double end = series_end(series), now = series->bytes[series->last] - series->bytes[0];
    if (!noise->waits_ever_longer || now < noise->least_bytes || slope.value < 0.4 * now / end ||
        series_high(series, 0, series_point(series, 0.2)) - series->bytes[0] > 0.6 * now ||
        series_fall(series, 0) > 0.7 * now)
        return HEALTHY;
    double margin = NORMAL_QUANTILE * sqrt(now * noise->sample_bytes);
    bool is_sure = slope.value >= fmax(2.5 * slope.deviation, 0.75 * now / end);
    return (struct growth){.verdict = is_sure ? VERDICT_GROWING : VERDICT_UNSURE,
                           .bytes_per_second = now / end,
                           .rate = {fmax(now - margin, 0) / end, (now + margin) / end},
                           .until_seconds = end};
}

// Prefers the longest stretch in which the pace did not rise, since that gives the present rate.
static struct growth judge_slopes(const struct series *series, const struct noise *noise) {
    struct errors errors = errors_of(series, noise);
    struct growth best = HEALTHY;
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        struct slope whole = slope_since(series, errors, starts[i]);
        struct slope later = slope_since(series, errors, (1 + starts[i]) / 2);
        double margin = NORMAL_QUANTILE * whole.deviation;
        struct growth growth = {.verdict = judge_slope(series, noise, errors, starts[i], whole),
                                .bytes_per_second = whole.value,
                                .rate = {fmax(whole.value - margin, 0), whole.value + margin},
                                .since_seconds = series->seconds[series_point(series, starts[i])],
                                .until_seconds = series_end(series)};
        if (i == 0 && is_straight(series, series_point(series, starts[i]), whole.value) &&
            series->bytes[series_point(series, starts[i] / 2)] > series->bytes[0])
            growth.since_seconds = 0;
        if (growth.verdict == VERDICT_GROWING &&
            later.value - 2 * later.deviation <= 1.1 * whole.value)
            return growth;
        best = graver(best, growth);
    }
    return graver(best, judge_backlog(series, noise, errors));
}

// The deviation of the difference between two points, from sampling alone.
static double sampling_bytes(const struct noise *noise) {
    return sqrt(2 * noise->pool_bytes * noise->error_bytes);
}

// Noise makes rises too, so they must be far above it. Those of the start-up do not count.
static struct growth judge_clear_rises(struct series series, struct noise noise) {
    size_t first = series_point(&series, 0.1);
    double noise_bytes = fmax(12 * sampling_bytes(&noise), 10 * series_fall(&series, first));
    bool is_noisy = noise_bytes > noise.least_bytes;
    noise.least_bytes = fmax(noise.least_bytes, noise_bytes);
    series.bytes[0] = series_high(&series, 0, first);
    struct growth growth = judge_rises(&series, &noise);
    return is_noisy && growth.verdict == VERDICT_UNSURE ? HEALTHY : growth;
}

struct growth judge_trend(const struct series *series, const struct noise *noise) {
    if (series->last < FEWEST_STEPS) return HEALTHY;
    return graver(judge_slopes(series, noise), judge_clear_rises(*series, *noise));
}
