#include "tests/report/controlled.h"
#include "tests/support/statistics.h"

#define EPOCHS \
    "control mark idle; order a; control mark fill; order f b; control mark swap; order c"

static json_t *stats_of(const char *arguments) {
    return value_at(parse_json(shell_ok("$HEAPSIEVE stats --format json %s", arguments)),
                    "processes.0");
}

static json_t *item_with(json_t *array, const char *field, json_t *value) {
    for (size_t i = 0; i < json_array_size(array); i++)
        if (json_equal(value_at(json_array_get(array, i), field), value))
            return json_array_get(array, i);
    ck_abort_msg("no item has %s %s", field, json_dumps(value, JSON_ENCODE_ANY));
    return NULL;
}

START_TEST(epochs_balance_exactly) {
    beside_host(EXACT, EPOCHS);
    json_t *stats = stats_of("profiles"), *swap = value_at(stats, "epochs.2");
    ck_assert_str_eq(string_at(swap, "name"), "swap");
    ck_assert_double_eq(number_at(stats, "epochs.1.allocated_bytes"), ORDER_BYTES);
    ck_assert_double_eq(number_at(stats, "epochs.1.freed.bytes"), 0);
    ck_assert_double_eq(number_at(swap, "before.bytes"), number_at(stats, "epochs.1.after.bytes"));
    ck_assert_double_eq(number_at(swap, "freed.bytes_high"), ORDER_BYTES);
    ck_assert_double_eq_tol(number_at(swap, "freed_share"), 0.5, 0.01);
    ck_assert_double_eq_tol(number_at(swap, "freed_bytes_per_second") * number_at(swap, "seconds"),
                            ORDER_BYTES, ORDER_BYTES / 100.0);
    ck_assert(json_is_true(value_at(stats, "epochs.3.open")));
    char *text = shell_ok("$HEAPSIEVE stats profiles");
    assert_contains(text, "4.58 MiB  4.58 MiB   50%");
    assert_contains(text, "  resident │");
}

START_TEST(threads_sizes_lifetimes_and_costs_add_up) {
    beside_host(EXACT, "order a f b");
    json_t *stats = stats_of("profiles");
    json_t *workers = item_with(value_at(stats, "threads"), "name", json_string("worker"));
    ck_assert_double_eq(number_at(workers, "threads"), WORKERS);
    ck_assert_double_eq(number_at(workers, "allocated_bytes"), 2 * ORDER_BYTES);
    json_t *sizes = item_with(value_at(stats, "sizes"), "to_bytes", json_real(256));
    ck_assert_double_eq(number_at(sizes, "from_bytes"), 129);
    ck_assert_double_eq(number_at(sizes, "bytes"), 2 * ORDER_BYTES);
    double freed_bytes = 0;
    for (size_t i = 0; i < json_array_size(value_at(stats, "lifetimes")); i++)
        freed_bytes += number_at(stats, formatted("lifetimes.%zu.bytes", i));
    ck_assert_double_eq(freed_bytes, number_at(stats, "whole_run.freed.bytes"));
    assert_near(number_at(stats, "profiler.free.timed_passes"), WORKERS * BLOCKS / 64.0,
                WORKERS * BLOCKS / 64.0);
}

START_TEST(a_mark_shows_while_the_process_is_idle) {
    assert_contains(beside_host("", "order a; control mark asleep >&2; $HEAPSIEVE stats $pid"),
                    " asleep\n");
}

START_TEST(bytes_that_were_never_sampled_are_not_claimed_as_freed) {
    beside_host(EXACT " HEAPSIEVE_ENABLED=0", "order a");
    ck_assert_double_eq(number_at(stats_of("profiles"), "whole_run.freed.bytes_low"), 0);
    assert_contains(shell_ok("$HEAPSIEVE stats profiles"), "counts as freed");
}

START_TEST(one_of_several_processes_can_be_chosen) {
    beside_host(EXACT, "order a k");
    assert_contains(shell_ok("$HEAPSIEVE stats profiles"), "add --pid PID");
    double child = number_at(report_of("profiles"), "processes.1.pid");
    ck_assert_double_eq(number_at(stats_of(formatted("--pid %.0f profiles", child)), "process.pid"),
                        child);
    assert_contains(shell("$HEAPSIEVE stats --pid 1 profiles").err, "is not among");
}

START_TEST(an_epoch_report_has_only_its_survivors) {
    beside_host(EXACT, EPOCHS);
    assert_sum(report_of("--epoch fill profiles"), NULL, "live.bytes", 0);
    json_t *swap = report_of("--epoch swap profiles");
    assert_sum(swap, "second", "live.bytes", ORDER_BYTES);
    ck_assert_double_eq(number_at(swap, "totals.live_bytes"), ORDER_BYTES);
    assert_sum(report_of("--epoch open profiles"), "third", "live.bytes", ORDER_BYTES);
    struct outcome unknown = shell("$HEAPSIEVE report --epoch swop profiles");
    ck_assert_int_eq(unknown.status, 2);
    assert_contains(unknown.err, "idle, fill, swap, and open");
}

START_TEST(epochs_of_one_name_are_summed) {
    beside_host("HEAPSIEVE_INTERVAL=2K", "order b; control mark x; order a; control mark y; "
                                         "order b; control mark x; order b");
    json_t *report = report_of("--epoch x profiles");
    double variance = variance_of_blocks(WORKERS * BLOCKS, BLOCK_BYTES, 2048);
    assert_near(sum_under(report, "second", "live.bytes"), 2 * ORDER_BYTES, 2 * variance);
    assert_sum(report, "first", "live.bytes", 0);
    assert_contains(notices_of(report), "the 2 epochs named x");
    assert_near(sum_under(report_of("--epoch 3 profiles"), NULL, "live.bytes"), ORDER_BYTES,
                variance);
}

START_TEST(an_epoch_report_says_what_it_could_not_place) {
    beside_host(EXACT " HEAPSIEVE_MAX_SIZE=1M", "order a; control mark fill");
    assert_contains(notices_of(report_of("--epoch fill profiles")), "are in no epoch");
}

START_TEST(sites_have_sizes_and_lifetimes) {
    beside_host(EXACT, "order a; sleep 0.15; order f");
    json_t *site = value_at(report_of("profiles"), "sites.0");
    ck_assert_double_eq(number_at(site, "sizes.0.count"), WORKERS * BLOCKS);
    ck_assert_double_ge(number_at(site, "lifetimes.0.from_ns"), 1e8);
    assert_contains(shell_ok("$HEAPSIEVE report --sizes profiles"), "sizes: 100% 128 B to 256 B\n");
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, epochs_balance_exactly);
    tcase_add_test(tests, threads_sizes_lifetimes_and_costs_add_up);
    tcase_add_test(tests, a_mark_shows_while_the_process_is_idle);
    tcase_add_test(tests, bytes_that_were_never_sampled_are_not_claimed_as_freed);
    tcase_add_test(tests, one_of_several_processes_can_be_chosen);
    tcase_add_test(tests, an_epoch_report_has_only_its_survivors);
    tcase_add_test(tests, epochs_of_one_name_are_summed);
    tcase_add_test(tests, an_epoch_report_says_what_it_could_not_place);
    tcase_add_test(tests, sites_have_sizes_and_lifetimes);
}
