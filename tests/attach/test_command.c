// The attach and detach commands, and what the other commands make of their profiles.
#include "report/base/replace.h"
#include "report/process/remote.h"
#include "tests/support/profiling.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { KEPT_BYTES = 1000 * 1000, OLD_BYTES = 32 << 20 };

// `start COMMAND` runs a host, and sets $pid to its pid here. `order X` waits for its answer.
static const char prelude[] =
    "set -e; mkfifo orders answers; hs=$HEAPSIEVE; "
    "order() { echo $1 >&3; read -r answer <&4; }; "
    "start() { \"$@\" <orders >answers & pid=$!; exec 3>orders 4<answers; order n; }; "
    "await() { until eval \"$1\"; do sleep 0.02; done; }; "
    "json() { $hs report --format json \"$@\"; }; ";

__attribute__((format(printf, 1, 2))) static char *script(const char *format, ...) {
    char *body;
    va_list arguments;
    va_start(arguments, format);
    ck_assert(vasprintf(&body, format, arguments) > 0);
    va_end(arguments);
    return shell_ok("%s%s", prelude, body);
}

#define START "start $HOSTS/serving; "
#define ATTACH "$hs attach $pid --interval exact "
#define AWAIT_ATTACH "await 'grep -qs attach log'; "

static json_t *json_in(const char *path) {
    return parse_json(read_file(path));
}

START_TEST(a_profile_runs_from_the_attach_to_the_detach) {
    script(START "order k; " ATTACH "-o p.heap >attached; order k; json $pid >running; "
                 "$hs control $pid mark first; $hs top $pid >top; $hs stats $pid >stats; "
                 "$hs scan $pid --format json >scan; $hs detach $pid >detached; order k; "
                 "for f in text html svg; do $hs report p.heap --format $f >$f; done; "
                 "$hs report p.heap --format pprof | gunzip | tr -cd ' -~' >pprof; "
                 "$hs report p.heap --format folded 2>folded; $hs leaks p.heap >leaks");
    assert_contains(read_file("attached"), "/p.heap");
    assert_contains(read_file("detached"), "/p.heap");
    ck_assert_str_eq(string_at(json_in("running"), "processes.0.ended"), "running");
    json_t *report = report_of("p.heap");
    assert_sum(report, "keep_blocks", "live.bytes", KEPT_BYTES);
    ck_assert_str_eq(string_at(report, "processes.0.ended"), "detached");
    ck_assert(number_at(report, "processes.0.attach_resident_bytes") > OLD_BYTES);
    assert_lacks(all_notices_of(report), "was not seen");
    const char *const outputs[] = {"top", "stats", "text",   "html",
                                   "svg", "pprof", "folded", "leaks"};
    for (size_t i = 0; i < sizeof outputs / sizeof *outputs; i++)
        assert_contains(read_file(outputs[i]), "begin at the attach");
    assert_contains(read_file("text"), "detached after");
    assert_contains(read_file("text"), "at the detach");
    assert_contains(read_file("stats"), "from before the attach");
    assert_lacks(read_file("stats"), "held free");
    ck_assert(number_at(json_in("scan"), "reachable.bytes") > OLD_BYTES);
    ck_assert_int_eq(shell("$HEAPSIEVE report p.heap --fail-above 10M").status, 2);
    ck_assert_int_eq(shell("$HEAPSIEVE report p.heap --fail-above 100K").status, 1);
    ck_assert_int_eq(shell("$HEAPSIEVE report p.heap --view total --fail-above 10M").status, 0);
}
END_TEST

