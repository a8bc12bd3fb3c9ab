// The C API, through the scenarios of tests/api/host and the examples of docs/api.md.
#include "tests/support/profiling.h"
#include "tests/support/statistics.h"

#include <string.h>

#define HOST "$BUILD/tests/api/host "
#define SEEDED "HEAPSIEVE_SEED=7 HEAPSIEVE_INTERVAL=4K"

static const struct {
    const char *name, *settings;
} scenarios[] = {
    {"control", ""},      {"versions", ""},
    {"fates", EXACT},     {"thinning", "HEAPSIEVE_INTERVAL=64 HEAPSIEVE_MAX_SIZE=1M"},
    {"deferred", EXACT},  {"observer", EXACT},
    {"in_flight", EXACT}, {"forks", ""},
    {"races", ""},
};
enum { SCENARIOS = sizeof scenarios / sizeof *scenarios };

START_TEST(a_scenario_holds_over_an_allocator) {
    profile_of(_i / SCENARIOS, scenarios[_i % SCENARIOS].settings,
               formatted(HOST "%s", scenarios[_i % SCENARIOS].name));
}
END_TEST

START_TEST(without_the_library_or_a_profile_calls_do_nothing) {
    ck_assert_str_eq(shell_ok(HOST "absent && HEAPSIEVE_CHILDREN=0 HEAPSIEVE_OUTPUT=sh.heap "
                                   "LD_PRELOAD=$LIBRARY bash -c '" HOST "absent; exit $?' && ls"),
                     "sh.heap\n");
}
END_TEST

START_TEST(what_a_callback_allocates_is_in_the_profile) {
    json_t *report = profile_of(_i, EXACT, HOST "busy_callbacks");
    assert_sum(report, "meddle", "live.bytes", 5 * 333);
    assert_sum(report, "busy_callbacks", "live.bytes", 5 * 333 + 10 * 8);
    ck_assert_double_eq(number_at(report, "totals.dropped_samples"), 0);
}
END_TEST

START_TEST(callbacks_that_allocate_make_no_block_count_twice) {
    const char *host = _i % 2 ? "$HOSTS/every_operator" : "$HOSTS/every_function";
    json_t *plain = profile_of(_i / 2, EXACT, host);
    json_t *heard = profile_of(
        0,
        formatted(EXACT " LD_PRELOAD=\"$LIBRARY %s $PLUGINS/api_listener.so\"", allocators[_i / 2]),
        host);
    ck_assert_double_gt(sum_under(heard, "listener_gives", "total.count"), 0);
    assert_sum(heard, "listener_gives", "live.count", 0);
    ck_assert_double_eq(sum_under(heard, "main", "total.count"),
                        2 * sum_under(plain, "main", "total.count"));
    ck_assert_double_eq(sum_under(heard, "main", "live.bytes"),
                        sum_under(plain, "main", "live.bytes"));
}
END_TEST

START_TEST(a_snapshot_is_of_its_moment_and_replaces_nothing) {
    profile_of(0, _i ? EXACT " HEAPSIEVE_LIVE=0" : EXACT, HOST "snapshots");
    json_t *report = report_of("copy.heap");
    assert_sum(report, "before_snapshot", "live.bytes", 1234);
    assert_sum(report, "after_snapshot", "live.bytes", 0);
    assert_sum(report, NULL, "total.bytes", number_at(report, "totals.allocated_bytes"));
    ck_assert_str_eq(string_at(report, "process.ended_by"), "snapshot");
    ck_assert_str_eq(shell_ok("grep -q first-epoch copy.heap && ls | xargs"),
                     "copy.heap link.heap profiles\n");
}
END_TEST

START_TEST(pool_objects_count_once) {
    json_t *report = profile_of(_i, EXACT, HOST "pools");
    assert_sum(report, "pools", "total.bytes", 1000000);
    assert_sum(report, "fill_pool", "live.bytes", 1000000 - 21 * 100);
    ck_assert_str_eq(string_at(report, "sites.0.frames.0.function"), "fill_pool");
    ck_assert_str_eq(notices_of(report), "");
    assert_near(sum_under(profile_of(_i, SEEDED, HOST "pools"), "pools", "total.bytes"), 1000000,
                variance_of_blocks(10000, 100, 4096));
}
END_TEST

