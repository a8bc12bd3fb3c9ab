// Go's routes: what pprof reads from them, and what a scraper that subtracts makes of them.
#include "tests/serve/kit.h"

#include <signal.h>
#include <sys/wait.h>

#define HEAP "/debug/pprof/heap"
#define ALLOCS "/debug/pprof/allocs"

static void await(const char *condition) {
    shell_ok("until %s; do [ $SECONDS -lt 30 ] || exit 1; sleep 0.02; done", condition);
}

static void await_batches(const char *name, int count) {
    await(formatted("[ $(cat %s.dots | wc -c) = %d ]", name, count));
}

// Each batch is 1000 bytes from each of 2^depth stacks.
static pid_t start_worker(const char *program, const char *name, int depth) {
    shell_ok("mkdir -p d; [ -e %s ] || cp $HOSTS/batches %s", program, program);
    pid_t pid =
        start_background(formatted("env HEAPSIEVE_OUTPUT=d/%s.heap HEAPSIEVE_INTERVAL=exact "
                                   "LD_PRELOAD=$LIBRARY ./%s %d >%s.dots",
                                   name, program, depth, name));
    await_batches(name, 1);
    return pid;
}

static void order_batch(pid_t pid, const char *name, int count) {
    kill(pid, SIGUSR1);
    await_batches(name, count);
}

static void end_worker(pid_t pid) {
    kill(pid, SIGKILL);
    waitid(P_PID, (id_t)pid, &(siginfo_t){0}, WEXITED | WNOWAIT);
}

static char *pprof(struct server server, const char *flags, const char *path) {
    return shell_ok("PPROF_TMPDIR=. go tool pprof %s '%s%s' 2>&1", flags, server.url, path);
}

// The bytes allocated since the last scrape, and the live bytes.
static char *scrape(struct server server, const char *query) {
    fetch_ok(server, formatted(ALLOCS "%s", query));
    return shell_ok("$SOURCE/tests/serve/scraper.py body 'state%s'", query);
}

START_TEST(pprof_reads_both_routes) {
    pid_t web = start_worker("web", "a", 2);
    start_worker("db", "b", 3);
    struct server server = start_server("d");
    char *heap = pprof(server, "-top -unit=B", HEAP);
    assert_contains(heap, "Type: inuse_space");
    assert_contains(heap, "of 12000B total");
    assert_contains(heap, " branch\n");
    char *allocs = pprof(server, "-top -unit=B", ALLOCS "?program=db&gc=1");
    assert_contains(allocs, "Type: alloc_space");
    assert_contains(allocs, "of 8000B total");
    char *raw = pprof(server, "-raw", formatted(HEAP "?pid=%d", web));
    assert_contains(raw, "PeriodType: space bytes");
    assert_contains(
        raw, "\nalloc_objects/count alloc_space/bytes inuse_objects/count inuse_space/bytes\n");
    assert_contains(raw, "program:[web]");
    assert_contains(raw, formatted("pid:[%d]", web));
    assert_lacks(raw, "program:[db]");
    char *headers = fetch(server, ALLOCS).headers;
    assert_contains(headers, "Content-Type: application/octet-stream");
    assert_contains(headers, "Content-Disposition: attachment; filename=\"allocs\"");
    char *text = fetch_ok(server, HEAP "?debug=1");
    assert_contains(text, "heap profile: 12: 12000 [12: 12000] @ heap/2\n");
    assert_contains(text, "\tbranch\t");
    assert_contains(shell_ok("go tool pprof -top -unit=B -symbolize=none body"), "of 12000B total");
    stop_server(server);
}

START_TEST(bad_requests_are_refused) {
    struct server server = start_server(".");
    const char *const bad[] = {"seconds=0",   "seconds=-1",        "seconds=1.5",
                               "seconds=301", "seconds=1&debug=1", "pid=x"};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        ck_assert_int_eq(fetch(server, formatted(HEAP "?%s", bad[i])).status, 400);
    ck_assert_int_eq(fetch(server, HEAP "?program=none").status, 404);
    assert_contains(shell("go tool pprof -top '%s" HEAP "?pid=1'", server.url).err,
                    "no such process");
    ck_assert_str_eq(scrape(server, "?seconds="), "0 0");
    assert_contains(fetch_ok(server, HEAP "?debug=1"), "No profiled process is running");
}

