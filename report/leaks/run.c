#include "report/leaks/run.h"

#include <math.h>

#define IDLE_BYTES_PER_SECOND 131072.0
#define SHORTEST_SECONDS 1.0
#define LEAST_IDLE_SHARE 0.06 // of the run, for a second clock to be worth having
#define LEAST_LOAD_SHARE 0.38 // of the process's life, for growth under load to be sure

static double allocated_by(const struct process *process, double seconds) {
    struct hs_point before = {0};
    for (size_t i = 0; i < process->points.count; before = process->points.items[i++]) {
        const struct hs_point *point = &process->points.items[i];
        if ((double)point->ns <= seconds * 1e9) continue;
        double share = (seconds * 1e9 - (double)before.ns) / (double)(point->ns - before.ns);
        return (1 - share) * (double)before.allocated_bytes +
               share * (double)point->allocated_bytes;
    }
    return (double)before.allocated_bytes;
}

static int compare_bytes(const void *left, const void *right) {
    return COMPARE(*(const double *)left, *(const double *)right);
}

// A step is idle if it allocates under an eighth of what the busiest quarter of them all do, or
// next to nothing: under a fiftieth of the mean, and no more than a timer might.
static struct run_clock load_clock(const struct process *process, double step_seconds) {
    double bytes[CLOCK_STEPS], sorted[CLOCK_STEPS], mean = 0;
    for (int i = 0; i < CLOCK_STEPS; i++) {
        sorted[i] = bytes[i] =
            allocated_by(process, (i + 1) * step_seconds) - allocated_by(process, i * step_seconds);
        mean += bytes[i] / CLOCK_STEPS;
    }
    sort_items(sorted, CLOCK_STEPS, sizeof *sorted, compare_bytes);
    double idle_bytes = fmax(sorted[CLOCK_STEPS * 3 / 4] / 8,
                             fmin(mean / 50, IDLE_BYTES_PER_SECOND * step_seconds));
    struct run_clock clock = {.step_seconds = step_seconds};
    for (int i = 0; i < CLOCK_STEPS; i++)
        clock.readings[i + 1] = clock.readings[i] + (bytes[i] < idle_bytes ? 0 : step_seconds);
    return clock;
}

static double life_seconds(const struct run *run) {
    return (double)run->process->seen_ns / 1e9;
}

struct run run_of(const struct process *process) {
    uint64_t end_ns = process->header.updated_ns;
    struct run run = {.process = process,
                      .end_seconds = (double)end_ns / 1e9,
                      .checkpoint_ns = UINT64_C(1) << hs_history_shift(end_ns),
                      .has_exited = has_exited(process),
                      .clock_count = 1};
    run.is_too_short = run.end_seconds < SHORTEST_SECONDS;
    double step_seconds = run.clocks[0].step_seconds = run.end_seconds / CLOCK_STEPS;
    for (int i = 0; i <= CLOCK_STEPS; i++) run.clocks[0].readings[i] = i * step_seconds;
    run.clocks[1] = load_clock(process, step_seconds);
    double load_seconds = run.clocks[1].readings[CLOCK_STEPS];
    run.clock_count += load_seconds <= (1 - LEAST_IDLE_SHARE) * run.end_seconds &&
                       load_seconds >= fmax(SHORTEST_SECONDS / 2, 2.5 * step_seconds);
    double load_end =
        run.clock_count > 1 ? clock_wall_seconds(&run.clocks[1], load_seconds) : run.end_seconds;
    double idle_seconds = life_seconds(&run) - load_end;
    if (idle_seconds > fmax(life_seconds(&run) / 4, SHORTEST_SECONDS))
        run.idle_seconds = idle_seconds;
    return run;
}

// The last point of the timeline that is no later than a time, or else the first.
static const struct hs_point *point_by(const struct run *run, double seconds) {
    const struct hs_point *points = run->process->points.items;
    size_t i = 0;
    while (i + 1 < run->process->points.count && (double)points[i + 1].ns <= seconds * 1e9 + 1) i++;
    return &points[i];
}

// The heap as it was just after a checkpoint, when a clean-up that had begun is sure to show.
static double live_after(const struct run *run, double seconds) {
    const struct hs_point *point = point_by(run, seconds);
    const struct hs_point *last = point_by(run, INFINITY);
    return fmin(point->live_bytes, point[point < last].live_bytes);
}

static double steps_before_cleanup(const struct run *run, double steps, double step) {
    double first = ceil(CLEANUP_SHARE * steps), high = 0;
    for (int i = (int)first; i <= (int)steps; i++) high = fmax(high, live_after(run, i * step));
    while (steps > first && live_after(run, steps * step) < 0.9 * high) steps--;
    return steps;
}

struct stretch second_half(const struct run *run) {
    double step = (double)run->checkpoint_ns / 1e9, steps = ceil(run->end_seconds / step) - 1;
    double end = run->has_exited ? steps_before_cleanup(run, steps, step) * step : run->end_seconds;
    if (run->clock_count > 1 && run->idle_seconds > 0)
        steps = fmin(steps, clock_wall_seconds(&run->clocks[1], INFINITY) / step);
    return (struct stretch){floor(steps / 2) * step, end};
}

double clock_reading(const struct run_clock *clock, double wall_seconds) {
    double place = wall_seconds / clock->step_seconds;
    if (!(place < CLOCK_STEPS)) return clock->readings[CLOCK_STEPS];
    const double *reading = &clock->readings[(int)place];
    return reading[0] + (place - floor(place)) * (reading[1] - reading[0]);
}

double clock_wall_seconds(const struct run_clock *clock, double reading) {
    reading = fmin(reading, clock->readings[CLOCK_STEPS]);
    int step = 0;
    while (step + 1 < CLOCK_STEPS && clock->readings[step + 1] < reading) step++;
    return step * clock->step_seconds + reading - clock->readings[step];
}

struct series series_on(const struct run_clock *clock, const struct series *series) {
    struct series moved = {0};
    for (size_t i = 0; i <= series->last; i++)
        series_add(&moved, clock_reading(clock, series->seconds[i]), series->bytes[i]);
    return moved;
}

struct growth judge_on_clocks(const struct run *run, growth_judge *judge, const void *data) {
    struct growth best = HEALTHY;
    for (size_t i = 0; i < run->clock_count && best.verdict != VERDICT_GROWING; i++) {
        const struct run_clock *clock = &run->clocks[i];
        struct growth growth = judge(clock, data);
        growth.since_seconds = clock_wall_seconds(clock, growth.since_seconds);
        growth.until_seconds = clock_wall_seconds(clock, growth.until_seconds);
        growth.is_under_load = i > 0 || run->idle_seconds > 0;
        if (growth.verdict == VERDICT_GROWING &&
            life_seconds(run) - run->idle_seconds < LEAST_LOAD_SHARE * life_seconds(run))
            growth.verdict = VERDICT_UNSURE;
        best = graver(best, growth);
    }
    return best;
}
