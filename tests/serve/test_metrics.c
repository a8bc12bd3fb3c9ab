// /metrics, against hosts whose allocations are known, promtool and Prometheus itself.
#include "tests/serve/kit.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define MIB 1048576.0
#define TOOLS "$BUILD/prometheus/usr/bin/"
#define OF_HOST "{program=\"metered\"}"
#define VERDICT(name) "heapsieve_verdict_processes{program=\"metered\",verdict=\"" name "\"}"
#define PROFILED "env HEAPSIEVE_OUTPUT=d/%p.heap HEAPSIEVE_SEED=1 LD_PRELOAD=$LIBRARY "

static void await_host(pid_t pid) {
    shell_ok("until rm %d.ready 2>/dev/null; do sleep 0.02; done", pid);
}

static pid_t start_host(const char *variables) {
    shell_ok("mkdir -p d");
    pid_t pid = start_background(formatted("%s %s $HOSTS/metered", PROFILED, variables));
    await_host(pid);
    return pid;
}

static void end_host(pid_t pid, int signal) {
    kill(pid, signal);
    ck_assert_int_eq(waitpid(pid, NULL, 0), pid);
}

// Of the first series that begins so.
static double value_of(const char *text, const char *series) {
    const char *line = strstr(text, formatted("\n%s", series));
    ck_assert_msg(line, "%s is not in:\n%.3000s", series, text);
    const char *end = strchr(line + 1, '\n');
    return strtod((const char *)memrchr(line, ' ', (size_t)(end - line)), NULL);
}

static char *scrape(struct server server) {
    return fetch_ok(server, "/metrics");
}

static char *await_one(struct server server, const char *series) {
    return fetch_until(server, "/metrics", formatted("\n%s 1\n", series));
}

// Debian's package would start a server, so it is unpacked and not installed.
static void unpack_prometheus(void) {
    shell_ok(
        "[[ -d $BUILD/prometheus ]] || { apt-get download prometheus && "
        "dpkg-deb -x prometheus_*.deb $BUILD/prometheus.new && mv $BUILD/prometheus{.new,}; }");
}

static void assert_promtool_accepts_body(void) {
    unpack_prometheus();
    shell_ok(TOOLS "promtool check metrics <body && iconv -f UTF-8 <body >/dev/null");
    ck_assert_str_eq(shell_ok("grep -v '^#' body | sed 's/ [^ ]*$//' | sort | uniq -d"), "");
}

START_TEST(gauges_are_of_the_running_and_the_counter_is_of_all) {
    pid_t exits = start_host(""), dies = start_host(""), execs = start_host("");
    shell_ok("cp d/%d.heap d/copy.heap && $HEAPSIEVE snapshot %d -o d/saved.snapshot", dies, dies);
    struct server server = start_server("d d");
    char *text = scrape(server);
    ck_assert_double_eq(value_of(text, "heapsieve_processes" OF_HOST), 3);
    ck_assert_double_eq_tol(value_of(text, "heapsieve_live_bytes" OF_HOST), 24 * MIB, MIB);
    ck_assert_double_eq_tol(value_of(text, "heapsieve_resident_bytes" OF_HOST), 36 * MIB, 12 * MIB);
    double allocated = value_of(text, "heapsieve_allocated_bytes_total" OF_HOST);
    ck_assert_double_ge(allocated, 24 * MIB);
    ck_assert_double_lt(allocated, 64 * MIB);

    end_host(exits, SIGUSR1);
    end_host(dies, SIGKILL);
    kill(execs, SIGUSR2);
    await_host(execs);
    text = scrape(server);
    ck_assert_double_eq(value_of(text, "heapsieve_processes" OF_HOST), 1);
    ck_assert_double_eq_tol(value_of(text, "heapsieve_live_bytes" OF_HOST), 8 * MIB, MIB);
    ck_assert_double_ge(value_of(text, "heapsieve_allocated_bytes_total" OF_HOST),
                        allocated + 72 * MIB);

    end_host(execs, SIGKILL);
    allocated = value_of(scrape(server), "heapsieve_allocated_bytes_total" OF_HOST);
    shell_ok("rm d/copy.heap d/saved.snapshot");
    ck_assert_double_eq(allocated, number_at(report_of("d"), "totals.allocated_bytes"));
    shell_ok("mv d away");
    ck_assert_double_eq(value_of(scrape(server), "heapsieve_unreadable_directories"), 2);
    shell_ok("mv away d");
    ck_assert_double_eq(value_of(scrape(server), "heapsieve_allocated_bytes_total"), allocated);
    shell_ok("rm d/*");
    text = scrape(server);
    ck_assert_double_eq(value_of(text, "heapsieve_allocated_bytes_total" OF_HOST), allocated);
    ck_assert_double_eq(value_of(text, "heapsieve_live_bytes" OF_HOST), 0);
    ck_assert_double_eq(value_of(text, "heapsieve_resident_bytes" OF_HOST), 0);
    assert_lacks(text, "hold_site");
    stop_server(server);
}

