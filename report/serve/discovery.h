// /targets: Prometheus's HTTP service discovery, with a target for each program that is running.
// A scraper turns its __param_program label into the ?program= of the pprof routes.
#ifndef HEAPSIEVE_REPORT_SERVE_DISCOVERY_H
#define HEAPSIEVE_REPORT_SERVE_DISCOVERY_H

#include "report/serve/exchange.h"
#include "report/serve/service.h"

void answer_targets(struct service *service, struct exchange *exchange);

#endif
