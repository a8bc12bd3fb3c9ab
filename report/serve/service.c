#include "report/serve/service.h"

#include <stdlib.h>

bool service_open(struct service *service) {
    (void)service;
    return true;
}

void service_tick(struct service *service) {
    (void)service;
}

void service_close(struct service *service) {
    free((void *)service->symbols.items);
    fleet_free(&service->fleet);
}
