#include "report/serve/http.h"

#include "report/base/clock.h"
#include "report/base/error.h"
#include "report/serve/answer.h"

#include <errno.h>
#include <microhttpd.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum {
    MOST_CLIENTS = 128,
    MOST_CHILDREN = 4, // for the requests that sleep, and as many for the rest
    MOST_WAITING = 64,
    ASKING_SECONDS = 10,
    PATIENCE_SECONDS = 60, // to wait for a child, and again to read the answer
};

// libmicrohttpd has a client suspended while it is WAITING or FORKED.
enum stage { ASKING, WAITING, FORKED, READY, READING, DROPPED };

struct client {
    struct MHD_Connection *connection;
    enum stage stage;
    uint64_t since_ns; // in this stage
    const struct route *route;
    bool sleeps; // it asks for ?seconds=
    struct answer answer;
};

struct server {
    struct MHD_Daemon *daemon;
    const struct listener *listener;
    struct service *service;
    VECTOR(struct client *) clients; // oldest first
};

static void enter(struct client *client, enum stage stage) {
    client->stage = stage;
    client->since_ns = clock_now_ns(CLOCK_MONOTONIC);
}

static size_t count_in(const struct server *server, enum stage stage) {
    size_t count = 0;
    for (size_t i = 0; i < server->clients.count; i++)
        count += server->clients.items[i]->stage == stage;
    return count;
}

static int socket_of(const struct client *client) {
    return MHD_get_connection_info(client->connection, MHD_CONNECTION_INFO_CONNECTION_FD)
        ->connect_fd;
}

static void forget_client(struct server *server, struct client *client) {
    size_t kept = 0;
    for (size_t i = 0; i < server->clients.count; i++)
        if (server->clients.items[i] != client)
            server->clients.items[kept++] = server->clients.items[i];
    server->clients.count = kept;
    answer_free(&client->answer);
    free(client);
}

static void on_connection(void *data, struct MHD_Connection *connection, void **context,
                          enum MHD_ConnectionNotificationCode event) {
    struct server *server = data;
    if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
        forget_client(server, *context);
        return;
    }
    struct client *client = *context = zeroed(1, sizeof *client);
    client->connection = connection;
    enter(client, ASKING);
    PUSH(server->clients, client);
}

static void refuse_as_busy(struct exchange *exchange) {
    exchange_refuse(exchange, HTTP_BUSY, "too many requests are waiting. Try again.");
}

// Returns NULL, having written the refusal, if the request is not to be answered.
static const struct route *admit(const struct server *server, struct exchange *exchange,
                                 const char *method, const char *path) {
    const char *host = exchange_header(exchange, "Host");
    const struct route *route = route_of(path);
    if (server->listener->is_loopback && host && !is_loopback_host(host))
        exchange_refuse(exchange, HTTP_FORBIDDEN,
                        "this server is on loopback, so the Host must be localhost or %s",
                        server->listener->address);
    else if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        exchange_refuse(exchange, HTTP_BAD_METHOD, "only GET and HEAD are served");
    else if (!route)
        exchange_refuse(exchange, HTTP_NOT_FOUND, "there is no such page. See /");
    else if (route->is_forked && count_in(server, WAITING) >= MOST_WAITING)
        refuse_as_busy(exchange);
    else
        return route;
    return NULL;
}

// It is called when the headers have come, and again when a suspended client is resumed.
static enum MHD_Result on_request(void *data, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_bytes, // NOLINT(readability-non-const-parameter)
                                  void **context) {
    (void)version, (void)upload, (void)context;
    struct server *server = data;
    struct client *client =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    if (*upload_bytes || (client->stage != ASKING && client->stage != READY)) return MHD_NO;
    if (client->stage == ASKING) {
        if (!answer_begin(&client->answer, connection)) return MHD_NO;
        client->route = admit(server, &client->answer.exchange, method, path);
        if (client->route && client->route->is_forked) {
            client->sleeps = exchange_argument(&client->answer.exchange, "seconds");
            enter(client, WAITING);
            MHD_suspend_connection(connection);
            return MHD_YES;
        }
        if (client->route) client->route->answer(server->service, &client->answer.exchange);
    }
    enter(client, READING);
    return answer_send(&client->answer) ? MHD_YES : MHD_NO;
}

static bool is_suspended(const struct client *client) {
    return client->stage == WAITING || client->stage == FORKED;
}

static void resume(struct client *client) {
    enter(client, READY);
    MHD_resume_connection(client->connection);
}

// libmicrohttpd closes the connection when it next looks at it.
static void drop(struct client *client) {
    shutdown(socket_of(client), SHUT_RDWR);
    if (is_suspended(client)) MHD_resume_connection(client->connection);
    answer_free(&client->answer);
    enter(client, DROPPED);
}

static bool is_overdue(const struct client *client, uint64_t now_ns) {
    uint64_t seconds = (now_ns - client->since_ns) / SECOND_NS;
    return seconds >= (client->stage == ASKING ? ASKING_SECONDS : PATIENCE_SECONDS);
}

