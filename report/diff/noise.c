#include "report/diff/noise.h"

#include "report/base/memory.h"

#include <math.h>
#include <stdlib.h>

#define NORMAL_QUANTILE 1.959963984540054 // of 97.5%
#define FAMILY_ERROR 0.01
#define FAMILY_QUANTILE 2.5758 // the deviations that a single test needs for that, either way

#define CLEAR_QUANTILE 3.09 // of 99.9%

enum { SAMPLES_TO_KNOW_WEIGHT = 10 };

// Welford's update, which gives exactly no spread for equal figures.
void repeats_add(struct repeats *repeats, double value, double variance, double samples) {
    double distance = value - repeats->mean;
    repeats->mean += distance / ++repeats->runs;
    repeats->squares += distance * (value - repeats->mean);
    repeats->variance += variance;
    repeats->samples += samples;
}

// Of chi-squared over its degrees of freedom, by Wilson and Hilferty.
static double clear_ratio(double degrees) {
    return pow(1 - 2 / (9 * degrees) + CLEAR_QUANTILE * sqrt(2 / (9 * degrees)), 3);
}

void estimate_add_mean(struct estimate *estimate, const struct repeats *repeats) {
    double sampling = repeats->variance / repeats->runs, degrees = repeats->runs - 1;
    estimate->value += repeats->mean;
    estimate->variance += sampling / repeats->runs;
    estimate->samples += repeats->samples;
    if (degrees < 1) return;
    struct spread *spread = &estimate->spread;
    double seen = repeats->squares / degrees, excess = fmax(seen - sampling, 0);
    spread->run_variance += excess;
    spread->mean_variance += excess / repeats->runs;
    spread->degrees = spread->degrees > 0 ? fmin(spread->degrees, degrees) : degrees;
    spread->is_clear |= seen > clear_ratio(degrees) * sampling;
}

// Student's t at 97.5%. From 5 degrees on, the series is within 0.5%.
static double student_quantile(double degrees) {
    static const double first[] = {12.71, 4.30, 3.18, 2.78};
    return degrees < 5 ? first[(size_t)degrees - 1]
                       : NORMAL_QUANTILE + 2.4 / degrees + 3 / (degrees * degrees);
}

// A side with one run is taken to vary as the other does. A few runs tell a spread only roughly, so
// it is widened to make a normal interval as wide as Student's.
double change_spread(const struct change *change) {
    double variance = 0, degrees = 0;
    bool is_clear = false;
    for (enum side side = 0; side < SIDES; side++) {
        const struct spread *own = &change->sides[side].spread;
        variance += own->degrees > 0
                        ? own->mean_variance
                        : change->sides[side == BEFORE ? AFTER : BEFORE].spread.run_variance;
        degrees += own->degrees;
        is_clear |= own->is_clear;
    }
    return sqrt(variance) * (is_clear ? student_quantile(degrees) / NORMAL_QUANTILE : 1);
}

// The variance that a unit brings: about a sample's weight for small blocks, none for large ones.
static double dispersion(const struct estimate *estimate) {
    return estimate->value > 0 ? estimate->variance / estimate->value : 0;
}

// The variances add. But a side that came out low by chance also understates its variance, by
// what it missed times its dispersion. At equal dispersions the other side's excess
// makes up for that, so only the difference is added.
void change_measure(struct change *change) {
    change->value = change->sides[AFTER].value - change->sides[BEFORE].value;
    const struct estimate *low = &change->sides[change->value > 0 ? BEFORE : AFTER];
    const struct estimate *high = &change->sides[change->value > 0 ? AFTER : BEFORE];
    double weight = low->samples < SAMPLES_TO_KNOW_WEIGHT ? low->missed : dispersion(low);
    double missed = fabs(change->value) * fmax(weight - dispersion(high), 0);
    change->deviation = hypot(sqrt(low->variance + high->variance + missed), change_spread(change));
}

// As for one estimate, each bound allows for one more sample.
struct interval change_interval(const struct change *change) {
    double margin = NORMAL_QUANTILE * change->deviation;
    return (struct interval){
        change->value - hypot(margin, NORMAL_QUANTILE * change->sides[BEFORE].missed),
        change->value + hypot(margin, NORMAL_QUANTILE * change->sides[AFTER].missed)};
}

double change_chance(const struct change *change) {
    if (fabs(change->value) < 0.5) return 1;
    return change->deviation > 0 ? erfc(fabs(change->value) / change->deviation / M_SQRT2) / 2 : 0;
}

struct trial {
    struct change *change;
    double chance;
};

static int by_chance(const void *left, const void *right) {
    return COMPARE(((const struct trial *)left)->chance, ((const struct trial *)right)->chance);
}

// Holm's procedure. As Tarone did, it leaves out the tests that could not succeed even with all
// their samples on one side, since most sites have only a few.
void changes_sift(struct change *const *changes, size_t count) {
    VECTOR(struct trial) trials = {0};
    for (size_t i = 0; i < count; i++) {
        struct change *change = changes[i];
        change->is_real = false;
        if (change->sides[BEFORE].value + change->sides[AFTER].value >
            FAMILY_QUANTILE * change->deviation)
            PUSH(trials, (struct trial){change, 2 * change_chance(change)});
    }
    SORT(trials, by_chance);
    for (size_t i = 0; i < trials.count; i++) {
        if (trials.items[i].chance * (double)(trials.count - i) > FAMILY_ERROR) break;
        trials.items[i].change->is_real = true;
    }
    free(trials.items);
}
