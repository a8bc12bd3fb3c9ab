// The times of one process's run: its checkpoints, and when it was under load.
//
// A leak grows only while there is work. So growth is judged on the wall clock, and if the process
// was idle for long, again on a clock that stands still while it is idle.
#ifndef HEAPSIEVE_REPORT_LEAKS_RUN_H
#define HEAPSIEVE_REPORT_LEAKS_RUN_H

#include "report/leaks/series.h"
#include "report/leaks/verdict.h"
#include "report/model/model.h"

enum { CLOCK_STEPS = 32 };

// Its readings at even steps from the start to the last event.
struct run_clock {
    double step_seconds;
    double readings[CLOCK_STEPS + 1];
};

struct run {
    const struct process *process;
    double end_seconds; // the last event
    uint64_t checkpoint_ns;
    bool has_exited;
    bool is_too_short;
    double idle_seconds; // since the load ended, if that is long; else zero
    size_t clock_count;
    struct run_clock clocks[2]; // the wall's first
};

struct run run_of(const struct process *process);

struct stretch {
    double from_seconds, to_seconds;
};

// From the middle of the load on. A program that has exited is taken up to its last checkpoint
// before it cleaned up. The run must not be too short.
struct stretch second_half(const struct run *run);

double clock_reading(const struct run_clock *clock, double wall_seconds);

// The first time at which the clock showed this.
double clock_wall_seconds(const struct run_clock *clock, double reading);

// The same points, at the clock's times.
struct series series_on(const struct run_clock *clock, const struct series *series);

// Calls `judge` with each clock, and returns the gravest finding, in wall time. Growth that ended
// with a load that was only a small part of the process's life is at most unsure: loading data and
// then waiting looks the same.
typedef struct growth growth_judge(const struct run_clock *clock, const void *data);
struct growth judge_on_clocks(const struct run *run, growth_judge *judge, const void *data);

#endif