START_TEST(doing_it_twice_is_harmless_and_said) {
    char *out = script(START "$hs detach $pid; " ATTACH ">first; " ATTACH "; order k; "
                             "$hs detach $pid; $hs detach $pid; json $pid >one; "
                             "if $hs control $pid stop 2>&1; then exit 1; fi; " ATTACH ">second; "
                             "order k; order k; json $pid >two; $hs detach $pid -o moved.heap; "
                             "rm $(sed -n 's/.*profile is //p' first); "
                             "test ! -e $(sed -n 's/.*profile is //p' second)");
    assert_contains(out, "is not attached");
    assert_contains(out, "is already attached");
    assert_contains(out, "was detached");
    assert_sum(json_in("one"), "keep_blocks", "live.bytes", KEPT_BYTES);
    assert_sum(json_in("two"), "keep_blocks", "live.bytes", 2 * KEPT_BYTES);
    assert_sum(report_of("moved.heap"), "keep_blocks", "live.bytes", 2 * KEPT_BYTES);
}
END_TEST

START_TEST(a_preloaded_process_is_left_alone) {
    char *out =
        script("start env LD_PRELOAD=$LIBRARY $HOSTS/serving; " ATTACH "; $hs detach $pid; "
               "if grep libheapsieve-attach /proc/$pid/maps; then exit 1; fi; json $pid >p");
    assert_contains(out, "needs no attach");
    assert_contains(out, "cannot be detached");
    ck_assert_str_eq(string_at(json_in("p"), "processes.0.ended"), "running");
}
END_TEST

static const struct {
    const char *name, *time, *action, *ended;
} waits[] = {
    {"time", "200ms", ":", "detached"},
    {"INT", "1h", "order k; kill -INT $!", "detached"},
    {"TERM", "1h", "order k; kill -TERM $!", "detached"},
    {"HUP", "1h", "order k; kill -HUP $!", "detached"},
    {"exit", "1h", "order k; exec 3>&-", "exit"},
};

START_TEST(a_wait_ends_with_a_report) {
    script(START "env --default-signal " ATTACH
                 "-o p.heap --for %s >report 2>log 3>&- & " AWAIT_ATTACH "%s; wait $!",
           waits[_i].time, waits[_i].action);
    assert_contains(read_file("report"), _i ? "keep_blocks" : "detached after");
    ck_assert_str_eq(string_at(report_of("p.heap"), "processes.0.ended"), waits[_i].ended);
}
END_TEST

static int count_ended(json_t *report, const char *how) {
    int count = 0;
    for (size_t i = 0; i < json_array_size(value_at(report, "processes")); i++)
        count += strcmp(string_at(report, formatted("processes.%zu.ended", i)), how) == 0;
    return count;
}

START_TEST(a_service_is_taken_whole) {
    script(START "order f; $hs attach --children $pid --interval exact -o p/; order f; "
                 "$hs detach $pid >plain; json p >some; $hs detach $pid --children; json p >all");
    assert_contains(read_file("plain"), "is still attached");
    ck_assert_int_eq(count_ended(json_in("some"), "detached"), 2);
    ck_assert_int_eq(count_ended(json_in("some"), "running"), 1);
    ck_assert_int_eq(count_ended(json_in("all"), "detached"), 3);
}
END_TEST

START_TEST(a_refused_descendant_is_named) {
    script(START "order t; status=0; $hs attach $pid --children -o p/ 2>log || status=$?; "
                 "test $status = 1; grep \"cannot attach to process $answer:\" log");
}
END_TEST

// The host and the profile lie on file systems that only the host sees.
#define CONTAINED                                                                                 \
    "mkdir box; start unshare -Urmpf --mount-proc sh -ec 'mount -t tmpfs none box; "              \
    "cp $HOSTS/serving box; cd box; mount -t tmpfs -o size=100m none /dev/shm; exec ./serving'; " \
    "pid=$(grep -ls \"^PPid:.$pid$\" /proc/[0-9]*/status | cut -d/ -f3); "

static bool has_namespaces(void) {
    bool has = shell("unshare -Urmpf --mount-proc mount -t tmpfs none /dev/shm").status == 0;
    if (!has) fputs("skipped: this system gives no namespaces\n", stderr);
    return has;
}

