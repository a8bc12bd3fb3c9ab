// --children: a pid stands for its running descendants too.
#include "report/top/table.h"
#include "tests/hosts/controlled.h"
#include "tests/support/profiling.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// `start NAME [SETTING]` starts the host `controlled` as a grandchild of the shell, which has no
// profile itself. `order NAME LETTER` waits until it has obeyed. The hosts end with the shell.
#define FAMILY                                                                             \
    "set -e; mkdir -p profiles\n"                                                          \
    "order() { echo $2 >$1.in; read -r <$1.out; }\n"                                       \
    "start() { mkfifo $1.in $1.out\n"                                                      \
    "  (env LD_PRELOAD=$LIBRARY HEAPSIEVE_OUTPUT=profiles " EXACT " $2 $HOSTS/controlled " \
    "<$1.in >$1.out; :) 2>&- >&- &\n"                                                      \
    "  exec {to}>$1.in {from}<$1.out; order $1 none; }\n"                                  \
    "start one; start two; order one a; order two b\n"

static void assert_both_hosts(json_t *report) {
    ck_assert_uint_eq(json_array_size(value_at(report, "processes")), 2);
    assert_sum(report, "first", "live.bytes", ORDER_BYTES);
    assert_sum(report, "second", "live.bytes", ORDER_BYTES);
}

START_TEST(report_stats_and_snapshot_take_every_descendant) {
    shell_ok(FAMILY "if $HEAPSIEVE report $$; then exit 1; fi\n"
                    "$HEAPSIEVE report --children $$ -o report.json\n"
                    "$HEAPSIEVE stats --children $$ --format json >stats.json\n"
                    "$HEAPSIEVE snapshot --children $$ -o saved.heap");
    assert_both_hosts(parse_json(read_file("report.json")));
    assert_both_hosts(report_of("saved.heap"));
    ck_assert_uint_eq(json_array_size(value_at(parse_json(read_file("stats.json")), "processes")),
                      2);
}

static const char *const controls[] = {"--children $$ stop", "$$ --children stop",
                                       "$$ stop --children"};

START_TEST(control_changes_every_descendant) {
    char *out = shell_ok(FAMILY "$HEAPSIEVE control %s | grep -c 'sampling is off'\n"
                                "order one s; order two s; order one c; order two c\n"
                                "$HEAPSIEVE report --children $$ -o report.json",
                         controls[_i]);
    ck_assert_str_eq(out, "2\n");
    assert_sum(parse_json(read_file("report.json")), "third", "live.bytes", 0);
}

START_TEST(a_descendant_without_a_profile_keeps_a_gate_from_passing) {
    struct outcome outcome = shell(FAMILY "$HEAPSIEVE report --children $$ --fail-above 1G >&2\n"
                                          "start three LD_PRELOAD=; order three a; order three b\n"
                                          "$HEAPSIEVE report --children $$ --fail-above 1G");
    assert_contains(outcome.out, "has no profile");
    ck_assert_int_eq(outcome.status, 2);
}

struct host {
    FILE *orders;
    const char *answers;
};

static void order(struct host host, const char *letter) {
    fprintf(host.orders, "%s\n", letter);
    fflush(host.orders);
    shell_ok("read -r <%s", host.answers);
}

static struct host start_host(const char *answers, const char *letter) {
    shell_ok("mkfifo %s", answers);
    char *command = formatted("LD_PRELOAD=$LIBRARY " EXACT " $HOSTS/controlled 1<>%s", answers);
    struct host host = {popen(command, "we"), answers}; // NOLINT(cert-env33-c)
    order(host, letter);
    return host;
}

static void assert_watched(struct watch *watch, size_t processes, int live_orders, int orders) {
    ck_assert(watch_refresh(watch));
    ck_assert_uint_eq(watch->model.processes.count, processes);
    const struct hs_tally *views = watch->model.sums.views;
    ck_assert_double_eq_tol(views[VIEW_LIVE].bytes / ORDER_BYTES, live_orders, 0.02);
    ck_assert_double_eq_tol(views[VIEW_TOTAL].bytes / ORDER_BYTES, orders, 0.02);
}

START_TEST(top_follows_descendants_as_they_come_and_go) {
    struct host one = start_host("one", "a");
    struct watch watch;
    ck_assert(watch_open(&watch, formatted("%d", getpid()), true, (directory_list){0}, false));
    assert_watched(&watch, 1, 1, 1);
    struct host two = start_host("two", "a");
    assert_watched(&watch, 2, 2, 2);
    pclose(one.orders);
    for (int i = 0; i < 2; i++) assert_watched(&watch, 1, 1, 2);
    ck_assert(watch.model.processes.items->running);
    pclose(two.orders);
    assert_watched(&watch, 1, 1, 2);
    ck_assert(!watch.model.processes.items->running);
}

START_TEST(top_sums_a_site_over_the_processes) {
    char *out = shell_ok(FAMILY "order two a; $HEAPSIEVE top -d 0.01 --children $$");
    assert_contains(out, " and 1 more, running");
    assert_contains(out, "9.16 MiB                   0           0  first");
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, report_stats_and_snapshot_take_every_descendant);
    tcase_add_loop_test(tests, control_changes_every_descendant, 0, COUNT_OF(controls));
    tcase_add_test(tests, a_descendant_without_a_profile_keeps_a_gate_from_passing);
    tcase_add_test(tests, top_follows_descendants_as_they_come_and_go);
    tcase_add_test(tests, top_sums_a_site_over_the_processes);
}
