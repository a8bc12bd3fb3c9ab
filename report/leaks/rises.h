// The test for a series that never falls: do its rises keep coming?
//
// They do if, from some point on, they add up to enough, come at three times or more, do not thin
// out, and the next is not overdue. That holds for a trickle, for bursts and for a few large blocks
// alike. It does not hold for data that was loaded once, or for a cache that is nearly full.
#ifndef HEAPSIEVE_REPORT_LEAKS_RISES_H
#define HEAPSIEVE_REPORT_LEAKS_RISES_H

#include "report/leaks/series.h"
#include "report/leaks/verdict.h"

// Any fall is ignored, and so is the rise that makes it good.
struct growth judge_rises(const struct series *series, const struct noise *noise);

#endif