START_TEST(growth_is_as_leaks_judges_it) {
    shell_ok("touch leak");
    pid_t host = start_host("");
    sleep(3);
    kill(host, SIGSTOP);
    struct server server = start_server("d");
    json_t *leaks = parse_json(shell_ok("$HEAPSIEVE leaks --format json %d", host));
    char *text = await_one(server, VERDICT("growing"));
    assert_promtool_accepts_body();
    double rate = number_at(leaks, "suspects.0.bytes_per_second");
    ck_assert_double_eq_tol(value_of(text, "heapsieve_growth_bytes_per_second"), rate, rate / 5);
    ck_assert_double_eq(value_of(text, "heapsieve_outside_growth_bytes_per_second"), 0);
    ck_assert_double_eq(value_of(text, "heapsieve_site_growth_bytes_per_second{program=\"metered\","
                                       "function=\"leak_site\",location=\"metered.c:"),
                        value_of(text, "heapsieve_growth_bytes_per_second"));
    ck_assert_double_eq(
        value_of(text, "heapsieve_site_live_bytes{program=\"metered\",function=\"hold_site\""),
        8 * MIB);
}

START_TEST(a_shared_pool_that_fills_is_growth_outside_the_heap) {
    shell_ok("touch shared");
    pid_t host = start_host("");
    shell_ok("until awk '/^RssShmem/ {exit $2 < 40000}' /proc/%d/status; do sleep 0.2; done", host);
    char *text = await_one(start_server("d"), VERDICT("growing"));
    ck_assert_double_gt(value_of(text, "heapsieve_outside_growth_bytes_per_second"), 0);
    ck_assert_double_eq(value_of(text, "heapsieve_outside_growth_bytes_per_second"),
                        value_of(text, "heapsieve_growth_bytes_per_second"));
}

START_TEST(a_python_line_is_a_site) {
    shell_ok("mkdir d; printf 'import time\\ndef fill():\\n    return bytes(1 << 24)\\n"
             "kept = fill()\\ntime.sleep(99)\\n' >app.py");
    start_background(PROFILED "/usr/bin/python3 app.py");
    fetch_until(start_server("d"), "/metrics",
                "function=\"fill\",location=\"app.py:3\",language=\"python\"} 167");
}

START_TEST(what_cannot_be_seen_is_no_steady_process) {
    start_host("HEAPSIEVE_ENABLED=0");
    shell_ok("echo junk >d/junk.heap; echo notes >d/notes; mkfifo d/pipe.heap");
    char *text = await_one(start_server("d"), VERDICT("unknown"));
    assert_promtool_accepts_body();
    ck_assert(isnan(value_of(text, "heapsieve_growth_bytes_per_second")));
    ck_assert_double_eq(value_of(text, "heapsieve_blind_processes"), 1);
    ck_assert_double_eq(value_of(text, "heapsieve_incomplete_processes"), 1);
    ck_assert_double_eq(value_of(text, "heapsieve_unreadable_files"), 1);
}

START_TEST(a_damaged_profile_spoils_no_other) {
    pid_t damaged = start_host("");
    start_host("");
    kill(damaged, SIGSTOP);
    shell_ok("dd if=/dev/zero of=d/%d.heap bs=8 seek=256 count=1 conv=notrunc", damaged);
    char *text = await_one(start_server("d"), VERDICT("steady"));
    ck_assert_double_eq(value_of(text, VERDICT("unknown")), 1);
    ck_assert_double_eq(value_of(text, "heapsieve_unreadable_processes"), 1);
    ck_assert_double_eq(value_of(text, "heapsieve_blind_processes"), 0);
}

