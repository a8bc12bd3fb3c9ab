#include "report/leaks/growth.h"

#include "report/leaks/series.h"
#include "report/model/details.h"

#include <math.h>
#include <string.h>

#define RECENT_SHARE 0.25 // of the run: what has been flat for this long is not growing
#define HINT_SAMPLES 4    // recent ones that make a site worth a mention
#define HINT_DEVIATIONS 3
enum { MOST_VECTORS = 32, FEWEST_RISES = 3, MOST_EXIT_POINTS = 3 };

static const struct growth healthy = {.verdict = VERDICT_HEALTHY};

static double born_seconds(const struct object *object) {
    return (double)object->born_ns / 1e9;
}

struct cohort {
    double bytes;
    double sample_bytes; // sum(w^2) / sum(w): like samples of this weight would be as noisy
};

static struct cohort born_between(const struct evidence *evidence, double from, double to) {
    double bytes = 0, squares = 0;
    for (size_t i = 0; i < evidence->survivors.count; i++) {
        const struct object *object = evidence->survivors.items[i];
        if (born_seconds(object) < from || born_seconds(object) >= to) continue;
        bytes += object_bytes(object);
        squares += object_bytes(object) * object_bytes(object);
    }
    return (struct cohort){bytes, bytes > 0 ? squares / bytes : 1};
}

static size_t recent_point(const struct series *series) {
    return series_point_at(series, (1 - RECENT_SHARE) * series_span(series, 0));
}

// Without growth, a sample that comes or goes is as likely to do either. By Chernoff's bound, a
// surprise of s then has a chance under exp(-s / 2).
static struct growth weigh(const struct series *series, size_t onset, double dead_bytes,
                           double sample_bytes, double risk) {
    double gain = fmax(series_gain(series, onset), 0), span = series_span(series, onset);
    double found = surprise((gain + dead_bytes) / sample_bytes, dead_bytes / sample_bytes, 0.5);
    bool is_sure = found >= -2 * log(risk) && series_is_steady(series, onset);
    struct interval bytes = interval_of(gain, (gain + 2 * dead_bytes) * sample_bytes, sample_bytes);
    return (struct growth){.verdict = is_sure ? VERDICT_GROWING : VERDICT_UNSURE,
                           .bytes_per_second = gain / span,
                           .rate = {bytes.low / span, bytes.high / span},
                           .since_seconds = series->seconds[onset]};
}

// Finds an age that few blocks reach and then die, and how many bytes did. Returns zero if there is
// none well within the run.
static double settling_seconds(const struct evidence *evidence, double *late_bytes) {
    double end = evidence->seconds[evidence->points - 1];
    for (int first_late = 1; first_late < HS_LIFETIME_CLASSES; first_late++) {
        double age = 1e-4 * pow(10, first_late - 1); // as in hs_lifetime_class_of
        if (age > end / 3) break;
        *late_bytes = 0;
        for (int i = first_late; i < HS_LIFETIME_CLASSES; i++)
            *late_bytes += evidence->freed_bytes[i];
        if (*late_bytes <= born_between(evidence, 0, end - age).bytes / 20) return age;
    }
    return 0;
}

// Blocks that have outlived the site's usual lifetimes, by birth. Churn adds no noise to these.
static struct growth judge_survivors(const struct evidence *evidence, double risk) {
    double late_bytes = 0, age = settling_seconds(evidence, &late_bytes);
    if (age == 0) return healthy;
    double end = evidence->seconds[evidence->points - 1] - age;
    struct series series = {.last = MOST_POINTS - 1};
    for (size_t i = 0; i < evidence->survivors.count; i++) {
        const struct object *object = evidence->survivors.items[i];
        double place = born_seconds(object) / end * (double)series.last;
        if (place < (double)series.last) series.bytes[(size_t)place + 1] += object_bytes(object);
    }
    for (size_t i = 1; i <= series.last; i++) {
        series.seconds[i] = end * (double)i / (double)series.last;
        series.bytes[i] += series.bytes[i - 1];
    }
    size_t recent = recent_point(&series);
    double sample_bytes = born_between(evidence, end / 2, end).sample_bytes;
    double lately = series_gain(&series, recent) - late_bytes;
    if (lately <= 0) return healthy;
    size_t onset = series_onset(&series, recent, sample_bytes);
    struct growth growth =
        weigh(&series, onset, late_bytes,
              born_between(evidence, series.seconds[onset], end).sample_bytes, risk);
    if (lately / series_span(&series, recent) < growth.bytes_per_second / 6) return healthy;
    return growth.verdict == VERDICT_GROWING || lately >= HINT_SAMPLES * sample_bytes ? growth
                                                                                      : healthy;
}

// The bytes that were live at a point and are no longer, or a bound on them.
static double dead_since(const struct evidence *evidence, const struct series *series,
                         size_t point) {
    if (evidence->has_survivors && series->last == evidence->points - 1)
        return fmax(series->bytes[point] - born_between(evidence, 0, series->seconds[point]).bytes,
                    0);
    double freed = evidence->sums.views[VIEW_TOTAL].bytes - series->bytes[series->last];
    return fmin(series->bytes[point], fmax(freed, 0));
}

