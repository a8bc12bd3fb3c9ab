// The text of /metrics, for Prometheus. Its series are by program, so their number is bounded.
#ifndef HEAPSIEVE_REPORT_SERVE_METRICS_H
#define HEAPSIEVE_REPORT_SERVE_METRICS_H

#include "report/serve/exchange.h"
#include "report/serve/service.h"

// It keeps the counters, so it must run in the server itself.
void answer_metrics(struct service *service, struct exchange *exchange);

#endif
