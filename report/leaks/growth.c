#include "report/leaks/growth.h"

#include "report/leaks/rises.h"
#include "report/model/details.h"

#include <math.h>

#define MOST_LATE_SHARE 0.05 // of the old blocks' bytes, that may have been freed

// The age from which a block is old: few blocks reach it and are then freed. Infinite if there is
// none well within a run of this length.
static double old_age_seconds(const struct evidence *evidence, double end) {
    double found = fmax(1.2 * evidence->longest_life_seconds, 1e-4);
    if (found > end / 2) found = INFINITY;
    for (int i = 0; i + 1 < HS_LIFETIME_CLASSES; i++) {
        double age = 1e-4 * pow(10, i); // as in hs_lifetime_class_of
        if (age > fmin(found, end / 3)) break;
        if (freed_late_bytes(evidence, age) <=
            MOST_LATE_SHARE * kept_between(evidence, end / 8, end - age, NULL).bytes)
            return age;
    }
    return found;
}

// The old blocks, by when they were allocated.
static struct growth judge_old_blocks(const struct run_clock *clock, const void *data) {
    const struct evidence *evidence = data;
    double last = clock_wall_seconds(clock, INFINITY), age = old_age_seconds(evidence, last);
    if (!(age < last)) return HEALTHY;
    double until = last - age, end = clock_reading(clock, until), squares = 0;
    if (end <= 0) return HEALTHY;
    struct series series = {.last = MOST_STEPS};
    for (size_t i = 0; i < evidence->samples.count; i++) {
        const struct sample *sample = evidence->samples.items[i];
        if (born_seconds(sample) >= until) continue;
        double place = clock_reading(clock, born_seconds(sample)) / end * MOST_STEPS;
        series.bytes[(size_t)fmin(place + 1, MOST_STEPS)] += sample_weight_bytes(sample);
    }
    for (size_t i = 1; i <= MOST_STEPS; i++) {
        series.seconds[i] = end * (double)i / MOST_STEPS;
        series.bytes[i] += series.bytes[i - 1];
    }
    // The start-up may have been sampled at another interval, and have other sizes.
    struct hs_tally tally = kept_between(evidence, until / 8, until, &squares);
    if (tally.samples == 0) return HEALTHY;
    struct noise noise = noise_of(tally, squares);
    noise.least_bytes += 4 * freed_late_bytes(evidence, age);
    struct growth growth = judge_rises(&series, &noise);
    growth.is_of_old_blocks = true;
    return growth;
}

struct growth judge_growth(const struct evidence *evidence, enum scope scope) {
    const struct run *run = evidence->run;
    bool knows_ages = evidence->has_samples && evidence->has_lifetimes;
    struct growth growth = knows_ages ? judge_on_clocks(run, judge_old_blocks, evidence) : HEALTHY;
    if (growth.verdict == VERDICT_GROWING) return growth;
    if (!evidence->has_history) {
        if (growth.verdict == VERDICT_HEALTHY && evidence->sums.views[VIEW_LIVE].samples > 0)
            growth.verdict = VERDICT_UNKNOWN;
        return growth;
    }
    bool has_old_age = knows_ages && isfinite(old_age_seconds(evidence, run->end_seconds));
    return graver(growth, judge_history(evidence, scope, has_old_age));
}