START_TEST(a_container_is_attached_from_outside) {
    if (!has_namespaces()) return;
    script(CONTAINED "for cycle in 1 2; do " ATTACH "; order k; json $pid >running; "
                     "$hs control $pid mark m; $hs detach $pid; done; "
                     "ls -A /proc/$pid/root/dev/shm >left; " ATTACH
                     "--for 1h -o late.heap 2>log 3>&- & " AWAIT_ATTACH
                     "order k; exec 3>&-; wait $!");
    ck_assert_str_eq(read_file("left"), "");
    assert_sum(json_in("running"), "keep_blocks", "live.bytes", KEPT_BYTES);
    assert_sum(report_of("heapsieve.serving.*.heap"), "keep_blocks", "live.bytes", 2 * KEPT_BYTES);
    assert_sum(report_of("late.heap"), "keep_blocks", "live.bytes", KEPT_BYTES);
}
END_TEST

START_TEST(another_users_profile_is_moved_past_links) {
    if (geteuid() != 0) {
        fputs("skipped: only root can be another user\n", stderr);
        return;
    }
    script("exec 5<$HOSTS/serving; "
           "start setpriv --reuid 65534 --regid 65534 --clear-groups /proc/self/fd/5; "
           "mkdir -m 700 own; echo precious >other; ln -s ../other own/p.heap; " ATTACH
           "-o own/p.heap >attached 2>log; order k; path=$(sed -n 's/.*profile is //p' attached); "
           "test $(stat -c %%u $path) = 65534; $hs detach $pid -o own/p.heap; test ! -e $path");
    assert_contains(read_file("log"), "cannot write in \"own/");
    ck_assert_str_eq(read_file("other"), "precious\n");
    assert_sum(report_of("own/p.1.heap"), "keep_blocks", "live.bytes", KEPT_BYTES);
}
END_TEST

// As if the name had been changed between the search and the write. Our parent maps no such file.
START_TEST(a_write_reaches_only_the_mapped_profile) {
    shell_ok("HEAPSIEVE_OUTPUT=p.heap LD_PRELOAD=$LIBRARY $HOSTS/serving; "
             "head -c 4096 /dev/zero >other; ln -s other link");
    struct remote remote;
    ck_assert(!remote_open(&remote, "link", 0));
    ck_assert(!remote_open(&remote, "p.heap", (uint32_t)getppid()));
    ck_assert(remote_open(&remote, "p.heap", (uint32_t)getpid()));
    ck_assert_int_eq(file_supplant("link", "new", 3, 0600), 0);
    ck_assert_str_eq(read_file("link"), "new");
    ck_assert_str_eq(shell_ok("wc -c <other"), "4096\n");
}
END_TEST

// The host either replaces its old blocks or adds to them, at the same rate.
START_TEST(turnover_is_not_taken_for_a_leak) {
    script(START ATTACH "-o p.heap; for i in $(seq 30); do order %s; sleep 0.05; done; "
                        "$hs leaks $pid >leaks",
           _i ? "k" : "r");
    char *text = read_file("leaks");
    if (_i) {
        assert_contains(text, "keep_blocks");
        assert_lacks(text, "since the attach, though");
    } else {
        assert_lacks(text, "growing  ");
    }
}
END_TEST

START_TEST(missed_frees_are_not_taken_for_a_leak) {
    script(START "order p; " ATTACH "-o p.heap; for i in $(seq 30); do order p; sleep 0.05; done; "
                 "$hs leaks $pid >leaks; json $pid >json");
    assert_contains(all_notices_of(json_in("json")), "of the frees were missed");
    assert_lacks(read_file("leaks"), "growing  ");
    ck_assert_int_eq(shell("$HEAPSIEVE leaks p.heap --fail-above 1M").status, 2);
}
END_TEST