// In a full cache, what comes only makes up for what goes, and the two differ by chance alone.
static double deviations_since(const struct evidence *evidence, const struct series *series,
                               size_t point, double sample_bytes) {
    double dead_bytes = dead_since(evidence, series, point);
    return series_gain(series, point) / sqrt(2 * (dead_bytes + sample_bytes) * sample_bytes);
}

// Live bytes themselves, for blocks that do get freed, but ever later, as in a backlog.
static struct growth judge_history(const struct evidence *evidence, const struct series *series,
                                   double risk) {
    const struct hs_tally *total = &evidence->sums.views[VIEW_TOTAL];
    double end = series_span(series, 0);
    double sample_bytes =
        fmax(fmax(total->bytes / fmax(total->samples, 1), total->variance / fmax(total->bytes, 1)),
             born_between(evidence, end / 2, INFINITY).sample_bytes);
    size_t recent = recent_point(series);
    double dead_bytes = dead_since(evidence, series, recent), gain = series_gain(series, recent);
    double deviations = deviations_since(evidence, series, recent, sample_bytes);
    if (deviations < HINT_DEVIATIONS) return healthy;
    size_t third = series_point_at(series, end * 2 / 3);
    deviations = fmax(deviations, deviations_since(evidence, series, third, sample_bytes));
    size_t onset = series_onset(series, recent, sample_bytes * (1 + 2 * dead_bytes / gain));
    if (series_gain(series, onset) < 2 * series_fall(series)) return healthy;
    // Checkpoints that catch a quick sawtooth ever later in its cycle show a slope.
    if (evidence->has_survivors && series->last == evidence->points - 1 &&
        born_between(evidence, 0, end - 2 * series->seconds[1]).bytes == 0)
        return healthy;
    struct growth growth =
        weigh(series, onset, dead_since(evidence, series, onset), sample_bytes, risk);
    // After a pause in sampling, a full cache seems to fill as its blocks are replaced.
    if (erfc(deviations / M_SQRT2) / 2 > risk / 2 || evidence->was_stopped)
        growth.verdict = VERDICT_UNSURE;
    return growth;
}

// A few blocks, each replaced by a larger one when full. The room that one rise adds is used up by
// the next, which gives the rate, and the time at which the next rise is due.
static struct growth judge_vector(const struct evidence *evidence, const struct series *series) {
    const struct hs_tally *total = &evidence->sums.views[VIEW_TOTAL];
    const struct hs_tally *live = &evidence->sums.views[VIEW_LIVE];
    double now = series->bytes[series->last], end = series_span(series, 0);
    if (live->count > MOST_VECTORS || sqrt(live->variance) > now / 10 ||
        total->bytes < 1.25 * now ||
        now / fmax(live->count, 1) < 1.2 * total->bytes / fmax(total->count, 1) ||
        now < 1.1 * series->bytes[series_point_at(series, 0.4 * end)])
        return healthy;
    double high = series->bytes[1], used = 0, room = 0, first = 0, latest = 0;
    int rises = 0, dips = 0;
    for (size_t i = 2; i <= series->last; i++) {
        double rise = series->bytes[i] - high;
        dips += rise < -now / 16; // a checkpoint may fall in the middle of a realloc
        if (rise <= now / 1000) continue;
        latest = (series->seconds[i - 1] + series->seconds[i]) / 2;
        if (!rises++) first = latest;
        used += room;
        room = rise;
        high += rise;
    }
    if (rises < FEWEST_RISES || dips > 1 || now < high * 15 / 16) return healthy;
    double step = series->seconds[1], span = latest - first, rate = used / span;
    if (end - latest > 1.2 * room / rate + 1.5 * step) return healthy;
    return (struct growth){
        .verdict = VERDICT_GROWING,
        .bytes_per_second = rate,
        .rate = {used / (span + step), (used + room) / fmax(span - step, step / 2)},
        .since_seconds = first};
}

// Leaves out the end of a process that cleaned up as it exited.
static struct series history_of(const struct evidence *evidence) {
    struct series series = {.last = evidence->points - 1};
    memcpy(series.seconds, evidence->seconds, sizeof series.seconds);
    memcpy(series.bytes, evidence->live_bytes, sizeof series.bytes);
    size_t top = series.last;
    for (size_t back = 1; evidence->has_exited && back <= MOST_EXIT_POINTS; back++)
        if (series.bytes[series.last - back] > series.bytes[top]) top = series.last - back;
    if (series.bytes[series.last] < series.bytes[top] / 2) series.last = top;
    return series;
}

static struct growth graver(struct growth a, struct growth b) {
    return b.verdict < a.verdict ? b : a;
}

struct growth judge_growth(const struct evidence *evidence, double risk) {
    struct growth growth = healthy;
    struct series history = history_of(evidence);
    if (evidence->has_survivors && evidence->has_lifetimes)
        growth = judge_survivors(evidence, risk / 2);
    if (evidence->has_history)
        growth = graver(graver(growth, judge_history(evidence, &history, risk / 2)),
                        judge_vector(evidence, &history));
    else if (growth.verdict == VERDICT_HEALTHY && evidence->sums.views[VIEW_LIVE].samples > 0)
        growth.verdict = VERDICT_UNKNOWN;
    growth.bytes_at_end = history.bytes[history.last];
    growth.is_freed_at_exit = history.last < evidence->points - 1;
    return growth;
}
