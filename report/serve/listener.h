// The socket that `serve` listens on.
#ifndef HEAPSIEVE_REPORT_SERVE_LISTENER_H
#define HEAPSIEVE_REPORT_SERVE_LISTENER_H

#include <stdbool.h>

#define DEFAULT_ADDRESS "127.0.0.1:9471"

struct listener {
    int socket;
    bool is_loopback;
    char address[80]; // as in a URL, with the port that was bound
};

// Takes IP:PORT, [IPv6]:PORT, localhost:PORT, or PORT alone for loopback. No name is looked up.
// Complains and returns false if the address is bad or cannot be had.
bool listener_open(struct listener *listener, const char *address);

// Whether a Host header, with or without a port, is localhost or a loopback address. A browser that
// sends another to a loopback port was led there by a site's own DNS.
bool is_loopback_host(const char *host);

#endif
