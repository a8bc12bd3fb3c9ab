#include "report/serve/index.h"

void answer_index(struct service *service, struct exchange *exchange) {
    fprintf(exchange->out, "heapsieve watches %zu processes\n", service->fleet.processes.count);
}
