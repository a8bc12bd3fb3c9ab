// Many processes: a pid's descendants, the running and the ended, and those in containers.
#include "report/base/clock.h"
#include "report/top/table.h"
#include "tests/hosts/controlled.h"
#include "tests/report/builder.h"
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

START_TEST(without_the_flag_the_descendants_are_named) {
    char *pids =
        shell_ok("cat >parent <<'END'\n"
                 "set -e; for name in one two; do mkfifo $name.in $name.out\n"
                 "  $HOSTS/controlled <$name.in >$name.out & pids+=($!)\n"
                 "  exec {to}>$name.in {from}<$name.out; echo a >&$to; read -r <&$from; done\n"
                 "unset LD_PRELOAD; $HEAPSIEVE report $$ --fail-above 1G -o report.json >&2\n"
                 "$HEAPSIEVE control $$ start 2>control.txt >&2\n"
                 "$HEAPSIEVE top -d 0.01 $$ >top.txt\n"
                 "$HEAPSIEVE report $$ ${pids[@]} -o all.json >&2\n"
                 "printf '%%s (controlled) and %%s' $(printf '%%s\\n' ${pids[@]} | sort -n)\n"
                 "END\n"
                 "LD_PRELOAD=$LIBRARY bash parent");
    char *notice = formatted("2 descendants are left out: %s. Add --children", pids);
    assert_contains(notices_of(parse_json(read_file("report.json"))), notice);
    assert_contains(read_file("control.txt"), notice);
    assert_contains(read_file("top.txt"), notice);
    assert_lacks(notices_of(parse_json(read_file("all.json"))), "left out");
}

START_TEST(a_launcher_without_a_profile_points_to_its_descendants) {
    struct outcome outcome = shell(FAMILY "$HEAPSIEVE report $$ || exit");
    ck_assert_int_eq(outcome.status, 2);
    assert_contains(outcome.err, "2 of its descendants can be read: add --children");
}

// It ran for an hour from a whole hour of 2001-09-09 UTC, and had that many thousand bytes live.
static void add_ended(const char *program, unsigned hour, uint32_t notices) {
    struct hs_header *profile = new_profile(program, "");
    profile->pid = hour;
    profile->notices = notices;
    profile->started_unix_ns = (999993600 + (uint64_t)hour * 3600) * SECOND_NS;
    profile->updated_ns = (uint64_t)3600 * SECOND_NS;
    add_site(profile, 0, 1000.0 * hour);
    shell_ok("mkdir -p profiles");
    save_profile(profile, formatted("profiles/%u.heap", hour));
}

START_TEST(every_format_says_that_live_counts_the_ended) {
    add_ended("old", 1, 0);
    add_ended("old", 2, 0);
    shell_ok(FAMILY
             "for format in text json svg folded pprof; do\n"
             "  $HEAPSIEVE report profiles --view live --format $format >$format 2>&1; done\n"
             "$HEAPSIEVE diff profiles profiles --view live --format json >diff.json\n"
             "$HEAPSIEVE report profiles --running -o running.json\n"
             "$HEAPSIEVE report profiles --since 1h -o recent.json\n"
             "$HEAPSIEVE snapshot profiles -o saved.heap");
    const char *notice = "counts 2.93 KiB that 2 of the 4 processes held when they ended";
    assert_contains(read_file("text"), "in 2 running; the rest in 2 ended");
    assert_contains(read_file("svg"), notice);
    assert_contains(read_file("folded"), notice);
    assert_contains(read_file("diff.json"), notice);
    assert_contains(shell_ok("zcat <pprof | strings"), notice);
    json_t *report = parse_json(read_file("json"));
    ck_assert_double_eq(number_at(report, "totals.ended.live.bytes"), 3000);
    ck_assert_double_eq(number_at(report, "totals.running.processes"), 2);
    ck_assert_double_eq(number_at(report, "totals.running.live.bytes"),
                        number_at(parse_json(read_file("running.json")), "totals.live_bytes"));
    assert_both_hosts(parse_json(read_file("running.json")));
    assert_both_hosts(parse_json(read_file("recent.json")));
    assert_both_hosts(report_of("saved.heap --running"));
}

