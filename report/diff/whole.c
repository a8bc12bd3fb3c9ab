#include "report/diff/whole.h"

#include "report/analyse/uncounted.h"

#include <math.h>

#define PEAK_LEAN 2 // in deviations, for a heap that stays long near its peak

// change_interval allows for 1.96 missed samples. Much of a whole count may be at a site with no
// sample at all, whose 95% interval reaches to 3.69 of them.
#define UNSEEN_SITE (3.69 / 1.96)

static double usual_interval_bytes(const struct model *model, enum view view) {
    if (is_mapped_view(view)) return 0;
    double bytes = model->sums.max_interval_bytes;
    return model->samples ? fmin(bytes, (double)model->allocated_bytes / (double)model->samples)
                          : bytes;
}

static double fewest_repeats(const struct runs *runs) {
    double fewest = INFINITY;
    for (size_t i = 0; i < runs->repeats.count; i++) fewest = fmin(fewest, runs->repeats.items[i]);
    return fewest;
}

static double sample_weight(double interval_bytes, enum measure measure,
                            const struct hs_tally *seen, bool is_whole) {
    return measure == MEASURE_COUNT && interval_bytes > 0
               ? missed_count(seen, interval_bytes, is_whole)
               : interval_bytes;
}

double missed_by_site(const struct model *model, const struct runs *runs, enum view view,
                      const struct hs_tally *seen) {
    return sample_weight(usual_interval_bytes(model, view), model->measure, seen, false) /
           fewest_repeats(runs);
}

static bool is_counted(enum view view, enum measure measure) {
    return view == VIEW_TOTAL && measure == MEASURE_BYTES;
}

static void add_run(struct repeats *repeats, const struct model *model, const struct runs *runs,
                    struct run_place run, enum view view, enum measure measure) {
    double value = 0, variance = 0, samples = 0;
    for (size_t i = 0; i < model->processes.count; i++) {
        if (!is_in_run(runs, i, run)) continue;
        const struct process *process = &model->processes.items[i];
        struct hs_tally tally =
            is_counted(view, measure) ? best_total(process) : process->sums.views[view];
        value += tally_value(&tally, measure);
        variance += tally_variance(&tally, measure);
        samples += tally.samples;
    }
    repeats_add(repeats, value, variance, samples);
}

static struct estimate whole_estimate(const struct model *model, const struct runs *runs,
                                      enum view view, enum measure measure) {
    double interval_bytes = is_counted(view, measure) ? 0 : usual_interval_bytes(model, view);
    struct hs_tally seen = sampled_tally(&model->sums, view);
    struct estimate estimate = {.missed = sample_weight(interval_bytes, measure, &seen, true) /
                                          fewest_repeats(runs)};
    if (measure == MEASURE_COUNT) estimate.missed *= UNSEEN_SITE;
    for (uint32_t work = 0; work < runs->repeats.count; work++) {
        struct repeats repeats = {0};
        for (uint32_t i = 0; i < runs->repeats.items[work]; i++)
            add_run(&repeats, model, runs, (struct run_place){work, i}, view, measure);
        estimate_add_mean(&estimate, &repeats);
    }
    return estimate;
}

// That of one run: taking the mean of several does not make a peak lean less.
static double peak_deviation(const struct model *model, const struct runs *runs,
                             enum measure measure) {
    double variance = 0;
    for (size_t i = 0; i < model->processes.count; i++)
        variance += run_weight(runs, i) *
                    tally_variance(&model->processes.items[i].sums.views[VIEW_PEAK], measure);
    return sqrt(variance);
}

// A peak leans high by some multiple of its own deviation. That cancels only if both were sampled
// alike, so what may be left of it counts as noise.
struct change whole_change(const struct model models[SIDES], const struct runs runs[SIDES],
                           enum view view, enum measure measure) {
    struct change change = {0};
    for (enum side side = 0; side < SIDES; side++)
        change.sides[side] = whole_estimate(&models[side], &runs[side], view, measure);
    change_measure(&change);
    double lean = peak_deviation(&models[AFTER], &runs[AFTER], measure) -
                  peak_deviation(&models[BEFORE], &runs[BEFORE], measure);
    if (view == VIEW_PEAK) change.deviation = hypot(change.deviation, PEAK_LEAN * lean);
    changes_sift((struct change *[]){&change}, 1);
    return change;
}
