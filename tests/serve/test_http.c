// The server itself: where it listens, what it refuses, and what it survives.
#include "report/base/memory.h"
#include "sampler/format/layout.h"
#include "tests/serve/kit.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define SLEEPING "GET /debug/pprof/heap?seconds=200 HTTP/1.1\r\nHost: localhost\r\n\r\n"

static struct server serve_a_host(void) {
    start_metered("");
    return start_server("d");
}

static int send_to(struct server server, const char *text) {
    int client = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)server.port),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    ck_assert_int_eq(connect(client, (struct sockaddr *)&address, sizeof address), 0);
    send(client, text, strlen(text), MSG_NOSIGNAL);
    return client;
}

static bool has_news(int client, int milliseconds) {
    return poll(&(struct pollfd){.fd = client, .events = POLLIN}, 1, milliseconds) > 0;
}

static char *answer_to(int client) {
    char *text = calloc(1, 4096);
    ck_assert(has_news(client, 60000));
    recv(client, text, 4095, MSG_WAITALL);
    close(client);
    return text;
}

static long number_from(const char *command) {
    return strtol(shell_ok("%s", command), NULL, 10);
}

static long sockets_of(struct server server) {
    return number_from(formatted("ls -l /proc/%d/fd 2>/dev/null | grep -c socket:", server.pid));
}

static long anonymous_kib_of(struct server server) {
    return number_from(formatted("sed -n 's/^RssAnon://p' /proc/%d/status", server.pid));
}

// The pids of its children that are asleep, once there are that many.
static char *await_sleepers(struct server server, int count) {
    return shell_ok(
        "for try in {1..600}; do "
        "found=($(for child in $(</proc/%d/task/%d/children); do "
        "grep -qs nanosleep /proc/$child/wchan && echo $child; done)); "
        "((${#found[@]} == %d)) && echo -n ${found[@]} && exit; sleep 0.05; done; exit 1",
        server.pid, server.pid, count);
}

START_TEST(the_readme_starts_it) {
    start_metered("");
    char *command = shell_ok("sed -n 's|^build/\\(heapsieve serve [^#]*\\).*|\\1|p' "
                             "$SOURCE/README.md | tr -d '\\n'");
    ck_assert_int_eq(chdir("d"), 0);
    struct server server = start_server_with(formatted("$BUILD/%s --listen 0", command));
    assert_contains(server.url, "http://127.0.0.1:");
    assert_contains(fetch_ok(server, "/"), ">metered</a>");
    stop_server(server);
    ck_assert_str_eq(read_file("serve.err"), "");
    shell_ok("address=$($HEAPSIEVE serve --help | grep -Eo '127.0.0.1:[0-9]+') && "
             "grep -F \"http://$address/\" $SOURCE/README.md");
}

START_TEST(it_listens_on_ipv6) {
    if (shell("grep -q '^0*1 ' /proc/net/if_inet6").status) return; // the system has no ::1
    struct server server = start_server("--listen [::1]:0 .");
    assert_contains(server.url, "http://[::1]:");
    assert_contains(fetch_ok(server, "/"), "No profiled process is running");
    ck_assert_int_eq(fetch_with(server, "-H Host:site.example", "/").status, 403);
}

static const char *const mistakes[][2] = {
    {"", "needs a directory"},
    {"missing", "cannot serve missing: No such file"},
    {"$HEAPSIEVE", "Not a directory"},
    {". --listen ''", "is not an address"},
    {". --listen :0", "is not an address"},
    {". --listen 127.0.0.1", "is not an address"},
    {". --listen 127.0.0.1:65536", "is not an address"},
    {". --listen 127.0.0.1:-1", "is not an address"},
    {". --listen ::1:0", "is not an address"},
    {". --listen '[::1:0'", "is not an address"},
    {". --listen site.example:0", "is not an address"},
};

START_TEST(a_mistake_is_named) {
    struct outcome outcome = shell("timeout 20 $HEAPSIEVE serve %s", mistakes[_i][0]);
    ck_assert_int_eq(outcome.status, 2);
    assert_contains(outcome.err, mistakes[_i][1]);
}

START_TEST(a_port_is_busy_until_its_server_ends) {
    struct server first = start_server(".");
    fetch_ok(first, "/targets");
    struct outcome second = shell("$HEAPSIEVE serve . --listen localhost:%d", first.port);
    ck_assert_int_eq(second.status, 2);
    assert_contains(second.err, formatted("localhost:%d: Address already in use", first.port));
    stop_server(first);
    fetch_ok(start_server(formatted(". --listen %d", first.port)), "/targets");
}

