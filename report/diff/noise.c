#include "report/diff/noise.h"

#include "report/base/memory.h"

#include <math.h>
#include <stdlib.h>

#define NORMAL_QUANTILE 1.959963984540054 // of 97.5%
#define FAMILY_ERROR 0.01
#define FAMILY_QUANTILE 2.5758 // the deviations that a single test needs for that, either way

enum { SAMPLES_TO_KNOW_WEIGHT = 10 };

// The variance that a byte brings: about the mean gap for small blocks, and none for large ones.
static double dispersion(const struct estimate *estimate) {
    return estimate->bytes > 0 ? estimate->variance / estimate->bytes : 0;
}

// The variances add. But a side that came out low by chance also understates its variance, by
// the bytes that it missed times its dispersion. At equal dispersions the other side's excess
// makes up for that, so only the difference is added.
void change_measure(struct change *change) {
    change->bytes = change->sides[AFTER].bytes - change->sides[BEFORE].bytes;
    const struct estimate *low = &change->sides[change->bytes > 0 ? BEFORE : AFTER];
    const struct estimate *high = &change->sides[change->bytes > 0 ? AFTER : BEFORE];
    double weight = low->samples < SAMPLES_TO_KNOW_WEIGHT ? low->interval_bytes : dispersion(low);
    double missed = fabs(change->bytes) * fmax(weight - dispersion(high), 0);
    change->deviation = sqrt(low->variance + high->variance + missed);
}

// As for one estimate, each bound allows for one more sample.
struct interval change_interval(const struct change *change) {
    double margin = NORMAL_QUANTILE * change->deviation;
    return (struct interval){
        change->bytes - hypot(margin, NORMAL_QUANTILE * change->sides[BEFORE].interval_bytes),
        change->bytes + hypot(margin, NORMAL_QUANTILE * change->sides[AFTER].interval_bytes)};
}

double change_chance(const struct change *change) {
    if (fabs(change->bytes) < 0.5) return 1;
    return change->deviation > 0 ? erfc(fabs(change->bytes) / change->deviation / M_SQRT2) / 2 : 0;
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
        if (change->sides[BEFORE].bytes + change->sides[AFTER].bytes >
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
