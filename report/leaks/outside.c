#include "report/leaks/outside.h"

#include "report/leaks/mappings.h"
#include "report/leaks/trend.h"

#include <math.h>

// What an allocator may add to the blocks that it is asked for.
#define OVERHEAD_SHARE 0.15
#define OVERHEAD_BYTES 16

#define LEAST_OUTSIDE_BYTES (4.0 * (1 << 20)) // no smaller gain is sure

// An allocator's arenas may take this long to reach their sizes.
#define WARM_UP_SECONDS 60
#define MOST_ARENAS 32

// The readings of the resident size, less this share of the live heap at each.
static struct series read_history(const struct run *run, double heap_share) {
    const struct process *process = run->process;
    struct series series = {0};
    bool is_first = true;
    for (size_t i = 0; i < process->points.count; i++) {
        const struct hs_point *point = &process->points.items[i];
        double seconds = (double)point->ns / 1e9;
        double bytes = (double)point->resident_bytes - heap_share * point->live_bytes;
        if (!point->resident_bytes) continue;
        if (is_first) series.bytes[0] = bytes;
        is_first = false;
        if (seconds - series_end(&series) >= run->end_seconds / 40 ||
            i + 1 == process->points.count)
            series_add(&series, seconds, bytes);
    }
    return series;
}

struct series resident_history(const struct run *run) {
    return read_history(run, 0);
}

static struct growth judge_resident(const struct run_clock *clock, const void *data) {
    struct series series = series_on(clock, data);
    double high = series_high(&series, 0, series.last);
    return judge_trend(&series, &(struct noise){.sample_bytes = 64 << 10,
                                                .least_bytes = fmax(LEAST_OUTSIDE_BYTES, high / 50),
                                                .pool_bytes = high});
}

// The most resident memory that the heap's growth can explain in a stretch of time. An allocator
// seldom gives memory back at once, so a new high of the heap counts as much as its level.
static double heap_gain(const struct process *process, double from, double to) {
    struct hs_point first = {0}, last = {0};
    double high_before = 0, high = 0;
    for (size_t i = 0; i < process->points.count; i++) {
        const struct hs_point *point = &process->points.items[i];
        if ((double)point->ns > to * 1e9 + 1) break;
        last = *point;
        high = fmax(high, point->highest_bytes);
        if ((double)point->ns <= from * 1e9 + 1) first = *point, high_before = high;
    }
    const struct hs_tally *held = &process->sums.views[VIEW_PEAK];
    double bytes = fmax(last.live_bytes - first.live_bytes, high - high_before);
    return bytes * (1 + OVERHEAD_SHARE + OVERHEAD_BYTES * held->count / fmax(held->bytes, 1));
}

static double sampling_bytes(const struct process *process) {
    return sqrt(process->sums.views[VIEW_PEAK].variance);
}

static double known(double bytes) {
    return isnan(bytes) ? 0 : bytes;
}

// Anonymous memory that is in no live block. Growth beyond it was in files, which the kernel can
// drop.
static double unplaced_bytes(const struct resident *resident) {
    const double *parts = resident->parts;
    return fmax(
        resident->bytes - parts[PART_FILES] - parts[PART_LIVE] - known(parts[PART_PROFILER]), 0);
}

// What an allocator may come to hold while it warms up: gaps between the blocks, and each arena's
// own high. That rises with the threads, and with how far the heap swings below its peak. The
// factors are from runs of glibc.
static double warm_up_bytes(const struct run *run) {
    const struct process *process = run->process;
    double threads = 0, low = process->header.peak_bytes;
    for (size_t i = 0; i < process->threads.count; i++)
        threads += process->threads.items[i].threads;
    for (size_t i = 0; i < process->points.count; i++) {
        double share = (double)process->points.items[i].ns / 1e9 / run->end_seconds;
        if (share > 0.4 && share < 0.85) low = fmin(low, process->points.items[i].live_bytes);
    }
    double swing = process->header.peak_bytes - low;
    double arenas = fmin(fmax(threads, 1), MOST_ARENAS);
    return run->end_seconds > WARM_UP_SECONDS ? 0 : 0.18 * low + 0.6 * sqrt(arenas - 0.5) * swing;
}

// Whether a gain is known to be no part of the allocator's memory.
static bool is_outside_allocator(const struct resident *resident, double gain) {
    return unplaced_bytes(resident) - resident->parts[PART_FREE] >= gain / 2 &&
           resident->parts[PART_FREE] < gain / 2;
}

// The last point that is no later than a time.
static size_t point_at(const struct series *series, double seconds) {
    size_t point = 0;
    while (point < series->last && series->seconds[point + 1] <= seconds + 1e-9) point++;
    return point;
}

