#include "report/diff/overlap.h"

#include <math.h>
#include <stdlib.h>

struct event {
    uint64_t unix_ns;
    int sign; // 1 for a start, and -1 for an end
    const struct hs_tally *peak;
};

static int by_time(const void *left, const void *right) {
    const struct event *a = left, *b = right;
    return a->unix_ns != b->unix_ns ? COMPARE(a->unix_ns, b->unix_ns) : COMPARE(a->sign, b->sign);
}

static void add_run(struct repeats *repeats, const struct model *model, const struct runs *runs,
                    struct run_place run, enum view view) {
    VECTOR(struct event) events = {0};
    for (size_t i = 0; i < model->processes.count; i++) {
        if (!is_in_run(runs, i, run)) continue;
        const struct process *process = &model->processes.items[i];
        const struct hs_tally *peak = &process->sums.views[view];
        uint64_t start_ns = process->header.started_unix_ns;
        PUSH(events, (struct event){start_ns, 1, peak});
        PUSH(events, (struct event){start_ns + process->seen_ns + 1, -1, peak});
    }
    SORT(events, by_time);
    struct estimate now = {0}, most = {0};
    for (size_t i = 0; i < events.count; i++) {
        const struct event *event = &events.items[i];
        now.value += event->sign * tally_value(event->peak, model->measure);
        now.variance += event->sign * tally_variance(event->peak, model->measure);
        now.samples += event->sign * event->peak->samples;
        if (now.value > most.value) most = now;
    }
    repeats_add(repeats, most.value, fmax(most.variance, 0), fmax(most.samples, 0));
    free(events.items);
}

bool sums_peaks(const struct model models[SIDES], const struct runs runs[SIDES], enum view view) {
    return (view == VIEW_PEAK || view == VIEW_MAPPED_PEAK) &&
           (models[BEFORE].processes.count > runs[BEFORE].count ||
            models[AFTER].processes.count > runs[AFTER].count);
}

struct change overlap_change(const struct model models[SIDES], const struct runs runs[SIDES],
                             enum view view) {
    struct change change = {0};
    for (enum side side = 0; side < SIDES; side++)
        for (uint32_t work = 0; work < runs[side].repeats.count; work++) {
            struct repeats repeats = {0};
            for (uint32_t i = 0; i < runs[side].repeats.items[work]; i++)
                add_run(&repeats, &models[side], &runs[side], (struct run_place){work, i}, view);
            estimate_add_mean(&change.sides[side], &repeats);
        }
    change_measure(&change);
    return change;
}
