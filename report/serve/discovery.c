#include "report/serve/discovery.h"

#include "report/render/json/writer.h"

#include <ctype.h>
#include <string.h>

static bool is_address(const char *host) {
    for (const char *c = host; *c; c++)
        if (!isalnum((unsigned char)*c) && !strchr(".-_:[]", *c)) return false;
    return *host;
}

static void put_target(struct json *json, const char *address, const char *program) {
    json_line(json, 1);
    json_begin_object(json, NULL);
    json_put_strings(json, "targets", &address, 1);
    json_begin_object(json, "labels");
    json_put_string(json, "__param_program", program);
    json_put_string(json, "service_name", program);
    json_end_object(json);
    json_end_object(json);
}

// Only the client knows by what address it reaches us, through whatever forwards the port.
void answer_targets(struct service *service, struct exchange *exchange) {
    const char *address = exchange_header(exchange, "Host");
    if (!address || !is_address(address)) {
        exchange_refuse(exchange, HTTP_BAD_REQUEST, "/targets needs a valid Host header");
        return;
    }
    fleet_refresh(&service->fleet);
    exchange->reply.type = "application/json";
    struct json json = {.out = exchange->out};
    json_begin_array(&json, NULL);
    for (size_t i = 0; i < service->fleet.programs.count; i++) {
        const struct fleet_program *program = &service->fleet.programs.items[i];
        if (program->running) put_target(&json, address, program->name);
    }
    json_end_array(&json);
    fputc('\n', exchange->out);
}
