#include "report/serve/listener.h"

#include "report/base/error.h"
#include "report/base/text.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

static bool is_number(const char *text) {
    return *text && !text[strspn(text, "0123456789")];
}

// Reads the host at the start of `text`. Returns what follows it, or NULL.
static const char *parse_host(const char *text, union address *address) {
    bool is_v6 = *text == '[';
    const char *start = text + is_v6, *end = strchrnul(start, is_v6 ? ']' : ':');
    char host[INET6_ADDRSTRLEN];
    if (end - start >= (long)sizeof host || (is_v6 && !*end)) return NULL;
    snprintf(host, sizeof host, "%.*s", (int)(end - start), start);
    *address = (union address){.v6.sin6_family = is_v6 ? AF_INET6 : AF_INET};
    if (is_v6) return inet_pton(AF_INET6, host, &address->v6.sin6_addr) == 1 ? end + 1 : NULL;
    const char *digits = strcasecmp(host, "localhost") == 0 ? "127.0.0.1" : host;
    return inet_pton(AF_INET, digits, &address->v4.sin_addr) == 1 ? end : NULL;
}

static bool parse_address(const char *text, union address *address) {
    const char *port = text;
    if (is_number(text)) {
        parse_host("localhost", address);
    } else {
        port = parse_host(text, address);
        if (!port || *port++ != ':' || !is_number(port)) return false;
    }
    unsigned long number = strtoul(port, NULL, 10);
    address->v4.sin_port = htons((uint16_t)number); // both families have it there
    return number <= UINT16_MAX;
}

static bool is_loopback(const union address *address) {
    if (address->any.sa_family == AF_INET)
        return ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    const struct in6_addr *v6 = &address->v6.sin6_addr;
    return IN6_IS_ADDR_LOOPBACK(v6) ||
           (IN6_IS_ADDR_V4MAPPED(v6) && v6->s6_addr[12] == IN_LOOPBACKNET);
}

bool is_loopback_host(const char *host) {
    union address address;
    const char *rest = parse_host(host, &address);
    return rest && (!*rest || (*rest == ':' && is_number(rest + 1))) && is_loopback(&address);
}

static bool bind_socket(int descriptor, union address *address) {
    socklen_t bytes = address->any.sa_family == AF_INET ? sizeof address->v4 : sizeof address->v6;
    return setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
           bind(descriptor, &address->any, bytes) == 0 && listen(descriptor, SOMAXCONN) == 0 &&
           getsockname(descriptor, &address->any, &bytes) == 0;
}

static void describe(struct listener *listener, const union address *address) {
    bool is_v6 = address->any.sa_family == AF_INET6;
    char host[INET6_ADDRSTRLEN];
    inet_ntop(address->any.sa_family,
              is_v6 ? (const void *)&address->v6.sin6_addr : (const void *)&address->v4.sin_addr,
              host, sizeof host);
    snprintf(listener->address, sizeof listener->address, "%s%s%s:%u", is_v6 ? "[" : "", host,
             is_v6 ? "]" : "", ntohs(address->v4.sin_port));
    listener->is_loopback = is_loopback(address);
}

bool listener_open(struct listener *listener, const char *text) {
    union address address;
    if (!parse_address(text, &address))
        return complain("--listen %s is not an address and a port. Try " DEFAULT_ADDRESS
                        " or [::1]:9471, or 0.0.0.0:9471 for other machines too.",
                        text);
    listener->socket = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener->socket < 0 || !bind_socket(listener->socket, &address)) {
        complain("cannot listen on %s: %s. Choose another with --listen.", text, strerror(errno));
        if (listener->socket >= 0) close(listener->socket);
        return false;
    }
    describe(listener, &address);
    return true;
}
