#include "report/serve/service.h"

#include "report/base/error.h"
#include "report/serve/ledger.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool service_open(struct service *service) {
    service->ledger = ledger_open();
    if (service->ledger < 0) return complain("cannot make a file in memory: %s", strerror(errno));
    return upkeep_open(&service->upkeep, service->fleet.directories, service->symbols);
}

void service_tick(struct service *service) {
    upkeep_tick(&service->upkeep, &service->fleet);
    analysis_tick(&service->analysis, &service->fleet, service->symbols);
}

void service_close(struct service *service) {
    upkeep_close(&service->upkeep, &service->fleet);
    free((void *)service->symbols.items);
    analysis_free(&service->analysis);
    if (service->ledger > 0) close(service->ledger);
    fleet_free(&service->fleet);
}