static const struct {
    const char *flags, *path;
    int status;
} requests[] = {
    {"-I", "/report", 200},
    {"-H Host:LocalHost", "/", 200},
    {"-H 'Host: [::1]:8080'", "/targets", 200},
    {"-H Host:site.example", "/metrics", 403},
    {"-H Host:localhost.site.example:80", "/", 403},
    {"-H Host:127.0.0.1.site.example", "/", 403},
    {"-H Host:localhost:80@site.example", "/", 403},
    {"-d x", "/", 405},
    {"-X DELETE", "/report", 405},
    {"-H Host:", "/targets", 400},
    {"", "/../serve.err", 404},
    {"", "/d", 404},
    {"", "/report?program=../serve.err", 404},
    {"", "/report?program", 404},
    {"", "/report?pid=1", 404},
    {"", "/report?pid=1&started=1", 404},
    {"", "/report?pid=0", 400},
    {"", "/report?pid=-1", 400},
    {"", "/report?pid=4294967297", 400},
    {"", "/report?pid=<b>%0a", 400},
};

START_TEST(each_request_gets_its_status) {
    struct server server = serve_a_host();
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        struct fetched got = fetch_with(server, requests[i].flags, requests[i].path);
        ck_assert_msg(got.status == requests[i].status, "%s %s gave %d", requests[i].flags,
                      requests[i].path, got.status);
        assert_contains(got.headers, "nosniff");
        if (got.status == 200) continue;
        assert_contains(got.headers, "Content-Type: text/plain");
        ck_assert_int_eq(count_lines(got.body), 1);
    }
    assert_lacks(answer_to(send_to(server, "\x16\x03 nonsense\r\n\r\n")), " 200 ");
    assert_lacks(answer_to(send_to(server, formatted("GET /?%0100000d HTTP/1.0\r\n\r\n", 0))),
                 " 200 ");
    stop_server(server);
}

START_TEST(a_trickle_does_not_keep_a_connection) {
    struct server server = start_server(".");
    int client = send_to(server, "GET / HTTP/1.1\r\nSlow: "), bytes = 0;
    for (; bytes < 300 && !has_news(client, 200); bytes++) send(client, "x", 1, MSG_NOSIGNAL);
    ck_assert_int_lt(bytes, 300);
    ck_assert_str_eq(answer_to(client), "");
}

// They ask for nothing, for a part, for what they never read, and for what takes long.
static void flood(struct server server) {
    static const char *const texts[] = {"", "GET /metr", "GET /targets HTTP/1.0\r\n\r\n", SLEEPING};
    int clients[600];
    for (size_t i = 0; i < COUNT_OF(clients); i++)
        clients[i] = send_to(server, texts[i % COUNT_OF(texts)]);
    assert_contains(fetch_ok(server, "/metrics"), "heapsieve_live_bytes");
    ck_assert_int_le(sockets_of(server), 140);
    for (size_t i = 0; i < COUNT_OF(clients); i++) close(clients[i]);
    fetch_until(server, "/", ">metered</a>");
}

START_TEST(floods_neither_stop_it_nor_make_it_grow) {
    struct server server = serve_a_host();
    flood(server);
    long before_kib = anonymous_kib_of(server);
    for (int i = 0; i < 5; i++) flood(server);
    ck_assert_int_lt(anonymous_kib_of(server), before_kib + 1024);
    ck_assert_int_le(sockets_of(server), 6);
    stop_server(server);
}

START_TEST(slow_answers_delay_no_others_and_end_with_the_server) {
    struct server server = serve_a_host();
    int clients[6];
    for (size_t i = 0; i < COUNT_OF(clients); i++) clients[i] = send_to(server, SLEEPING);
    char *children = await_sleepers(server, 4);
    fetch_ok(server, "/metrics");
    assert_contains(fetch_ok(server, "/report"), "hold_site");
    for (size_t i = 0; i < COUNT_OF(clients); i++) ck_assert(!has_news(clients[i], 0));
    stop_server(server);
    shell_ok("for child in %s; do [[ ! -e /proc/$child ]] || exit 1; done", children);
    for (size_t i = 0; i < COUNT_OF(clients); i++) ck_assert_str_eq(answer_to(clients[i]), "");
}

static const char *const deaths[][2] = {
    {"BUS", "Bus error"}, {"KILL", "Killed"}, {"ALRM", "took too long"}, {"XFSZ", "too large"}};

START_TEST(a_child_that_dies_costs_one_answer) {
    struct server server = serve_a_host();
    int client = send_to(server, SLEEPING);
    shell_ok("kill -%s %s", deaths[_i][0], await_sleepers(server, 1));
    char *answer = answer_to(client);
    assert_contains(answer, "HTTP/1.1 500 ");
    assert_contains(answer, deaths[_i][1]);
    fetch_ok(server, "/report");
    stop_server(server);
}