// The library's own timeout would not do: it starts again with each byte.
static void drop_slow_clients(struct server *server) {
    uint64_t now_ns = clock_now_ns(CLOCK_MONOTONIC), unsent_bytes = 0;
    size_t kept = count_in(server, WAITING) + count_in(server, FORKED);
    for (size_t i = server->clients.count; i--;) {
        struct client *client = server->clients.items[i];
        if (client->stage != ASKING && client->stage != READING) continue;
        if (is_overdue(client, now_ns) || kept >= MOST_CLIENTS ||
            (client->answer.bytes && unsent_bytes > (uint64_t)ANSWER_MIB << 20)) {
            drop(client);
        } else {
            kept++;
            unsent_bytes += client->answer.bytes;
        }
    }
}

static bool has_event(int descriptor, short event) {
    return poll(&(struct pollfd){.fd = descriptor, .events = event}, 1, 0) > 0;
}

// A client that has closed its half of the connection has probably gone. It is still answered,
// unless others are waiting.
static void collect_children(struct server *server) {
    bool is_crowded = count_in(server, WAITING) + count_in(server, FORKED) > MOST_CHILDREN;
    for (size_t i = 0; i < server->clients.count; i++) {
        struct client *client = server->clients.items[i];
        if (client->stage == FORKED && has_event(client->answer.from_child, POLLIN)) {
            answer_collect(&client->answer);
            resume(client);
        } else if (is_crowded && is_suspended(client) && has_event(socket_of(client), POLLRDHUP)) {
            drop(client);
        }
    }
}

static bool has_room_for(const struct server *server, const struct client *client) {
    size_t children = 0;
    for (size_t i = 0; i < server->clients.count; i++) {
        const struct client *other = server->clients.items[i];
        children += other->stage == FORKED && other->sleeps == client->sleeps;
    }
    return children < MOST_CHILDREN;
}

static void start_children(struct server *server) {
    for (size_t i = 0; i < server->clients.count; i++) {
        struct client *client = server->clients.items[i];
        if (client->stage != WAITING) continue;
        if (has_room_for(server, client)) {
            if (answer_fork(&client->answer, client->route, server->service))
                enter(client, FORKED);
            else
                resume(client);
        } else if (is_overdue(client, clock_now_ns(CLOCK_MONOTONIC))) {
            refuse_as_busy(&client->answer.exchange);
            resume(client);
        }
    }
}

// Returns false if a signal asks the server to end.
static bool wait_for_events(const struct server *server, int signals, uint64_t until_ns) {
    int sockets = MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    struct pollfd watched[2 + 2 * MOST_CHILDREN] = {{.fd = signals, .events = POLLIN},
                                                    {.fd = sockets, .events = POLLIN}};
    nfds_t count = 2;
    for (size_t i = 0; i < server->clients.count; i++)
        if (server->clients.items[i]->stage == FORKED)
            watched[count++] = (struct pollfd){.fd = server->clients.items[i]->answer.from_child,
                                               .events = POLLIN};
    uint64_t now_ns = clock_now_ns(CLOCK_MONOTONIC);
    MHD_UNSIGNED_LONG_LONG ms = until_ns > now_ns ? (until_ns - now_ns) / MILLISECOND_NS + 1 : 0;
    MHD_UNSIGNED_LONG_LONG wanted_ms;
    if (MHD_get_timeout(server->daemon, &wanted_ms) == MHD_YES && wanted_ms < ms) ms = wanted_ms;
    poll(watched, count, count_in(server, READY) ? 0 : (int)ms);
    return !watched[0].revents;
}

static void run(struct server *server, int signals) {
    uint64_t next_tick_ns = 0;
    do {
        if (clock_now_ns(CLOCK_MONOTONIC) >= next_tick_ns) {
            service_tick(server->service);
            next_tick_ns = clock_now_ns(CLOCK_MONOTONIC) + SECOND_NS;
        }
        MHD_run(server->daemon);
        drop_slow_clients(server);
        collect_children(server);
        start_children(server);
    } while (wait_for_events(server, signals, next_tick_ns));
    for (size_t i = 0; i < server->clients.count; i++) drop(server->clients.items[i]);
    MHD_run(server->daemon);
}

static int catch_signals(void) {
    sigset_t ending;
    sigemptyset(&ending);
    sigaddset(&ending, SIGTERM);
    sigaddset(&ending, SIGINT);
    sigprocmask(SIG_BLOCK, &ending, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    return signalfd(-1, &ending, SFD_CLOEXEC);
}

bool http_serve(const struct listener *listener, struct service *service) {
    struct server server = {.listener = listener, .service = service};
    int signals = catch_signals();
    if (signals >= 0)
        server.daemon =
            MHD_start_daemon(MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, on_request,
                             &server, MHD_OPTION_LISTEN_SOCKET, listener->socket,
                             MHD_OPTION_CONNECTION_LIMIT, 2u * MOST_CLIENTS,
                             MHD_OPTION_NOTIFY_CONNECTION, on_connection, &server, MHD_OPTION_END);
    if (!server.daemon) return complain("cannot start the server: %s", strerror(errno));
    printf("Serving on http://%s/\n", listener->address);
    fflush(stdout);
    run(&server, signals);
    MHD_stop_daemon(server.daemon);
    free(server.clients.items);
    close(signals);
    return true;
}
