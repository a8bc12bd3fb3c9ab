#include "report/leaks/outside.h"

#include "report/leaks/trend.h"

#include <math.h>
#include <stdlib.h>

// What an allocator may add to the blocks that it is asked for.
#define OVERHEAD_SHARE 0.15
#define OVERHEAD_BYTES 16

#define LEAST_OUTSIDE_BYTES (4.0 * (1 << 20)) // no smaller gain is sure

// An allocator's arenas may take this long to reach their sizes.
#define WARM_UP_SECONDS 60
#define MOST_ARENAS 32

struct series resident_history(const struct run *run) {
    const struct process *process = run->process;
    struct series series = {0};
    for (size_t i = 0; i < process->points.count; i++) {
        const struct hs_point *point = &process->points.items[i];
        double seconds = (double)point->ns / 1e9;
        if (!point->resident_bytes) continue;
        if (series.bytes[0] == 0) series.bytes[0] = (double)point->resident_bytes;
        if (seconds - series_end(&series) >= run->end_seconds / 40 ||
            i + 1 == process->points.count)
            series_add(&series, seconds, (double)point->resident_bytes);
    }
    return series;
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

// What an allocator may come to hold while it warms up. Each arena keeps its own high, so that
// rises with the threads, and with how far the heap swings below its peak. The factor is from runs
// of glibc.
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
    return run->end_seconds > WARM_UP_SECONDS ? 0 : 0.6 * sqrt(fmin(threads, MOST_ARENAS)) * swing;
}

// Whether a gain is known to be no part of the allocator's memory.
static bool is_outside_allocator(const struct resident *resident, double gain) {
    return unplaced_bytes(resident) - resident->parts[PART_FREE] >= gain / 2 &&
           resident->parts[PART_FREE] < gain / 2;
}

static double bytes_at(const struct series *series, double seconds) {
    size_t point = 0;
    while (point < series->last && series->seconds[point + 1] <= seconds + 1e-9) point++;
    return series->bytes[point];
}

// Returns the growth of resident memory less that of the heap, and how much that came to.
static struct growth judge_outside(const struct leak_search *search,
                                   const struct resident *resident, struct series series,
                                   double *gain) {
    const struct process *process = search->run.process;
    bool is_cut = search->run.has_exited && series_drop_cleanup(&series);
    struct growth growth = judge_on_clocks(&search->run, judge_resident, &series);
    if (growth.verdict == VERDICT_HEALTHY) return growth;
    double from = fmax(growth.since_seconds, growth.until_seconds / 8), to = growth.until_seconds;
    for (size_t i = series.last; i && series.seconds[i] >= from - 1e-9; i--)
        growth.since_seconds = series.seconds[i];
    from = growth.since_seconds;
    double whole = bytes_at(&series, to) - bytes_at(&series, from);
    double error = 2 * sampling_bytes(process);
    *gain = whole - heap_gain(process, from, to);
    if (!is_cut) *gain = fmin(*gain, unplaced_bytes(resident));
    if (*gain - error < fmax(LEAST_OUTSIDE_BYTES / 2, whole / 10)) return HEALTHY;
    if (*gain < warm_up_bytes(&search->run) && !is_outside_allocator(resident, *gain))
        return HEALTHY;
    if (*gain - error < LEAST_OUTSIDE_BYTES * 0.75) growth.verdict = VERDICT_UNSURE;
    struct interval rate = growth.rate;
    double explained = growth.bytes_per_second * (1 - *gain / whole);
    double margin = growth.bytes_per_second * error / whole + explained * OVERHEAD_SHARE;
    growth.bytes_per_second -= explained;
    growth.rate =
        (struct interval){fmax(rate.low - explained - margin, 0), rate.high - explained + margin};
    growth.is_freed_at_exit = is_cut;
    return growth;
}

// Weighs each part by its bytes in the mappings that were made in a stretch of time. Returns their
// sum.
static double weigh_mappings(const struct leak_search *search, double from, double to) {
    double sum = 0, *weights = search->weights;
    for (uint32_t i = search->first_part; i < search->end_part; i++) weights[i] = 0;
    for (size_t i = 0; i < search->model->mappings.count; i++) {
        const struct mapping *mapping = &search->model->mappings.items[i];
        double seconds = (double)mapping->born_ns / 1e9;
        if (mapping->process != search->process || mapping->part == NONE || seconds < from ||
            seconds > to)
            continue;
        weights[mapping->part] += (double)mapping->bytes;
        sum += (double)mapping->bytes;
    }
    return sum;
}

