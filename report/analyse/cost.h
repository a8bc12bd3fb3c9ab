// The profiler's own time, from the passes that it timed.
#ifndef HEAPSIEVE_REPORT_ANALYSE_COST_H
#define HEAPSIEVE_REPORT_ANALYSE_COST_H

#include "report/model/model.h"

extern const char *const phase_names[HS_COST_PHASES];

struct phase_cost {
    double timed_passes;
    double mean_ns;
    double total_ns;          // estimated, for all passes
    struct interval interval; // of total_ns
};

struct phase_cost phase_cost_of(const struct hs_cost *cost);

#endif
