// /report: the HTML report of the running processes that ?pid= and ?program= choose. With ?pid= and
// ?started=, in nanoseconds of Unix time, it is that of one process, which may have ended.
#ifndef HEAPSIEVE_REPORT_SERVE_PAGE_H
#define HEAPSIEVE_REPORT_SERVE_PAGE_H

#include "report/serve/exchange.h"
#include "report/serve/service.h"

void answer_page(struct service *service, struct exchange *exchange);

#endif
