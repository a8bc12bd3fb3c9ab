// What a test of growth finds.
#ifndef HEAPSIEVE_REPORT_LEAKS_VERDICT_H
#define HEAPSIEVE_REPORT_LEAKS_VERDICT_H

#include "report/base/interval.h"

#include <stdbool.h>

// In the order of a report.
enum verdict {
    VERDICT_GROWING,
    VERDICT_UNSURE,
    VERDICT_UNKNOWN,
    VERDICT_NEVER_FREED,
    VERDICT_HEALTHY
};

struct growth {
    enum verdict verdict;
    double bytes_per_second;
    struct interval rate;
    double since_seconds;  // the rate is that from here
    double until_seconds;  // to here
    bool is_of_old_blocks; // it is of the blocks that were allocated then and are still live
    bool is_under_load;    // the time in which the process was idle does not count
    bool is_freed_at_exit;
};

#define HEALTHY ((struct growth){.verdict = VERDICT_HEALTHY})

// The first, unless the second has a graver verdict.
static inline struct growth graver(struct growth a, struct growth b) {
    return b.verdict < a.verdict ? b : a;
}

static inline void scale_rate(struct growth *growth, double factor) {
    growth->bytes_per_second *= factor;
    growth->rate = (struct interval){growth->rate.low * factor, growth->rate.high * factor};
}

#endif