START_TEST(a_stretch_keeps_the_processes_that_ran_in_it) {
    for (unsigned hour = 1; hour <= 8; hour *= 2) add_ended("old", hour, 0);
    const char *stretch = "--since 2001-09-09T02:30Z --until 2001-09-09T04:30Z";
    json_t *report = report_of(formatted("profiles %s", stretch));
    ck_assert_double_eq(number_at(report, "totals.live_bytes"), 6000);
    assert_contains(notices_of(report), "2 of 4 profiles. Its figures are of its whole life.");
    shell_ok("$HEAPSIEVE snapshot profiles %s -o saved.heap", stretch);
    ck_assert_double_eq(number_at(report_of("saved.heap"), "totals.live_bytes"), 6000);
}

static const char *const readers[] = {"report",        "stats",         "leaks",
                                      "diff profiles", "snapshot -o x", "scan"};

START_TEST(a_filter_that_leaves_nothing_or_is_mistyped_is_an_error) {
    static const char *const cases[][2] = {
        {"--running", "no profile is of a process that still runs"},
        {"--since 1h", "no profile is of a process that ran after"},
        {"--until soon", "--until soon is not a time"},
        {"--since 2500-01-01", "is in the future"},
        {"--since 1h --until 2h", "is later than --until 2h"}};
    add_ended("old", 1, 0);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct outcome outcome = shell("$HEAPSIEVE %s profiles %s", readers[_i], cases[i][0]);
        ck_assert_int_eq(outcome.status, 2);
        assert_contains(outcome.err, cases[i][1]);
    }
}

START_TEST(a_notice_is_said_once_with_its_number_of_processes) {
    static const char *const programs[] = {"a", "a", "b", "c", "d", "e"};
    for (unsigned i = 0; i < COUNT_OF(programs); i++)
        add_ended(programs[i], i + 1, HS_NOTICE_GO_HEAP | (i < 2 ? HS_NOTICE_THINNED : 0));
    char *notices = notices_of(report_of("profiles"));
    ck_assert_int_eq(count_lines(notices), 2);
    assert_contains(notices, "a, b, c and 2 more (6 processes): Go manages");
    assert_contains(notices, "a (2 processes): The table");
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

START_TEST(a_process_in_a_container_shows_both_its_pids) {
    if (shell("unshare -Urpf true").status != 0) {
        printf("skipped %s: this user cannot make a pid namespace\n", tcase_name());
        return;
    }
    char *outer = shell_ok(
        "set -e; mkfifo in out; mkdir p\n"
        "unshare -Urpf env LD_PRELOAD=$LIBRARY HEAPSIEVE_OUTPUT=p $HOSTS/controlled <in >out &\n"
        "exec 3>in 4<out; echo a >&3; read -r <&4; pid=$(grep -ls ^PPid:.$!$ /proc/[0-9]*/status | "
        "cut -d/ -f3); printf %%s $pid\n"
        "$HEAPSIEVE report p >report; $HEAPSIEVE report $pid -o report.json\n"
        "$HEAPSIEVE stats p --pid $pid >stats; $HEAPSIEVE leaks p >leaks\n"
        "$HEAPSIEVE top -d 0.01 p >top; $HEAPSIEVE control $pid start >control");
    static const char *const files[] = {"report", "stats", "leaks", "top", "control"};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        assert_contains(read_file(files[i]), formatted("pid %s (1 in its container)", outer));
    json_t *report = parse_json(read_file("report.json"));
    ck_assert_double_eq(number_at(report, "process.pid"), 1);
    ck_assert_double_eq(number_at(report, "process.outer_pid"), strtod(outer, NULL));
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, without_the_flag_the_descendants_are_named);
    tcase_add_test(tests, a_launcher_without_a_profile_points_to_its_descendants);
    tcase_add_test(tests, every_format_says_that_live_counts_the_ended);
    tcase_add_test(tests, a_stretch_keeps_the_processes_that_ran_in_it);
    add_rows(tests, a_filter_that_leaves_nothing_or_is_mistyped_is_an_error, COUNT_OF(readers),
             readers[_i]);
    tcase_add_test(tests, a_notice_is_said_once_with_its_number_of_processes);
    tcase_add_test(tests, a_process_in_a_container_shows_both_its_pids);
    tcase_add_test(tests, report_stats_and_snapshot_take_every_descendant);
    tcase_add_loop_test(tests, control_changes_every_descendant, 0, COUNT_OF(controls));
    tcase_add_test(tests, a_descendant_without_a_profile_keeps_a_gate_from_passing);
    tcase_add_test(tests, top_follows_descendants_as_they_come_and_go);
    tcase_add_test(tests, top_sums_a_site_over_the_processes);
}
