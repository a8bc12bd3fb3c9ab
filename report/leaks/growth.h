// Decides whether some stacks' live bytes keep growing. docs/leaks.md explains the three tests.
#ifndef HEAPSIEVE_REPORT_LEAKS_GROWTH_H
#define HEAPSIEVE_REPORT_LEAKS_GROWTH_H

#include "report/model/model.h"

enum { MOST_POINTS = HS_HISTORY_POINTS + 1, FEWEST_POINTS = 9 };

// In the order of a report.
enum verdict {
    VERDICT_GROWING,
    VERDICT_UNSURE,
    VERDICT_UNKNOWN,
    VERDICT_NEVER_FREED,
    VERDICT_HEALTHY
};

// What a profile says about some stacks of one process.
struct evidence {
    struct sums sums;
    size_t points; // the checkpoints, evenly spaced from zero, and then the last event
    double seconds[MOST_POINTS];
    double live_bytes[MOST_POINTS];
    double freed_bytes[HS_LIFETIME_CLASSES];
    VECTOR(const struct object *) survivors;
    bool has_history;
    bool has_lifetimes;
    bool has_survivors;
    bool has_exited;
    bool was_stopped;
};

struct growth {
    enum verdict verdict;
    double bytes_per_second;
    struct interval rate;
    double since_seconds;
    double bytes_at_end; // before any freeing at exit
    bool is_freed_at_exit;
};

// Stacks that do not grow are called growing with a chance of about `risk`, or less.
struct growth judge_growth(const struct evidence *evidence, double risk);

#endif
