#include "report/leaks/history.h"

#include "report/leaks/resizes.h"
#include "report/leaks/trend.h"
#include "report/model/details.h"

#include <math.h>

#define MOST_CLEANED_BUFFERS 32

struct history {
    struct series series;
    struct noise noise;
    bool has_growing_blocks; // those that are live are larger than most that were freed
    double allocated_bytes;
    double resized_seconds; // as judge_resizes takes it
};

// A few large resizes would give the trend a rate that is far off.
static struct growth judge_on_clock(const struct run_clock *clock, const void *data) {
    const struct history *history = data;
    struct series series = series_on(clock, &history->series);
    struct growth trend = judge_trend(&series, &history->noise);
    if (!history->has_growing_blocks) return trend;
    double resized = history->resized_seconds;
    struct growth resizes = judge_resizes(&series, &history->noise, history->allocated_bytes,
                                          isnan(resized) ? resized : clock_reading(clock, resized));
    return history->allocated_bytes < 5 * series.bytes[series.last] ? graver(resizes, trend)
                                                                    : graver(trend, resizes);
}

static double median_birth_seconds(const struct evidence *evidence) {
    double low = 0, high = evidence->run->end_seconds, half = kept_before(evidence, INFINITY) / 2;
    for (int i = 0; i < 10; i++)
        *(kept_before(evidence, (low + high) / 2) < half ? &low : &high) = (low + high) / 2;
    return high;
}

// The bytes that were live at a point and have been freed since, or a bound on them.
static double freed_since(const struct evidence *evidence, const struct series *series,
                          size_t point) {
    if (evidence->has_samples && series->last == evidence->history.last)
        return fmax(series->bytes[point] - kept_before(evidence, series->seconds[point]), 0);
    double freed = evidence->sums.views[VIEW_TOTAL].bytes - series->bytes[series->last];
    return fmin(series->bytes[point], fmax(freed, 0));
}

// Whether the blocks that are live are larger than those that went before. Blocks that lived only
// for a moment are no part of that, nor of `allocated_bytes`. After a clean-up, the peak has to
// tell.
static bool has_growing_blocks(const struct evidence *evidence, bool is_cut,
                               double *allocated_bytes) {
    const struct hs_tally *total = &evidence->sums.views[VIEW_TOTAL],
                          *peak = &evidence->sums.views[VIEW_PEAK];
    double freed = 0, freed_classes = 0, live = 0, live_classes = 0;
    for (unsigned i = lifetime_class(evidence->run->end_seconds / 300); i < HS_LIFETIME_CLASSES;
         i++) {
        freed += evidence->freed_bytes[i];
        freed_classes += evidence->freed_classes[i];
    }
    for (size_t i = 0; i < evidence->samples.count; i++) {
        const struct sample *sample = evidence->samples.items[i];
        live += sample_weight_bytes(sample);
        live_classes += sample_weight_bytes(sample) * hs_size_class_of(sample->size_bytes);
    }
    *allocated_bytes = freed + live;
    if (is_cut)
        return peak->count <= MOST_CLEANED_BUFFERS &&
               peak->bytes * total->count > 1.2 * total->bytes * peak->count;
    return freed > live / 4 && live_classes * freed > (freed_classes + 0.4 * freed) * live;
}

// In a queue that falls behind, the blocks that were freed waited half as long on average as the
// latest did, and those that wait now are of all ages up to that. In a ring all live equally long,
// and where they go at random, few grow old. By Little's law, the mean lifetime is the area under
// the bytes that have since been freed, over those bytes. Those that hardly waited are other work.
static bool waits_ever_longer(const struct evidence *evidence) {
    const struct series *series = &evidence->history;
    double end = series_end(series), longest = evidence->longest_life_seconds;
    double live = series->bytes[series->last], freed = freed_late_bytes(evidence, longest / 10);
    if (!evidence->has_samples || !evidence->has_lifetimes || !isfinite(longest) ||
        freed < live / 10 || live <= 0)
        return false;
    double area = 0, ages = 0, oldest = 0;
    for (size_t i = 1; i < series->last; i++)
        area += freed_since(evidence, series, i) * series->seconds[1];
    for (size_t i = 0; i < evidence->samples.count; i++) {
        double age = end - born_seconds(evidence->samples.items[i]);
        ages += age * sample_weight_bytes(evidence->samples.items[i]);
        oldest = fmax(oldest, age);
    }
    // At an even pace, what was freed is what came before the oldest block that is left.
    bool is_in_order = freed * oldest <= 1.7 * live * (end - oldest);
    return is_in_order && area / freed <= 0.7 * longest &&
           ages / live >= 0.4 * fmax(longest, oldest) && oldest >= 0.8 * longest;
}

