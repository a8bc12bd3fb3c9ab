#include "report/serve/routes.h"

#include "report/serve/discovery.h"
#include "report/serve/index.h"
#include "report/serve/metrics.h"
#include "report/serve/page.h"
#include "report/serve/pprof.h"

#include <string.h>

static const struct route routes[] = {
    {.path = "/", .answer = answer_index, .is_forked = true},
    {.path = "/report", .answer = answer_page, .is_forked = true},
    {.path = "/targets", .answer = answer_targets},
    {.path = "/metrics", .answer = answer_metrics},
    {.path = "/debug/pprof/heap", .answer = answer_heap, .is_forked = true},
    {.path = "/debug/pprof/allocs", .answer = answer_allocs, .is_forked = true},
};

const struct route *route_of(const char *path) {
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        if (strcmp(path, routes[i].path) == 0) return &routes[i];
    return NULL;
}
