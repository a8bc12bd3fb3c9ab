// The test for a series that may fall as well as rise, since blocks are freed too.
#ifndef HEAPSIEVE_REPORT_LEAKS_TREND_H
#define HEAPSIEVE_REPORT_LEAKS_TREND_H

#include "report/leaks/series.h"
#include "report/leaks/verdict.h"

// It grows if its slope stands out of its noise, lasts to the end, and has taken it to a new high.
// A series with next to no noise is also judged by its rises.
struct growth judge_trend(const struct series *series, const struct noise *noise);

#endif
