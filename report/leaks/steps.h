// The test for growth that is too late or too rare to have a trend: did some stacks gain much in
// the second half of the run, and keep it?
#ifndef HEAPSIEVE_REPORT_LEAKS_STEPS_H
#define HEAPSIEVE_REPORT_LEAKS_STEPS_H

#include "report/leaks/evidence.h"

// The sum of such gains.
struct steps {
    double bytes;
    double most_bytes_per_second;
};

// At most unsure. The rate's upper bound supposes that the pace since the rise began will last. The
// run must not be too short.
struct growth judge_steps(const struct evidence *evidence);

#endif
