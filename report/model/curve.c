#include "report/model/curve.h"

#include "report/model/details.h"

#include <math.h>

#define SAME_SHARE 1e-6 // a history has a float's digits
#define RESIDENT_SLACK_SHARE 0.1

enum { FIRST_PERIOD_NS = 1 << 23, MERGED_STEPS = 64, RESIDENT_SLACK_BYTES = 4 << 20 };

// The events that a point sums up lie within this time before it.
static uint64_t window_ns(const struct process *process) {
    bool is_merged = process->points.count >= HS_TIMELINE_POINTS / 2;
    uint64_t merged_ns = process->seen_ns / MERGED_STEPS;
    return is_merged && merged_ns > FIRST_PERIOD_NS ? merged_ns : FIRST_PERIOD_NS;
}

static struct hs_point last_of(const struct process *process) {
    return process->curve.count ? process->curve.items[process->curve.count - 1]
                                : (struct hs_point){0};
}

static struct hs_point held_until(const struct process *process, uint64_t ns) {
    struct hs_point point = last_of(process);
    point.ns = ns;
    point.highest_bytes = point.live_bytes;
    return point;
}

// A point's resident size is read by the next event, at the end of the level stretch. It is of the
// whole stretch only if the heap's change since the reading before explains it.
static bool is_last_reading_explained(const struct process *process) {
    struct hs_point last = last_of(process),
                    earlier = {.resident_bytes = process->header.resident_file_bytes};
    for (size_t i = 0; i + 1 < process->curve.count; i++)
        if (process->curve.items[i].resident_bytes) earlier = process->curve.items[i];
    double change = (double)last.resident_bytes - (double)earlier.resident_bytes;
    double heap_change = last.live_bytes - earlier.live_bytes;
    double slack = RESIDENT_SLACK_BYTES + RESIDENT_SLACK_SHARE * (double)last.resident_bytes;
    return change >= fmin(heap_change, 0) - slack && change <= fmax(heap_change, 0) + slack;
}

static void step_to(struct process *process, struct hs_point point) {
    uint64_t window = window_ns(process);
    if (point.ns - last_of(process).ns > 2 * window) {
        struct hs_point held = held_until(process, point.ns - window);
        if (held.resident_bytes && !is_last_reading_explained(process))
            process->curve.items[process->curve.count - 1].resident_bytes = 0;
        PUSH(process->curve, held);
    }
    PUSH(process->curve, point);
}

// NAN if a site's history is missing.
static double live_sum_at(const struct model *model, uint64_t ns) {
    double bytes = 0;
    for (size_t i = model->parts.count;
         i-- && model->parts.items[i].process == model->processes.count;) {
        const struct site_part *part = &model->parts.items[i];
        bytes += part->lacks_history && ns <= part->changed_ns ? NAN : live_at(model, part, ns);
    }
    return bytes;
}

// The checkpoints have no variances, so they take that of the peak, byte for byte.
static void take_checkpoint(const struct model *model, struct process *process, uint64_t ns) {
    const struct hs_tally *peak = &process->sums.views[VIEW_PEAK];
    struct hs_point point = held_until(process, ns);
    double bytes = live_sum_at(model, ns);
    if (!(fabs(bytes - point.live_bytes) > 1 + SAME_SHARE * bytes)) return;
    point.highest_bytes = fmax(point.live_bytes, bytes);
    point.live_bytes = bytes;
    point.live_variance = peak->bytes > 0 ? bytes * peak->variance / peak->bytes : 0;
    point.resident_bytes = 0;
    step_to(process, point);
}

// When its timeline filled, the first release merged neighbours however far apart they were, and so
// lost whole stretches. The sites' checkpoints bring those back, and the header has the peak's
// time.
static void restore_gap(const struct model *model, struct process *process, struct hs_point *next) {
    uint64_t from_ns = last_of(process).ns, window = window_ns(process),
             peak_ns = process->header.peak_ns;
    if (process->points.count < HS_TIMELINE_POINTS / 2 || next->ns - from_ns <= 2 * window) return;
    uint64_t step_ns = UINT64_C(1) << hs_history_shift(process->seen_ns),
             until_ns = next->ns - window;
    for (uint64_t i = from_ns / step_ns; i <= until_ns / step_ns; i++) {
        uint64_t ns = i * step_ns;
        if (ns > from_ns) take_checkpoint(model, process, ns);
        if (peak_ns / step_ns != i || peak_ns <= last_of(process).ns || peak_ns >= until_ns)
            continue;
        struct hs_point peak = held_until(process, peak_ns);
        peak.highest_bytes = next->highest_bytes;
        step_to(process, peak);
        next->highest_bytes = next->live_bytes;
    }
}

void add_curve(const struct model *model, struct process *process) {
    for (size_t i = 0; i < process->points.count; i++) {
        struct hs_point point = process->points.items[i];
        restore_gap(model, process, &point);
        step_to(process, point);
    }
}