// gdb opens each module by its name, and would read a descriptor of its own.
START_TEST(the_loader_lists_no_descriptor) {
    assert_contains(script(START ATTACH "-o p.heap; order l; echo modules=$answer"), "modules=0");
}
END_TEST

START_TEST(a_title_is_not_taken_for_a_path) {
    assert_contains(
        script("start bash -c 'exec -a \"web: master -c /etc/n.conf\" $HOSTS/serving'; " ATTACH
               "-o p.heap >log; $hs report $pid"),
        "serving (pid");
}
END_TEST

START_TEST(stats_needs_no_profile) {
    script(START "$hs stats $pid >text; $hs stats $pid --format json >json; "
                 "awk '/^Rss:/ {print $2 * 1024}' /proc/$pid/smaps_rollup >truth");
    assert_contains(read_file("text"), "Resident memory");
    assert_contains(read_file("text"), "attach");
    json_t *stats = json_in("json");
    ck_assert_double_eq_tol(number_at(stats, "processes.0.resident.bytes"),
                            strtod(read_file("truth"), NULL), 256 << 10);
    ck_assert_double_eq_tol(number_at(stats, "processes.0.resident.allocator_bytes"), OLD_BYTES,
                            1 << 20);
}
END_TEST

static const struct {
    const char *arguments, *complaint;
} mistakes[] = {
    {"attach", "takes one pid"},
    {"attach --children 0 $$", "takes one pid"},
    {"attach redis", "is not a pid"},
    {"attach 999999999", "is not running"},
    {"attach $$ --for soon", "is not a time"},
    {"attach $$ --interval fast", "is not auto, exact"},
    {"attach $$ -o absent/p.heap", "cannot write profiles in absent/"},
    {"detach 999999999", "is not running"},
};

START_TEST(a_mistake_is_named) {
    struct outcome outcome = shell("$HEAPSIEVE %s; exit $?", mistakes[_i].arguments);
    ck_assert_int_eq(outcome.status, 2);
    assert_contains(outcome.err, mistakes[_i].complaint);
}
END_TEST

START_TEST(libunwind_serves_one_attach_and_not_the_next) {
    script(START ATTACH "--unwinder libunwind -o first.heap; order k; $hs detach $pid; " ATTACH
                        "-o second.heap; order k; $hs detach $pid");
    json_t *first = report_of("first.heap"), *second = report_of("second.heap");
    assert_contains(notices_of(first), "libunwind took the stacks.\n");
    assert_lacks(notices_of(second), "libunwind");
    assert_sum(first, "keep_blocks", "live.bytes", KEPT_BYTES);
    assert_sum(second, "keep_blocks", "live.bytes", KEPT_BYTES);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, libunwind_serves_one_attach_and_not_the_next);
    tcase_add_test(tests, a_profile_runs_from_the_attach_to_the_detach);
    tcase_add_test(tests, doing_it_twice_is_harmless_and_said);
    tcase_add_test(tests, a_preloaded_process_is_left_alone);
    add_rows(tests, a_wait_ends_with_a_report, sizeof waits / sizeof *waits, waits[_i].name);
    tcase_add_test(tests, a_service_is_taken_whole);
    tcase_add_test(tests, a_refused_descendant_is_named);
    tcase_add_test(tests, a_container_is_attached_from_outside);
    tcase_add_test(tests, another_users_profile_is_moved_past_links);
    tcase_add_test(tests, a_write_reaches_only_the_mapped_profile);
    add_rows(tests, turnover_is_not_taken_for_a_leak, 2, _i ? "leak" : "cache");
    tcase_add_test(tests, missed_frees_are_not_taken_for_a_leak);
    tcase_add_test(tests, the_loader_lists_no_descriptor);
    tcase_add_test(tests, a_title_is_not_taken_for_a_path);
    tcase_add_test(tests, stats_needs_no_profile);
    add_rows(tests, a_mistake_is_named, sizeof mistakes / sizeof *mistakes, mistakes[_i].arguments);
}
