// Threads go on beside one that is suspended with the library's lock, and their records come later.
#include "tests/faults/kit.h"
#include "tests/stalls/counts.h"

#include <stdlib.h>
#include <string.h>

#define HOST "$BUILD/tests/stalls/host_suspended "

enum { MARKED_BYTES = 10000, MARKED_LIVE_BYTES = 1000 };

static struct hs_header run_host(const char *settings, const char *mode) {
    clear_profiles();
    shell_ok("timeout 60 " PROFILED "%s " HOST "%s", settings, mode);
    struct hs_header header;
    memcpy(&header, read_file(PROFILE), sizeof header);
    return header;
}

static json_t *whole_report(const char *settings, const char *mode) {
    struct hs_header header = run_host(settings, mode);
    ck_assert_uint_eq(header.dropped_samples, 0);
    ck_assert_uint_eq(header.missed_frees, 0);
    ck_assert_uint_eq(header.missed_mappings, 0);
    ck_assert_uint_eq(header.deferred_records, 0);
    return report_of(PROFILE);
}

START_TEST(blocks_are_recorded_in_order) {
    json_t *report = whole_report("", "allocates");
    assert_sum(report, "made_before", "live.bytes", 0.5 * FEW * SMALL_BYTES);
    assert_sum(report, "freed_meanwhile", "total.bytes", FEW * SMALL_BYTES);
    assert_sum(report, "freed_meanwhile", "live.bytes", 0);
    assert_sum(report, "kept_meanwhile", "live.bytes", FEW * SMALL_BYTES);
    assert_sum(report, "resized_meanwhile", "total.bytes", 0.5 * FEW * RESIZED_BYTES);
    assert_sum(report, "resized_meanwhile", "live.bytes", 0.25 * FEW * RESIZED_BYTES);
    assert_sum(report, "suspended_thread", "live.bytes", 0);
}
END_TEST

START_TEST(a_flood_drops_samples_with_a_notice_and_loses_no_free) {
    struct hs_header header = run_host("", "floods");
    json_t *report = report_of(PROFILE);
    ck_assert_uint_eq(header.missed_frees, 0);
    assert_sum(report, "made_before", "live.bytes", 0);
    assert_sum(report, "freed_meanwhile", "live.bytes", 0);
    ck_assert_uint_gt(header.dropped_samples, 0);
    ck_assert_double_ge(sum_under(report, "freed_meanwhile", "total.count") +
                            (double)header.dropped_samples,
                        FLOOD);
    assert_contains(notices_of(report), "dropped");
}
END_TEST

START_TEST(threads_start_and_end) {
    json_t *report = whole_report("", "threads");
    assert_sum(report, "marked", "total.bytes", 1.5 * THREADS * MARKED_BYTES);
    assert_sum(report, "marked", "live.bytes", 1.5 * THREADS * MARKED_LIVE_BYTES);
    assert_sum(report, NULL, "total.bytes", number_at(report, "totals.allocated_bytes"));
}
END_TEST

START_TEST(mappings_come_and_go) {
    json_t *report = whole_report("HEAPSIEVE_MMAP=1", "maps");
    assert_sum(report, "mapped_before", "mapped.bytes", 0);
    assert_sum(report, "mapped_meanwhile", "mapped.bytes", 2 * MAPPING_BYTES);
}
END_TEST

START_TEST(a_pools_objects_come_and_go) {
    json_t *report = whole_report("", "pools");
    assert_sum(report, "pooled", "total.count", 1.25 * FEW);
    assert_sum(report, "pooled", "live.count", 0.5 * FEW);
}
END_TEST

START_TEST(marks_keep_their_places) {
    whole_report("", "marks");
    assert_sum(report_of("--epoch first " PROFILE), "kept_meanwhile", "live.count", FEW);
    assert_sum(report_of("--epoch second " PROFILE), "kept_meanwhile", "live.count", 2 * FEW);
}
END_TEST

START_TEST(a_stack_keeps_the_names_of_a_plugin_that_was_unloaded) {
    json_t *report = whole_report("", "unloads");
    assert_sum(report, "twin_left", "total.bytes", 2 * MARKED_BYTES);
    assert_sum(report, "twin_right", "total.bytes", 2 * MARKED_BYTES);
}
END_TEST

START_TEST(listeners_and_statistics_go_on) {
    assert_sum(whole_report("", "listens"), "made_before", "live.bytes", 0);
}
END_TEST

START_TEST(an_exit_leaves_the_records_or_says_that_it_did_not) {
    ck_assert_int_eq(run_host("", "exits").end, HS_END_EXIT);
    json_t *report = report_of(PROFILE);
    assert_sum(report, "made_before", "live.count", FEW);
    if (sum_under(report, "kept_meanwhile", "live.count") != FEW)
        ck_assert_str_ne(notices_of(report), "");
}
END_TEST

static const struct {
    const char *mode;
    double most_ms;
} patience[] = {{"allocates", 2}, {"threads", 2}, {"pools", 2},
                {"marks", 2},     {"listens", 2}, {"exits", 260}};

// Adds up the timeouts that each thread asked for and met, which a busy machine does not lengthen.
// The host's own waits have none.
START_TEST(no_thread_asks_to_wait_long) {
    clear_profiles();
    shell_ok(
        "timeout 60 strace -ff -o trace -e trace=futex,nanosleep,clock_nanosleep " PROFILED HOST
        "%s",
        patience[_i].mode);
    double ms = atof(
        shell_ok("for file in trace.*; do grep -E 'ETIMEDOUT|nanosleep' $file |"
                 "sed -E 's/.*tv_sec=([0-9]+), tv_nsec=([0-9]+).*/\\1 \\2/' |"
                 "awk '{ms += $1 * 1e3 + $2 / 1e6} END {print ms + 0}'; done | sort -g | tail -1"));
    ck_assert_msg(ms > 0 && ms <= patience[_i].most_ms, "a thread of \"%s\" waited %g ms",
                  patience[_i].mode, ms);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, blocks_are_recorded_in_order);
    tcase_add_test(tests, a_flood_drops_samples_with_a_notice_and_loses_no_free);
    tcase_add_test(tests, threads_start_and_end);
    tcase_add_test(tests, mappings_come_and_go);
    tcase_add_test(tests, a_pools_objects_come_and_go);
    tcase_add_test(tests, marks_keep_their_places);
    tcase_add_test(tests, a_stack_keeps_the_names_of_a_plugin_that_was_unloaded);
    tcase_add_test(tests, listeners_and_statistics_go_on);
    tcase_add_test(tests, an_exit_leaves_the_records_or_says_that_it_did_not);
    add_rows(tests, no_thread_asks_to_wait_long, sizeof patience / sizeof *patience,
             patience[_i].mode);
}
