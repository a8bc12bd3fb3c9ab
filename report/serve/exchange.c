#include "report/serve/exchange.h"

#include "report/base/text.h"

#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>

const char *exchange_argument(const struct exchange *exchange, const char *name) {
    const char *value = NULL;
    if (MHD_lookup_connection_value_n(exchange->connection, MHD_GET_ARGUMENT_KIND, name,
                                      strlen(name), &value, NULL) != MHD_YES)
        return NULL;
    return value ? value : "";
}

const char *exchange_header(const struct exchange *exchange, const char *name) {
    return MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND, name);
}

bool exchange_refuse(struct exchange *exchange, unsigned status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *message = text_vformat(format, arguments);
    va_end(arguments);
    char *line = text_printable(message);
    exchange->reply = (struct reply){.status = status, .type = PLAIN_TEXT};
    rewind(exchange->out); // the body ends where the stream stands
    fprintf(exchange->out, "%s\n", line);
    free(line);
    free(message);
    return false;
}
