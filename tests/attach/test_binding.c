// libheapsieve-attach.so, in a host that calls its entry itself.
#include "sampler/format/layout.h"
#include "tests/support/profiling.h"

#include <stdlib.h>

static const char *const builds[] = {"lazy",   "now",           "no-plt",
                                     "no-pie", "with-jemalloc", "with-c++"};
enum { BUILDS = sizeof builds / sizeof *builds };

static struct outcome run(const char *preloads, const char *build, const char *scenario) {
    return shell("mkdir -p profiles; ATTACH_LIBRARY=$BUILD/libheapsieve-attach.so CYCLES=200 "
                 "PLUGIN=$BUILD/tests/attach/binding_plugin.so HEAPSIEVE_DEPTH=1 LD_PRELOAD=%s "
                 "$BUILD/tests/attach/binding-%s %s",
                 preloads, build, scenario);
}

static char *run_ok(const char *preloads, const char *build, const char *scenario) {
    struct outcome outcome = run(preloads, build, scenario);
    ck_assert_msg(!outcome.status && !*outcome.err, "status %d: %s", outcome.status, outcome.err);
    return outcome.out;
}

static const struct hs_header *header_of(const char *pattern) {
    return (const void *)read_file(shell_ok("printf %%s %s", pattern));
}

static void check_calls(bool has_jemalloc) {
    json_t *report = report_of("profiles");
    assert_sum(report, "unseen", "total.bytes", 0);
    assert_sum(report, "directly", "total.bytes", 1500);
    assert_sum(report, "directly", "live.bytes", 500);
    assert_sum(report, "by_pointer", "total.bytes", 300);
    assert_sum(report, "by_pointer", "live.bytes", 0);
    assert_sum(report, "through_libc", "live.bytes", 10);
    assert_sum(report, "in_plugin", "total.bytes", 3008);
    assert_sum(report, "in_plugin", "live.bytes", 3000);
    if (has_jemalloc) assert_sum(report, "by_jemalloc", "total.bytes", 700);
    if (has_jemalloc) assert_sum(report, "by_jemalloc", "live.bytes", 0);
    ck_assert_double_gt(sum_under(report, "load_plugin", "live.bytes"), 1000); // the loader's own
    const struct hs_header *header = header_of("profiles/*");
    ck_assert_uint_eq(header->flags, HS_FLAG_ATTACHED);
    ck_assert_uint_eq(header->end, HS_END_DETACHED);
    ck_assert_uint_eq(header->notices | header->dropped_samples | header->missed_frees, 0);
    ck_assert_double_eq((double)header->allocated_bytes, sum_under(report, NULL, "total.bytes"));
    ck_assert_uint_gt(header->attach_anonymous_bytes, 0);
    ck_assert_uint_gt(header->attach_resident_bytes, header->attach_anonymous_bytes);
    ck_assert(header->attach_age_ns > 0 && header->attach_age_ns < UINT64_C(60000000000));
}

START_TEST(each_way_of_linking_is_bound) {
    run_ok("", builds[_i], "calls");
    check_calls(strstr(builds[_i], "jemalloc"));
}

START_TEST(each_allocator_is_bound) {
    run_ok(allocators[_i], "with-c++", "calls");
    check_calls(strstr(allocators[_i], "jemalloc"));
}

START_TEST(detaching_restores_every_word_and_protection) {
    run_ok("", builds[_i], "restores");
}

START_TEST(a_second_profile_misses_nothing_of_an_old_thread) {
    run_ok(allocators[_i], "lazy", "again");
    ck_assert_uint_eq(header_of("first.heap")->allocated_bytes, 100);
    assert_sum(report_of("profiles"), "in_old_thread", "total.bytes", 100);
}

// The cache of unwinding rules may still grow.
START_TEST(cycles_leave_no_memory_behind) {
    ck_assert_int_lt(atoi(run_ok("", "lazy", "cycles")), 16);
    ck_assert_int_eq(count_lines(shell_ok("ls profiles")), 200);
}

START_TEST(a_forked_child_is_followed_and_detached_alone) {
    run_ok(allocators[_i], "now", "forks");
    json_t *report = report_of("profiles");
    ck_assert_uint_eq(json_array_size(value_at(report, "processes")), 2);
    assert_sum(report, "directly", "total.bytes", 1500);
    assert_sum(report, "by_pointer", "total.bytes", 300);
    assert_sum(report, "unseen", "total.bytes", 0);
}

static const struct {
    const char *scenario;
    enum hs_end end;
    int status;
} endings[] = {{"exits", HS_END_EXIT, 7},
               {"exits_at_once", HS_END_QUICK_EXIT, 7},
               {"executes", HS_END_EXEC, 0}};

START_TEST(the_end_is_recorded) {
    ck_assert_int_eq(run("", "lazy", endings[_i].scenario).status, endings[_i].status);
    ck_assert_uint_eq(header_of("profiles/*")->end, endings[_i].end);
    ck_assert_int_eq(header_of("profiles/*")->end_status, endings[_i].status);
}

START_TEST(a_filter_that_came_first_is_obeyed) {
    run_ok("", "now", "sandboxed");
    assert_sum(report_of("profiles"), "directly", "total.bytes", 1500);
}

START_TEST(an_allocator_in_the_program_is_a_blind_spot) {
    run_ok("", "own-malloc", "calls");
    ck_assert_uint_eq(header_of("profiles/*")->notices, HS_NOTICE_ALLOCATOR_IN_PROGRAM);
    ck_assert_uint_eq(header_of("profiles/*")->samples, 0);
}

START_TEST(frees_through_an_old_pointer_are_reported_as_missed) {
    run_ok("", "now", "copies_free");
    ck_assert_uint_eq(header_of("profiles/*")->missed_frees, 9);
    ck_assert_ptr_nonnull(
        strstr(shell_ok("$BUILD/heapsieve report profiles 2>&1"), "At least 9 of"));
}

START_TEST(a_preloaded_process_is_left_alone) {
    run_ok("$LIBRARY", "lazy", "preloaded");
    ck_assert_str_eq(shell_ok("ls profiles"), "");
}

void add_tests(TCase *tests) {
    add_rows(tests, each_way_of_linking_is_bound, BUILDS, builds[_i]);
    add_allocator_rows(tests, each_allocator_is_bound);
    add_rows(tests, detaching_restores_every_word_and_protection, BUILDS, builds[_i]);
    add_allocator_rows(tests, a_second_profile_misses_nothing_of_an_old_thread);
    tcase_add_test(tests, cycles_leave_no_memory_behind);
    add_allocator_rows(tests, a_forked_child_is_followed_and_detached_alone);
    add_rows(tests, the_end_is_recorded, sizeof endings / sizeof *endings, endings[_i].scenario);
    tcase_add_test(tests, a_filter_that_came_first_is_obeyed);
    tcase_add_test(tests, an_allocator_in_the_program_is_a_blind_spot);
    tcase_add_test(tests, frees_through_an_old_pointer_are_reported_as_missed);
    tcase_add_test(tests, a_preloaded_process_is_left_alone);
}
