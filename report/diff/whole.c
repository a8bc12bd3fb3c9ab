#include "report/diff/whole.h"

#include "report/analyse/uncounted.h"

#include <math.h>

#define PEAK_LEAN 2 // in deviations, for a heap that stays long near its peak

double usual_interval_bytes(const struct model *model, const struct runs *runs, enum view view) {
    if (is_mapped_view(view)) return 0;
    double bytes = model->sums.max_interval_bytes, fewest = INFINITY;
    if (model->samples)
        bytes = fmin(bytes, (double)model->allocated_bytes / (double)model->samples);
    for (size_t i = 0; i < runs->repeats.count; i++) fewest = fmin(fewest, runs->repeats.items[i]);
    return bytes / fewest;
}

static void add_run(struct repeats *repeats, const struct model *model, const struct runs *runs,
                    struct run_place run, enum view view) {
    double bytes = 0, variance = 0, samples = 0;
    for (size_t i = 0; i < model->processes.count; i++) {
        if (!is_in_run(runs, i, run)) continue;
        const struct process *process = &model->processes.items[i];
        struct hs_tally tally =
            view == VIEW_TOTAL ? best_total(process) : process->sums.views[view];
        bytes += tally.bytes;
        variance += tally.variance;
        samples += tally.samples;
    }
    repeats_add(repeats, bytes, variance, samples);
}

static struct estimate whole_estimate(const struct model *model, const struct runs *runs,
                                      enum view view) {
    struct estimate estimate = {
        .interval_bytes = view == VIEW_TOTAL ? 0 : usual_interval_bytes(model, runs, view)};
    for (uint32_t work = 0; work < runs->repeats.count; work++) {
        struct repeats repeats = {0};
        for (uint32_t i = 0; i < runs->repeats.items[work]; i++)
            add_run(&repeats, model, runs, (struct run_place){work, i}, view);
        estimate_add_mean(&estimate, &repeats);
    }
    return estimate;
}

// That of one run: taking the mean of several does not make a peak lean less.
static double peak_deviation(const struct model *model, const struct runs *runs) {
    double variance = 0;
    for (size_t i = 0; i < model->processes.count; i++)
        variance += run_weight(runs, i) * model->processes.items[i].sums.views[VIEW_PEAK].variance;
    return sqrt(variance);
}

// A peak leans high by some multiple of its own deviation. That cancels only if both were sampled
// alike, so what may be left of it counts as noise.
struct change whole_change(const struct model models[SIDES], const struct runs runs[SIDES],
                           enum view view) {
    struct change change = {0};
    for (enum side side = 0; side < SIDES; side++)
        change.sides[side] = whole_estimate(&models[side], &runs[side], view);
    change_measure(&change);
    double lean = peak_deviation(&models[AFTER], &runs[AFTER]) -
                  peak_deviation(&models[BEFORE], &runs[BEFORE]);
    if (view == VIEW_PEAK) change.deviation = hypot(change.deviation, PEAK_LEAN * lean);
    changes_sift((struct change *[]){&change}, 1);
    return change;
}