START_TEST(workers_come_and_go_without_a_spike) {
    pid_t first = start_worker("web", "a", 2), second = start_worker("web", "b", 2);
    struct server server = start_server("d");
    ck_assert_str_eq(scrape(server, ""), "8000 8000");
    order_batch(second, "b", 2);
    end_worker(first);
    ck_assert_str_eq(scrape(server, ""), "4000 8000");
    start_worker("web", "c", 2);
    ck_assert_str_eq(scrape(server, ""), "4000 12000");
    stop_server(server);
    server = start_server("d");
    ck_assert_str_eq(scrape(server, ""), "0 12000");
}

START_TEST(a_change_of_names_is_no_allocation) {
    shell_ok("objcopy --only-keep-debug $HOSTS/batches web.debug; "
             "objcopy -S --add-gnu-debuglink=web.debug $HOSTS/batches web");
    start_worker("web", "a", 2);
    struct server server = start_server("d");
    ck_assert_str_eq(scrape(server, ""), "4000 4000");
    assert_contains(fetch_ok(server, HEAP "?debug=1"), "\tbranch\t");
    shell_ok("mv web.debug away");
    ck_assert_str_eq(scrape(server, ""), "0 4000");
    assert_lacks(fetch_ok(server, HEAP "?debug=1"), "\tbranch\t");
    shell_ok("mv away web.debug");
    ck_assert_str_eq(scrape(server, ""), "0 4000");
}

START_TEST(too_many_sites_are_merged_and_still_add_up) {
    pid_t first = start_worker("web", "a", 14);
    struct server server = start_server("d");
    ck_assert_str_eq(scrape(server, ""), "16384000 16384000");
    assert_contains(shell_ok("gunzip <body | tr -cd '[:print:]'"),
                    "of 3384 of those are under [other]");
    pid_t second = start_worker("web", "b", 14);
    fetch_ok(server, formatted(HEAP "?pid=%d", second)); // another scraper
    ck_assert_str_eq(scrape(server, ""), "16384000 32768000");
    end_worker(first);
    order_batch(second, "b", 2);
    ck_assert_str_eq(scrape(server, ""), "16384000 32768000");
}

START_TEST(seconds_gives_the_change) {
    pid_t grows = start_worker("web", "a", 2), ends = start_worker("db", "b", 4);
    start_worker("idle", "c", 1);
    struct server server = start_server("d");
    start_background(
        formatted("curl -sS -D headers -o delta '%s" HEAP "?seconds=2' -w done >end", server.url));
    await(
        formatted("grep -s nanosleep $(printf '/proc/%%s/wchan ' $(cat /proc/%d/task/*/children))",
                  server.pid));
    order_batch(grows, "a", 2);
    order_batch(ends, "b", 2);
    end_worker(ends);
    await("[ -s end ]");
    assert_contains(read_file("headers"), "filename=\"heap-delta\"");
    char *raw = shell_ok("go tool pprof -raw delta | tr -s ' '");
    assert_contains(raw, "Duration: ");
    assert_contains(raw, "\n 1 1000 1 1000: ");
    assert_contains(raw, "\n 1 1000 -1 -1000: ");
    assert_lacks(raw, "program:[idle]");
    assert_contains(shell_ok("go tool pprof -top -unit=B -sample_index=alloc_space delta"),
                    "of 20000B total");
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, pprof_reads_both_routes);
    tcase_add_test(tests, bad_requests_are_refused);
    tcase_add_test(tests, workers_come_and_go_without_a_spike);
    tcase_add_test(tests, a_change_of_names_is_no_allocation);
    tcase_add_test(tests, too_many_sites_are_merged_and_still_add_up);
    tcase_add_test(tests, seconds_gives_the_change);
}
