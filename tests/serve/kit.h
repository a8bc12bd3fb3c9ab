// Starts `heapsieve serve` on a free loopback port, and fetches from it.
#ifndef HEAPSIEVE_TESTS_SERVE_KIT_H
#define HEAPSIEVE_TESTS_SERVE_KIT_H

#include "tests/support/support.h"

#include <sys/types.h>

struct server {
    pid_t pid;
    int port;
    char *url; // with no final slash
};

struct fetched {
    int status; // or zero if there was no answer
    char *headers;
    char *body; // up to its first zero byte; the file "body" has it all
};

// Runs a command under bash, in its place, until the test ends. Returns its pid.
pid_t start_background(const char *command);

// Starts the host `metered`, after a launcher if that is not empty, and waits until it holds its
// memory. Its profile goes to the directory "d".
pid_t start_metered(const char *launcher);

// The shell expands the arguments. The server's stderr goes to the file "serve.err". It is killed
// when the test ends.
struct server start_server(const char *arguments);

// Likewise, for a whole command that starts one.
struct server start_server_with(const char *command);

// Sends SIGTERM, and fails the test unless the server then exits with 0.
void stop_server(struct server server);

// `path` is such as "/metrics?x=1". The shell expands `curl_flags`.
struct fetched fetch_with(struct server server, const char *curl_flags, const char *path);
struct fetched fetch(struct server server, const char *path);

// The body. Fails the test unless the status is 200.
char *fetch_ok(struct server server, const char *path);

// Fetches until the body holds `part`, or fails the test after 20 s. Returns that body.
char *fetch_until(struct server server, const char *path, const char *part);

#endif
