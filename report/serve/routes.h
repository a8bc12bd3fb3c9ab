// The table of URLs. No route changes a profile or a process, or takes a path.
#ifndef HEAPSIEVE_REPORT_SERVE_ROUTES_H
#define HEAPSIEVE_REPORT_SERVE_ROUTES_H

#include "report/serve/exchange.h"
#include "report/serve/service.h"

struct route {
    const char *path;
    void (*answer)(struct service *service, struct exchange *exchange);
    // It runs in a child (child.h), so it may be slow, leak or crash, and what it changes in the
    // service is lost. It finds the fleet refreshed. Any other route holds up the server.
    bool is_forked;
};

// Or NULL.
const struct route *route_of(const char *path);

#endif
