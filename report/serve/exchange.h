// One HTTP request and its answer, as a route sees them.
#ifndef HEAPSIEVE_REPORT_SERVE_EXCHANGE_H
#define HEAPSIEVE_REPORT_SERVE_EXCHANGE_H

#include <stdbool.h>
#include <stdio.h>

#define PLAIN_TEXT "text/plain; charset=utf-8"
#define HTML_TEXT "text/html; charset=utf-8"

enum {
    HTTP_OK = 200,
    HTTP_BAD_REQUEST = 400,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_BAD_METHOD = 405,
    HTTP_FAILED = 500,
    HTTP_BUSY = 503,
};

// The strings must be constants, since a child process hands them to the server by address.
struct reply {
    unsigned status;         // HTTP_OK to begin with
    const char *type;        // PLAIN_TEXT to begin with
    const char *disposition; // the Content-Disposition, or NULL
};

struct exchange {
    struct MHD_Connection *connection;
    struct reply reply;
    FILE *out; // the body
};

// The decoded value of ?NAME=, or NULL. It is empty for a name alone.
const char *exchange_argument(const struct exchange *exchange, const char *name);

// The value of one of the request's headers, or NULL.
const char *exchange_header(const struct exchange *exchange, const char *name);

// Replaces the body with one printable line. Returns false, for `return exchange_refuse(...)`.
bool exchange_refuse(struct exchange *exchange, unsigned status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#endif