// Leaves the profile of a process that has ended. Returns the path of its page.
static char *leave_profile(const char *path, struct hs_header *header) {
    shell_ok("HEAPSIEVE_OUTPUT=%s LD_PRELOAD=$LIBRARY ls", path);
    int file = open(path, O_RDONLY);
    ck_assert_int_eq(read(file, header, sizeof *header), sizeof *header);
    close(file);
    return formatted("/report?pid=%u&started=%lu", header->pid, header->started_unix_ns);
}

static void overwrite(const char *path, off_t offset, const void *bytes, size_t count) {
    int file = open(path, O_WRONLY);
    ck_assert_int_eq(pwrite(file, bytes, count, offset), (ssize_t)count);
    close(file);
}

START_TEST(bad_files_are_left_out) {
    start_metered("");
    struct hs_header header;
    char *cut = leave_profile("d/cut.heap", &header);
    char *damaged = leave_profile("d/damaged.heap", &header);
    overwrite("d/damaged.heap", header.header_bytes, formatted("%0500d", 0), 500);
    char *huge = leave_profile("d/huge.heap", &header);
    header.used_bytes = 1 << 30;
    overwrite("d/huge.heap", 0, &header, sizeof header);
    shell_ok("cd d; truncate -s 1G huge.heap; truncate -s %u cut.heap; truncate -s 9G zeros.heap; "
             ": >empty.heap; mkfifo pipe.heap; mkdir folder.heap; ln -s pipe.heap to_pipe.heap; "
             "ln -s loop.heap loop.heap; ln -s /dev/zero endless.heap; ln -s gone dangling.heap",
             header.header_bytes + 8);
    struct server server =
        start_server_with("prlimit --data=100000000 $HEAPSIEVE serve d --listen 0");
    assert_contains(fetch_ok(server, "/"), "damaged or unreadable: 3.");
    ck_assert_int_eq(fetch(server, cut).status, 404);
    ck_assert_int_eq(fetch(server, damaged).status, 500);
    assert_contains(read_file("serve.err"), "d/damaged.heap is damaged");
    assert_contains(fetch(server, huge).body, "needs too much memory");
    assert_contains(fetch_ok(server, "/report"), "hold_site");
    assert_contains(fetch_ok(server, "/metrics"), "heapsieve_live_bytes{program=\"metered\"");
    ck_assert_int_lt(anonymous_kib_of(server), 8192);
    stop_server(server);
}

START_TEST(a_file_may_shrink_while_it_is_read) {
    struct server server = serve_a_host();
    struct hs_header header;
    char *page = leave_profile("whole", &header);
    pid_t shrinker = start_background("bash -c 'while cp whole d/x.heap; do "
                                      "truncate -s $((RANDOM % 4096)) d/x.heap; done'");
    for (int i = 0; i < 15; i++) {
        int status = fetch(server, page).status;
        ck_assert_msg(status == 200 || status == 404 || status == 500, "status %d", status);
        fetch_ok(server, "/metrics");
    }
    kill(shrinker, SIGKILL);
    stop_server(server);
    assert_lacks(read_file("serve.err"), "could not be made");
}

START_TEST(a_directory_may_go_and_come_back) {
    struct server server = serve_a_host();
    shell_ok("mv d away");
    assert_contains(fetch_ok(server, "/"), "Directories that cannot be read: 1.");
    shell_ok("mv away d");
    assert_contains(fetch_ok(server, "/"), ">metered</a>");
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, the_readme_starts_it);
    tcase_add_test(tests, it_listens_on_ipv6);
    add_rows(tests, a_mistake_is_named, COUNT_OF(mistakes), formatted("serve %s", mistakes[_i][0]));
    tcase_add_test(tests, a_port_is_busy_until_its_server_ends);
    tcase_add_test(tests, each_request_gets_its_status);
    tcase_add_test(tests, a_trickle_does_not_keep_a_connection);
    tcase_add_test(tests, floods_neither_stop_it_nor_make_it_grow);
    tcase_add_test(tests, slow_answers_delay_no_others_and_end_with_the_server);
    add_rows(tests, a_child_that_dies_costs_one_answer, COUNT_OF(deaths), deaths[_i][0]);
    tcase_add_test(tests, bad_files_are_left_out);
    tcase_add_test(tests, a_file_may_shrink_while_it_is_read);
    tcase_add_test(tests, a_directory_may_go_and_come_back);
}
