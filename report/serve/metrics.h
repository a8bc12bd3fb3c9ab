// The text of /metrics, for Prometheus. Its series are by program, so their number is bounded.
#ifndef HEAPSIEVE_REPORT_SERVE_METRICS_H
#define HEAPSIEVE_REPORT_SERVE_METRICS_H

#include "report/serve/analysis.h"

#define METRICS_TEXT "text/plain; version=0.0.4; charset=utf-8"

// The analysis must have had a tick since the fleet's latest refresh.
void write_metrics(const struct fleet *fleet, const struct analysis *analysis, FILE *out);

#endif
