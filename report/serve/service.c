#include "report/serve/service.h"

#include <stdlib.h>

bool service_open(struct service *service) {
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
    fleet_free(&service->fleet);
}
