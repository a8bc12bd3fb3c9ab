#include "report/serve/service.h"

#include <stdlib.h>

bool service_open(struct service *service) {
    (void)service;
    return true;
}

void service_tick(struct service *service) {
    analysis_tick(&service->analysis, &service->fleet, service->symbols);
}

void service_close(struct service *service) {
    free((void *)service->symbols.items);
    analysis_free(&service->analysis);
    fleet_free(&service->fleet);
}
