#include "tests/serve/kit.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t start_into(const char *command, int out) {
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(out, STDOUT_FILENO);
        execlp("bash", "bash", "-c", formatted("exec %s", command), (char *)NULL);
        _exit(127);
    }
    ck_assert_int_gt(child, 0);
    return child;
}

pid_t start_background(const char *command) {
    return start_into(command, STDOUT_FILENO);
}

pid_t start_metered(const char *launcher) {
    shell_ok("mkdir -p d");
    pid_t pid = start_background(formatted(
        "env HEAPSIEVE_OUTPUT=d HEAPSIEVE_SEED=1 LD_PRELOAD=$LIBRARY %s $HOSTS/metered", launcher));
    shell_ok("until rm %d.ready 2>/dev/null; do sleep 0.02; done", pid);
    return pid;
}

struct server start_server_with(const char *command) {
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    struct server server = {.pid = start_into(formatted("%s 2>>serve.err", command), ends[1])};
    close(ends[1]);
    FILE *said = fdopen(ends[0], "r");
    ck_assert_msg(fscanf(said, "Serving on %ms", &server.url) == 1, "serve did not start: %s",
                  read_file("serve.err"));
    *strrchr(server.url, '/') = '\0';
    server.port = (int)strtol(strrchr(server.url, ':') + 1, NULL, 10);
    return server;
}

struct server start_server(const char *arguments) {
    return start_server_with(formatted("$HEAPSIEVE serve --listen 127.0.0.1:0 %s", arguments));
}

void stop_server(struct server server) {
    int status;
    kill(server.pid, SIGTERM);
    ck_assert_int_eq(waitpid(server.pid, &status, 0), server.pid);
    ck_assert_msg(status == 0, "serve ended with %#x: %s", status, read_file("serve.err"));
}

struct fetched fetch_with(struct server server, const char *curl_flags, const char *path) {
    setenv("URL", formatted("%s%s", server.url, path), 1);
    struct outcome curl = shell(": >headers >body; curl -q -s --noproxy '*' --globoff --path-as-is "
                                "-m 60 -D headers -o body -w '%%{http_code}' %s \"$URL\"",
                                curl_flags);
    return (struct fetched){.status = curl.status ? 0 : (int)strtol(curl.out, NULL, 10),
                            .headers = read_file("headers"),
                            .body = read_file("body")};
}

struct fetched fetch(struct server server, const char *path) {
    return fetch_with(server, "", path);
}

char *fetch_ok(struct server server, const char *path) {
    struct fetched got = fetch(server, path);
    ck_assert_msg(got.status == 200, "%d from %s: %.1000s\n%.1000s", got.status, path, got.body,
                  read_file("serve.err"));
    return got.body;
}

char *fetch_until(struct server server, const char *path, const char *part) {
    char *body = fetch(server, path).body;
    for (int tries = 0; tries < 100 && !strstr(body, part); tries++) {
        usleep(200 * 1000);
        body = fetch(server, path).body;
    }
    assert_contains(body, part);
    return body;
}