START_TEST(names_are_text_and_their_number_is_bounded) {
    shell_ok("%s", "mkdir d; ln -s /bin/ls $'a\"b\\\\c\\n\\xff\\xc3\\xa9}'; " PROFILED "./a* d");
    struct server server = start_server("d");
    assert_contains(scrape(server), "{program=\"a\\\"b\\\\c\\\\x0a\\\\xff\xc3\xa9}\"}");
    shell_ok("%s", "for i in {1..120}; do ln -s /bin/ls p$i; " PROFILED "./p$i d; done >/dev/null");
    assert_contains(scrape(server), "{program=\"other/programs\"}");
    assert_promtool_accepts_body();
    ck_assert_str_eq(shell_ok("grep -c ^heapsieve_live_bytes body"), "51\n");
    ck_assert_double_eq(
        strtod(shell_ok("awk '/^heapsieve_allocated/ {n += $NF} END {print n}' body"), NULL),
        number_at(report_of("d"), "totals.allocated_bytes"));
    start_host("");
    ck_assert_double_eq(value_of(scrape(server), "heapsieve_processes" OF_HOST), 1);
    for (int i = 0; i < 60; i++)
        start_background(formatted("%s bash -c 'exec -a s%d $HOSTS/metered'", PROFILED, i));
    shell_ok("until [[ $(ls | grep -c ready$) == 60 ]]; do sleep 0.1; done");
    ck_assert_double_eq(value_of(scrape(server), "heapsieve_processes{program=\"other/"), 11);
    ck_assert_str_eq(shell_ok("grep -c ^heapsieve_live_bytes body"), "101\n");
}

START_TEST(promtool_accepts_the_rules) {
    unpack_prometheus();
    shell_ok(TOOLS "promtool check rules $SOURCE/deploy/alerts.yml");
    shell_ok(TOOLS "promtool test rules $SOURCE/tests/serve/alerts_test.yml");
}

static struct server start_prometheus(struct server target) {
    unpack_prometheus();
    shell_ok("sed 's/for: .*/for: 0s/' $SOURCE/deploy/alerts.yml >alerts.yml; echo '{global: "
             "{scrape_interval: 1s, evaluation_interval: 1s}, rule_files: [alerts.yml], "
             "scrape_configs: [{job_name: heapsieve, static_configs: [{targets: "
             "[\"127.0.0.1:%d\"]}]}]}' >prometheus.yml; touch log",
             target.port);
    pid_t pid =
        start_background(TOOLS "prometheus --config.file prometheus.yml --storage.tsdb.path data "
                               "--web.listen-address 127.0.0.1:0 2>log");
    char *address = shell_ok("until grep -Pom1 'Listening on\" address=\\K[0-9.:]+' log; do "
                             "kill -0 %d || exit; sleep 0.1; done",
                             pid);
    return (struct server){.pid = pid, .url = formatted("http://%s", strsep(&address, "\n"))};
}

// The rules are those that are shipped, less their waits. `make soak-alerts` keeps those too.
START_TEST(prometheus_raises_the_alert_at_a_leak) {
    start_host("");
    struct server prometheus = start_prometheus(start_server("d"));
    fetch_until(prometheus, "/api/v1/query?query=heapsieve_verdict_processes%3D%3D1", "steady");
    assert_lacks(fetch_ok(prometheus, "/api/v1/alerts"), "HeapsieveLeak");
    shell_ok("touch leak");
    while (!strstr(fetch_ok(prometheus, "/api/v1/alerts"), "keeps growing")) usleep(500 * 1000);
    assert_contains(read_file("body"), "\"state\":\"firing\"");
    assert_contains(read_file("body"), "\"program\":\"metered\"");
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, gauges_are_of_the_running_and_the_counter_is_of_all);
    tcase_add_test(tests, growth_is_as_leaks_judges_it);
    tcase_add_test(tests, a_shared_pool_that_fills_is_growth_outside_the_heap);
    tcase_add_test(tests, a_python_line_is_a_site);
    tcase_add_test(tests, what_cannot_be_seen_is_no_steady_process);
    tcase_add_test(tests, a_damaged_profile_spoils_no_other);
    tcase_add_test(tests, names_are_text_and_their_number_is_bounded);
    tcase_add_test(tests, promtool_accepts_the_rules);
    tcase_add_test(tests, prometheus_raises_the_alert_at_a_leak);
}