// The heap's swings may hide a rise of resident memory. It may then still show apart from the heap,
// or in the mappings that were recorded.
static struct growth find_rise(const struct leak_search *search, const struct series *resident,
                               const struct series *apart) {
    struct series mapped = *resident;
    for (size_t i = 0; i <= mapped.last; i++)
        mapped.bytes[i] = mapped_between(search, 0, mapped.seconds[i]);
    struct growth growth = judge_on_clocks(&search->run, judge_resident, resident);
    const struct series others[] = {*apart, mapped};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        struct growth other = judge_on_clocks(&search->run, judge_resident, &others[i]);
        if (other.verdict == VERDICT_GROWING) growth = graver(growth, other);
    }
    return growth;
}

// Returns the growth of resident memory less that of the heap, and how much that came to.
static struct growth judge_outside(const struct leak_search *search,
                                   const struct resident *resident, struct series series,
                                   double *gain) {
    const struct process *process = search->run.process;
    bool is_cut = search->run.has_exited && series_drop_cleanup(&series);
    // Even a small clean-up would hide the trend.
    if (search->run.has_exited && series.last > FEWEST_STEPS &&
        series.bytes[series.last] < series.bytes[series.last - 1])
        series.last--;
    struct series apart = read_history(&search->run, 1);
    apart.last = series.last;
    struct growth growth = find_rise(search, &series, &apart);
    if (growth.verdict == VERDICT_HEALTHY) return growth;
    size_t last = point_at(&series, growth.until_seconds);
    size_t first =
        point_at(&series, fmax(growth.since_seconds, growth.until_seconds / 8) - 2e-9) + 1;
    if (first >= last) return HEALTHY;
    double from = growth.since_seconds = series.seconds[first], to = series.seconds[last];
    double error = 2 * sampling_bytes(process), heap = heap_gain(process, from, to);
    // The heap may be low at the end. But one that only drains into the allocator is no growth.
    double mapped = mapped_between(search, from, to), start = series.bytes[first];
    double most = fmax(series_high(&series, first, last) - start, mapped + heap);
    double whole =
        fmax(series.bytes[last] - start, fmin(most, apart.bytes[last] - apart.bytes[first]));
    *gain = whole - heap;
    if (!is_cut) *gain = fmin(*gain, unplaced_bytes(resident));
    if (*gain - error < fmax(LEAST_OUTSIDE_BYTES / 2, whole / 10)) return HEALTHY;
    if (*gain < warm_up_bytes(&search->run) && !is_outside_allocator(resident, *gain) &&
        mapped < *gain / 2)
        return HEALTHY;
    if (*gain - error < LEAST_OUTSIDE_BYTES * 0.75) growth.verdict = VERDICT_UNSURE;
    const struct run_clock *clock =
        &search->run.clocks[growth.is_under_load ? search->run.clock_count - 1 : 0];
    double seconds =
        fmax(clock_reading(clock, to) - clock_reading(clock, from), clock->step_seconds);
    double margin =
        (error + heap * OVERHEAD_SHARE) / seconds + (growth.rate.high - growth.rate.low) / 2;
    growth.bytes_per_second = *gain / seconds;
    growth.rate = (struct interval){fmax(growth.bytes_per_second - margin, 0),
                                    growth.bytes_per_second + margin};
    growth.is_freed_at_exit = is_cut;
    return growth;
}

// Blames the lines that mapped the gain, and adds a suspect without stacks if that leaves much.
static void report(struct leak_search *search, const struct resident *resident,
                   struct growth growth, double gain) {
    double share = blame_mappings(search, growth, gain);
    if (share < 0.25 || search->needs_stacks) return;
    double free_bytes = known(resident->parts[PART_FREE]),
           bytes = unplaced_bytes(resident) - free_bytes;
    // After an attach, the allocator's free memory cannot be told from the rest.
    bool is_unplaced = !growth.is_freed_at_exit &&
                       (is_attached(search->run.process) ||
                        (growth.verdict == VERDICT_UNSURE && fmax(bytes, free_bytes) < gain / 2));
    if (is_unplaced) bytes = gain;
    bool is_held = !growth.is_freed_at_exit && bytes < gain / 2;
    struct suspect suspect = {.kind = is_held ? SUSPECT_ALLOCATOR : SUSPECT_OUTSIDE,
                              .process = search->process,
                              .growth = growth,
                              .is_unplaced = is_unplaced,
                              .most_bytes = share * (growth.is_freed_at_exit ? gain
                                                     : is_held               ? free_bytes
                                                                             : bytes)};
    scale_rate(&suspect.growth, share);
    suspect.sums.views[VIEW_LIVE].bytes = growth.is_freed_at_exit ? 0 : suspect.most_bytes;
    PUSH(*search->suspects, suspect);
}

// The library reads the resident size only when the program allocates. This is what has come since
// it last did so often. The last point before a pause has a reading from after it, and is passed
// over.
static double unread_bytes(const struct run *run, const struct resident *resident) {
    if (run->idle_seconds == 0) return 0;
    struct series series = resident_history(run);
    double idle_since = (double)run->process->seen_ns / 1e9 - run->idle_seconds;
    size_t point = point_at(&series, idle_since - 2 * run->clocks[0].step_seconds);
    double heap = heap_gain(run->process, series.seconds[point], INFINITY);
    return fmin(resident->bytes - series.bytes[point] - heap, unplaced_bytes(resident)) -
           2 * sampling_bytes(run->process);
}

