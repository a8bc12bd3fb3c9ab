// Tells repeated runs from the processes of one run.
//
// A run is all that one `heapsieve run` started. Under LD_PRELOAD alone, it is the processes that
// overlap in time or descend from one another. Runs that began with the same command line are
// repeats of one piece of work, and stand for their mean. Different pieces of work add up.
#ifndef HEAPSIEVE_REPORT_DIFF_RUNS_H
#define HEAPSIEVE_REPORT_DIFF_RUNS_H

#include "report/model/model.h"

struct run_place {
    uint32_t work;
    uint32_t repeat;
};

struct runs {
    struct run_place *places; // for each process
    VECTOR(uint32_t) repeats; // for each piece of work. All that ran only once count as one piece.
    size_t count;
    size_t commands;
    bool mixes_builds;  // repeats ran different builds of their program
    bool has_succeeded; // in some run, the first process exited with 0
    bool has_failed;    // in some run, it exited otherwise or was killed
};

struct runs runs_of(const struct model *model);

// The share that a process has in the mean of its work's runs.
static inline double run_weight(const struct runs *runs, size_t process) {
    return 1.0 / runs->repeats.items[runs->places[process].work];
}

static inline bool is_in_run(const struct runs *runs, size_t process, struct run_place run) {
    return runs->places[process].work == run.work && runs->places[process].repeat == run.repeat;
}

static inline bool has_repeats(const struct runs *runs) {
    return runs->count > runs->commands;
}

void runs_free(struct runs *runs);

#endif
