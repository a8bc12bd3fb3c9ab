// The page at /, which lists the programs and their processes.
#ifndef HEAPSIEVE_REPORT_SERVE_INDEX_H
#define HEAPSIEVE_REPORT_SERVE_INDEX_H

#include "report/serve/exchange.h"
#include "report/serve/service.h"

void answer_index(struct service *service, struct exchange *exchange);

#endif
