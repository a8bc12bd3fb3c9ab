// The HTTP server: one thread, which drives libmicrohttpd and waits for its children. Each
// connection gets one answer. Connections, children, time and unsent bytes are all bounded, and
// where one runs short the oldest client gives way, so that a new request always gets in.
#ifndef HEAPSIEVE_REPORT_SERVE_HTTP_H
#define HEAPSIEVE_REPORT_SERVE_HTTP_H

#include "report/serve/listener.h"
#include "report/serve/service.h"

// Prints its URL, and serves until SIGTERM or SIGINT. Closes the listener. Complains and returns
// false if it cannot start.
bool http_serve(const struct listener *listener, struct service *service);

#endif