static bool has_mappings(const struct site_part *part) {
    return part->sums.views[VIEW_MAPPED].bytes > 0;
}

// Shares the growth among the lines that mapped memory in its time. The latest mappings may be
// about to go, so they count only if the others are too few. Returns whether mappings explain it.
static bool blame_mappings(struct leak_search *search, struct growth growth, double gain) {
    double from = growth.since_seconds;
    double sum = weigh_mappings(search, from, (from + 3 * growth.until_seconds) / 4);
    if (sum < gain / 3) sum = weigh_mappings(search, from, INFINITY);
    if (sum < gain / 3) sum = weigh_mappings(search, 0, INFINITY);
    bool explains = sum >= gain / 3;
    group_list groups = explains ? open_lines(search, has_mappings) : (group_list){0};
    for (size_t i = 0; i < groups.count; i++) {
        part_list parts = groups.items[i];
        double bytes = 0;
        for (size_t j = 0; j < parts.count; j++) bytes += search->weights[parts.items[j]];
        struct growth share = growth;
        scale_rate(&share, bytes / sum);
        if (bytes >= sum / 10 || bytes / sum * gain >= LEAST_OUTSIDE_BYTES)
            add_suspect(search, SUSPECT_MAPPING, parts, share);
    }
    group_list_free(&groups);
    return explains;
}

static void add_stackless(struct leak_search *search, enum suspect_kind kind, struct growth growth,
                          double bytes) {
    PUSH(*search->suspects,
         (struct suspect){.kind = kind,
                          .process = search->process,
                          .sums.views[VIEW_LIVE].bytes = growth.is_freed_at_exit ? 0 : bytes,
                          .growth = growth,
                          .most_bytes = bytes});
}

// What does not grow is still a suspect if it is most of the memory, and its growth could not be
// seen or the program has exited. The library reads the resident size only when the program
// allocates.
static void add_standing(struct leak_search *search, const struct resident *resident,
                         const struct series *history, bool wants_stackless) {
    const struct footprint *footprint = &search->run.process->footprint;
    double bytes = fmin(footprint->outside_bytes, unplaced_bytes(resident));
    if (bytes <= footprint->bytes / 2) return;
    bool is_known = history && resident->bytes - history->bytes[history->last] <= bytes / 4;
    if (is_known && !search->run.has_exited) return;
    struct growth growth = {.verdict = is_known ? VERDICT_NEVER_FREED : VERDICT_UNKNOWN,
                            .until_seconds = INFINITY};
    bool is_mapped = blame_mappings(search, growth, bytes);
    if (!is_mapped && wants_stackless) add_stackless(search, SUSPECT_OUTSIDE, growth, bytes);
}

void find_outside_growth(struct leak_search *search, const struct resident *resident,
                         bool wants_stackless) {
    if (resident->source == RESIDENT_UNKNOWN) return;
    const struct run *run = &search->run;
    struct series series = resident_history(run);
    bool has_history = !run->is_too_short && series.last >= FEWEST_STEPS;
    double gain = 0;
    struct growth growth = has_history ? judge_outside(search, resident, series, &gain) : HEALTHY;
    if (growth.verdict != VERDICT_HEALTHY) {
        if (blame_mappings(search, growth, gain) || !wants_stackless) return;
        double free_bytes = known(resident->parts[PART_FREE]), bytes = unplaced_bytes(resident);
        if (!growth.is_freed_at_exit && bytes - free_bytes < gain / 2)
            add_stackless(search, SUSPECT_ALLOCATOR, growth, free_bytes);
        else
            add_stackless(search, SUSPECT_OUTSIDE, growth,
                          growth.is_freed_at_exit ? gain : bytes - free_bytes);
        return;
    }
    add_standing(search, resident, has_history ? &series : NULL, wants_stackless);
}

// The first quarter of the run may go unjudged.
double least_outside_bytes(const struct run *run, const struct resident *resident) {
    struct series series = resident_history(run);
    if (series.last < FEWEST_STEPS) return NAN;
    double bytes = fmax(LEAST_OUTSIDE_BYTES + 2 * sampling_bytes(run->process),
                        series_high(&series, 0, series.last) / 50);
    return fmax(bytes, isnan(resident->parts[PART_FREE]) ? warm_up_bytes(run) : 0) / 0.75;
}