START_TEST(a_chunk_that_counts_too_gets_a_notice) {
    json_t *report =
        _i ? profile_of(0, SEEDED, HOST "inner_overlap") : profile_of(0, EXACT, HOST "overlap");
    assert_contains(notices_of(report), "heapsieve_pool_chunk");
}
END_TEST

START_TEST(inspectors_leave_a_seeded_run_as_it_was) {
    struct outcome plain = run_profiled(0, SEEDED, HOST "sequence"),
                   inspected = run_profiled(0, SEEDED " INSPECT=1", HOST "sequence");
    ck_assert_int_eq(plain.status + inspected.status, 0);
    ck_assert_str_eq(plain.out, inspected.out);
}
END_TEST

START_TEST(inspectors_are_unbiased) {
    json_t *sums = parse_json(run_profiled(0, SEEDED, HOST "inspectors").out);
    assert_near(number_at(sums, "0"), 20e6, variance_of_blocks(400000, 50, 2000));
    assert_near(number_at(sums, "1"), 60e6, variance_of_blocks(20000, 3000, 2000));
    assert_near(number_at(sums, "2"), 20e6, variance_of_blocks(400000, 50, 30000));
    assert_near(number_at(sums, "3"), 60e6, variance_of_blocks(20000, 3000, 30000));
}
END_TEST

// The filter's plain load is meant to race with changes for other addresses.
START_TEST(thread_sanitizer_sees_no_race) {
    shell_ok("echo race:hs_filter_may_hold > known && "
             "TSAN_OPTIONS=halt_on_error=1:suppressions=known $(setarch -R echo setarch -R 2>&-) "
             "$BUILD/tests/api/host_tsan races");
}
END_TEST

START_TEST(the_examples_run_with_the_library_and_without) {
    const char *compilers[] = {"gcc -std=c99 -Wmissing-prototypes", "clang -std=c11",
                               "g++ -x c++ -std=c++11", "clang++ -x c++ -std=c++17"};
    const char *linking[] = {"-O0 -fPIE -pie", "-O2 -fno-pie -no-pie"};
    shell_ok("awk '/^```/ {file = /c$/ ? ++n \".c\" : \"\"; next} file {print > file}' "
             "$SOURCE/docs/api.md && for file in *.c; do %s %s -Wall -Wextra -Wpedantic "
             "-Wconversion -Wshadow -Werror -I$SOURCE/preload $file -o ${file%%.c} || exit; done",
             compilers[_i / 2], linking[_i % 2]);
    ck_assert_str_eq(shell_ok("./1 && ./2 && ./3 && ls | xargs"), "1 1.c 2 2.c 3 3.c\n");
    ck_assert_str_eq(run_profiled(_i % ALLOCATORS, SEEDED, "sh -c './1 && ./2 && ./3'").out,
                     "loaded 5000 bytes\nimport holds 50000000 bytes\nmade 4800 bytes\n");
}
END_TEST

void add_tests(TCase *tests) {
    add_rows(
        tests, a_scenario_holds_over_an_allocator, SCENARIOS * ALLOCATORS,
        formatted("%s over %s", scenarios[_i % SCENARIOS].name, allocator_names[_i / SCENARIOS]));
    tcase_add_test(tests, without_the_library_or_a_profile_calls_do_nothing);
    add_allocator_rows(tests, what_a_callback_allocates_is_in_the_profile);
    add_rows(tests, callbacks_that_allocate_make_no_block_count_twice, 2 * ALLOCATORS,
             formatted("%s over %s", _i % 2 ? "C++" : "C", allocator_names[_i / 2]));
    tcase_add_loop_test(tests, a_snapshot_is_of_its_moment_and_replaces_nothing, 0, 2);
    add_allocator_rows(tests, pool_objects_count_once);
    tcase_add_loop_test(tests, a_chunk_that_counts_too_gets_a_notice, 0, 2);
    tcase_add_test(tests, inspectors_leave_a_seeded_run_as_it_was);
    tcase_add_test(tests, inspectors_are_unbiased);
    tcase_add_test(tests, thread_sanitizer_sees_no_race);
    tcase_add_loop_test(tests, the_examples_run_with_the_library_and_without, 0, 8);
}
