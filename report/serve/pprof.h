// /debug/pprof/heap and /debug/pprof/allocs, which behave as those of Go's net/http/pprof do.
#ifndef HEAPSIEVE_REPORT_SERVE_PPROF_H
#define HEAPSIEVE_REPORT_SERVE_PPROF_H

#include "report/serve/exchange.h"
#include "report/serve/service.h"

// Each must run in a child.
void answer_heap(struct service *service, struct exchange *exchange);
void answer_allocs(struct service *service, struct exchange *exchange);

#endif