// A checkpoint may fall in the middle of a realloc. Dips that come again are real.
static void fill_lone_dip(struct series *series) {
    size_t dips = 0, dip = 0;
    for (size_t i = 1; i < series->last; i++)
        if (series->bytes[i] < 0.8 * fmin(series->bytes[i - 1], series->bytes[i + 1]))
            dips++, dip = i;
    if (dips == 1) series->bytes[dip] = fmin(series->bytes[dip - 1], series->bytes[dip + 1]);
}

static struct history history_of(const struct evidence *evidence, enum scope scope) {
    struct history history = {.series = evidence->history};
    struct series *series = &history.series;
    bool is_cut = evidence->run->has_exited && series_drop_cleanup(series);
    const struct hs_tally *total = &evidence->sums.views[VIEW_TOTAL];
    double squares = 0;
    struct hs_tally recent = kept_between(evidence, series_end(series) / 2, INFINITY, &squares);
    history.has_growing_blocks =
        scope != SCOPE_REST && has_growing_blocks(evidence, is_cut, &history.allocated_bytes);
    if (history.has_growing_blocks) fill_lone_dip(series);
    history.resized_seconds = history.has_growing_blocks && evidence->has_samples && !is_cut
                                  ? median_birth_seconds(evidence)
                                  : NAN;
    history.noise = !is_cut && (recent.samples >= 8 || (history.has_growing_blocks && squares > 0))
                        ? noise_of(recent, squares)
                        : noise_of(*total, 0);
    // The start-up may have been sampled more finely.
    if (recent.samples > 0)
        history.noise.least_bytes =
            fmax(history.noise.least_bytes, noise_of(recent, squares).least_bytes);
    // A full pool changes a little with the sizes of its blocks.
    history.noise.least_bytes = fmax(history.noise.least_bytes, series->bytes[series->last] / 20);
    history.noise.waits_ever_longer = scope == SCOPE_LINE && !is_cut && waits_ever_longer(evidence);
    if (scope != SCOPE_LINE) history.noise.least_bytes *= 2.5;
    size_t half = series_point(series, 0.5);
    history.noise.freed_bytes = freed_since(evidence, series, half);
    for (size_t i = half; i < series->last; i += 2)
        history.noise.pool_bytes = fmax(history.noise.pool_bytes, freed_since(evidence, series, i));
    return history;
}

// The most that the whole heap held in a stretch of time.
static double heap_high(const struct process *process, double from, double to) {
    double high = 0;
    for (size_t i = 0; i < process->points.count; i++) {
        const struct hs_point *point = &process->points.items[i];
        if ((double)point->ns > from * 1e9 && (double)point->ns <= to * 1e9)
            high = fmax(high, point->highest_bytes);
    }
    return high;
}

// Checkpoints that catch a quick sawtooth ever later in its cycle show a slope. Then no block is
// old, and the heap's highs stay level.
static bool is_aliased(const struct evidence *evidence, const struct growth *growth) {
    const struct process *process = evidence->run->process;
    double from = growth->since_seconds, to = growth->until_seconds, third = (to - from) / 3;
    double gain = heap_high(process, to - third, to) - heap_high(process, from, from + third);
    return evidence->has_samples && gain < growth->bytes_per_second * third &&
           kept_before(evidence, to - 2 * evidence->history.seconds[1]) == 0;
}

struct growth judge_history(const struct evidence *evidence, enum scope scope, bool skips_unfreed) {
    struct history history = history_of(evidence, scope);
    bool is_cut = history.series.last < evidence->history.last;
    bool is_plain = !is_cut && !history.has_growing_blocks;
    if (skips_unfreed && is_plain && history.noise.pool_bytes < history.noise.least_bytes / 100)
        return HEALTHY;
    struct growth growth = judge_on_clocks(evidence->run, judge_on_clock, &history);
    if (growth.verdict == VERDICT_HEALTHY || (is_plain && is_aliased(evidence, &growth)))
        return HEALTHY;
    // After a pause in sampling, a full cache seems to fill as its blocks are replaced.
    if (evidence->run->process->header.notices & HS_NOTICE_STOPPED) growth.verdict = VERDICT_UNSURE;
    growth.is_freed_at_exit = is_cut;
    return growth;
}
