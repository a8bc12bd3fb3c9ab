#include "report/serve/choice.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

bool read_number(struct exchange *exchange, const char *name, uint64_t most, uint64_t *number) {
    const char *text = exchange_argument(exchange, name);
    errno = 0;
    *number = text ? strtoull(text, NULL, 10) : 0;
    return !text || (!text[strspn(text, "0123456789")] && !errno && *number && *number <= most) ||
           exchange_refuse(exchange, HTTP_BAD_REQUEST, "%s=%s is not a number from 1 to %" PRIu64,
                           name, text, most);
}

bool read_choice(struct exchange *exchange, struct fleet_choice *choice) {
    uint64_t pid;
    if (!read_number(exchange, "pid", INT32_MAX, &pid)) return false;
    *choice = (struct fleet_choice){.pid = (uint32_t)pid,
                                    .program = exchange_argument(exchange, "program")};
    return true;
}

bool choose_targets(const struct service *service, struct exchange *exchange,
                    struct targets *targets) {
    struct fleet_choice choice;
    return read_choice(exchange, &choice) &&
           (fleet_select(&service->fleet, choice, targets) ||
            exchange_refuse(exchange, HTTP_NOT_FOUND, "no %sprocess is running. See /",
                            choice.pid || choice.program ? "such " : "profiled "));
}
