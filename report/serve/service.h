// What `serve` was asked to do, and what it remembers between requests. It has one thread.
#ifndef HEAPSIEVE_REPORT_SERVE_SERVICE_H
#define HEAPSIEVE_REPORT_SERVE_SERVICE_H

#include "report/model/model.h"
#include "report/serve/analysis.h"
#include "report/serve/upkeep.h"

struct service {
    struct fleet fleet;
    struct analysis analysis;
    struct upkeep upkeep;
    directory_list symbols;
    int ledger; // see ledger.h; zero until it is open
};

// Complains and returns false if the service cannot start. Call service_close whatever the result.
bool service_open(struct service *service);

// Called about once a second, and before the first request. No request is answered meanwhile.
void service_tick(struct service *service);

void service_close(struct service *service);

#endif
