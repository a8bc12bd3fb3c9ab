#include "tests/report/controlled.h"
#include "tests/support/statistics.h"

static double order_variance(double interval) {
    return variance_of_blocks(WORKERS * BLOCKS, BLOCK_BYTES, interval);
}

START_TEST(every_thread_stops_and_starts_and_frees_are_seen_meanwhile) {
    char *out = beside_host(EXACT, "order a; control stop; order s b f; control start; order s c");
    assert_contains(out, "sampling is off, interval exact\n");
    json_t *report = report_of("profiles");
    assert_sum(report, "first", "total.bytes", ORDER_BYTES);
    assert_sum(report, "first", "live.bytes", 0);
    assert_sum(report, "second", "total.bytes", 0);
    assert_sum(report, "third", "live.bytes", ORDER_BYTES);
    ck_assert_double_ge(number_at(report, "totals.allocated_bytes"), 3 * ORDER_BYTES);
    assert_contains(notices_of(report), "control PID start");
}

START_TEST(a_process_that_began_with_sampling_off_can_be_started) {
    beside_host(EXACT " HEAPSIEVE_ENABLED=0", "order a; control start; order s b");
    json_t *report = report_of("profiles");
    assert_sum(report, "first", "total.bytes", 0);
    assert_sum(report, "second", "live.bytes", ORDER_BYTES);
}

// A thread takes up a change within 256 KiB, which is less than an order. So each order is sampled
// no more coarsely than at the wider of the settings on either side of the change before it.
START_TEST(estimates_stay_unbiased_across_changes) {
    beside_host("HEAPSIEVE_INTERVAL=1K", "for round in 1 2 3 4; do\n"
                                         "control interval exact; order a\n"
                                         "control interval 8K; order b f\n"
                                         "control interval 1K; order c; done");
    json_t *report = report_of("profiles");
    assert_near(sum_under(report, "first", "total.bytes"), 4 * ORDER_BYTES,
                4 * order_variance(1024));
    assert_near(sum_under(report, "second", "live.bytes"), 4 * ORDER_BYTES,
                4 * order_variance(8192));
    assert_near(sum_under(report, "third", "live.bytes"), 4 * ORDER_BYTES,
                4 * order_variance(8192));
    assert_sum(report, "first", "live.bytes", 0);
    ck_assert_double_gt(sum_under(report, "first", "total.samples"), 3 * WORKERS * BLOCKS);
    ck_assert_double_lt(sum_under(report, "second", "total.samples"), WORKERS * BLOCKS);
}

START_TEST(a_run_that_became_exact_is_not_called_exact) {
    beside_host("HEAPSIEVE_INTERVAL=1G", "order b; control interval exact; order s b");
    json_t *report = report_of("profiles");
    ck_assert(json_is_false(value_at(report, "process.exact")));
    assert_sum(report, "second", "live.bytes", ORDER_BYTES);
    ck_assert_double_ge(sum_under(report, "second", "live.bytes_high"), 2 * ORDER_BYTES);
}

START_TEST(a_later_child_keeps_the_setting) {
    beside_host("HEAPSIEVE_INTERVAL=1M", "control interval exact; order s k");
    assert_sum(report_of("profiles"), "third", "live.count", BLOCKS);
}

START_TEST(marks_made_at_once_fill_the_ring_and_no_more) {
    char *out =
        beside_host(EXACT, "for i in $(seq 12); do control mark m$i 2>&1 & all+=($!); done\n"
                           "wait ${all[@]} || true; order s; control mark last");
    int closed = 0;
    for (const char *at = out; (at = strstr(at, "closed the epoch")); at++) closed++;
    ck_assert_int_eq(closed, 8 + 1);
    assert_contains(out, "idle for the last 8 marks");
}

static const char *const mistakes[][2] = {
    {"control", "needs a pid"},
    {"control pause", "pause is not an action"},
    {"control stop now", "takes no value"},
    {"control mark ''", "takes one value"},
    {"control mark $(printf %048d 0)", "at most 47 bytes"},
    {"control interval fast", "interval fast is not"},
    {"$HEAPSIEVE control $$ stop", "does not have libheapsieve.so"},
    {"$HEAPSIEVE control $SOURCE/tests/fixtures/ls.v1.heap stop", "is not a running process"},
};

START_TEST(a_mistake_is_named) {
    char *out = beside_host("", formatted("%s 2>&1 || echo status $?", mistakes[_i][0]));
    assert_contains(out, mistakes[_i][1]);
    assert_contains(out, "status 2");
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, every_thread_stops_and_starts_and_frees_are_seen_meanwhile);
    tcase_add_test(tests, a_process_that_began_with_sampling_off_can_be_started);
    tcase_add_test(tests, estimates_stay_unbiased_across_changes);
    tcase_add_test(tests, a_run_that_became_exact_is_not_called_exact);
    tcase_add_test(tests, a_later_child_keeps_the_setting);
    tcase_add_test(tests, marks_made_at_once_fill_the_ring_and_no_more);
    tcase_add_loop_test(tests, a_mistake_is_named, 0, sizeof mistakes / sizeof *mistakes);
}