// The last point with a resident size that is no later than a time, or else the first such.
static const struct hs_point *reading_by(const struct run *run, double seconds) {
    const struct hs_point *reading = run->process->points.items;
    for (size_t i = 0; i < run->process->points.count; i++) {
        const struct hs_point *point = &run->process->points.items[i];
        if (point->resident_bytes &&
            ((double)point->ns <= seconds * 1e9 || !reading->resident_bytes))
            reading = point;
    }
    return reading;
}

// By how much resident memory has passed its high so far, beyond the heap's growth.
static double new_high_bytes(const struct run *run, const struct hs_point *from,
                             const struct hs_point *to) {
    double high = 0;
    for (const struct hs_point *point = run->process->points.items; point <= from; point++)
        high = fmax(high, (double)point->resident_bytes);
    return (double)to->resident_bytes - high -
           heap_gain(run->process, (double)from->ns / 1e9, (double)to->ns / 1e9);
}

// What took the place of a heap that shrank, if that is known not to be the allocator's.
static double replaced_bytes(const struct resident *resident, const struct hs_point *from,
                             const struct hs_point *to) {
    double lost = from->live_bytes - to->live_bytes;
    double bytes = fmin(lost, lost + (double)to->resident_bytes - (double)from->resident_bytes);
    return is_outside_allocator(resident, bytes) ? bytes : 0;
}

// Growth in the second half that has no clear trend, as when it came late or in a step, or that is
// in no known place. Returns whether there is any.
static bool report_unexplained(struct leak_search *search, const struct resident *resident) {
    const struct run *run = &search->run;
    struct stretch half = second_half(run);
    const struct hs_point *from = reading_by(run, half.from_seconds);
    const struct hs_point *to = reading_by(run, half.to_seconds), *last = reading_by(run, INFINITY);
    double gain = fmax(new_high_bytes(run, from, to), replaced_bytes(resident, from, to));
    if (new_high_bytes(run, from, last) > gain) gain = new_high_bytes(run, from, to = last);
    double error = 2 * sampling_bytes(run->process), seconds = (double)(to->ns - from->ns) / 1e9;
    if (to->ns <= from->ns || gain - error < fmax(LEAST_OUTSIDE_BYTES, resident->bytes / 50) ||
        (gain < warm_up_bytes(run) && !is_outside_allocator(resident, gain)))
        return false;
    report(search, resident,
           (struct growth){.verdict = VERDICT_UNSURE,
                           .bytes_per_second = gain / seconds,
                           .rate = {(gain - error) / seconds, (gain + error) / seconds},
                           .since_seconds = (double)from->ns / 1e9,
                           .until_seconds = (double)to->ns / 1e9},
           gain);
    return true;
}

// Memory that is not seen to grow is still a suspect if it came unread. So is most of all memory,
// if it has no history or the program has exited.
static void report_standing(struct leak_search *search, const struct resident *resident,
                            bool has_history) {
    const struct footprint *footprint = &search->run.process->footprint;
    double bytes = fmin(footprint->outside_bytes, unplaced_bytes(resident));
    double unread = has_history ? unread_bytes(&search->run, resident) : 0;
    struct growth growth = {.verdict = VERDICT_UNKNOWN, .until_seconds = INFINITY};
    if (unread >= fmax(LEAST_OUTSIDE_BYTES, resident->bytes / 10)) {
        report(search, resident, growth, unread);
        return;
    }
    if (has_history && report_unexplained(search, resident)) return;
    if (bytes > footprint->bytes / 2 && (!has_history || search->run.has_exited)) {
        if (has_history) growth.verdict = VERDICT_NEVER_FREED;
        report(search, resident, growth, bytes);
    }
}

void find_outside_growth(struct leak_search *search, const struct resident *resident) {
    if (resident->source == RESIDENT_UNKNOWN) return;
    struct series series = resident_history(&search->run);
    bool has_history = !search->run.is_too_short && series.last >= FEWEST_STEPS;
    double gain = 0;
    struct growth growth = has_history ? judge_outside(search, resident, series, &gain) : HEALTHY;
    if (growth.verdict != VERDICT_HEALTHY)
        report(search, resident, growth, gain);
    else
        report_standing(search, resident, has_history);
}

// The first quarter of the run may go unjudged.
double least_outside_bytes(const struct run *run, const struct resident *resident) {
    struct series series = resident_history(run);
    if (series.last < FEWEST_STEPS) return NAN;
    double bytes = fmax(LEAST_OUTSIDE_BYTES + 2 * sampling_bytes(run->process),
                        series_high(&series, 0, series.last) / 50);
    return fmax(bytes, isnan(resident->parts[PART_FREE]) ? warm_up_bytes(run) : 0) / 0.75;
}
