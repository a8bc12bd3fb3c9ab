// In exact mode a profile equals the truth to the byte, over every allocator.
#include "tests/support/profiling.h"

#include <string.h>

static void assert_site(json_t *report, const char *site, int blocks, int total_bytes,
                        int live_bytes) {
    double found[] = {sum_under(report, site, "total.count"),
                      sum_under(report, site, "total.bytes"),
                      sum_under(report, site, "live.bytes")};
    ck_assert_msg(found[0] == blocks && found[1] == total_bytes && found[2] == live_bytes,
                  "%s has %.0f blocks, %.0f bytes and %.0f live, not %d, %d and %d", site, found[0],
                  found[1], found[2], blocks, total_bytes, live_bytes);
}

START_TEST(every_c_function_counts_once) {
    json_t *report = profile_of(_i, EXACT, "$HOSTS/every_function");
    const struct {
        const char *site;
        int bytes;
    } sites[] = {{"by_malloc", 1001},          {"by_calloc", 1002},
                 {"by_realloc_of_null", 1003}, {"by_reallocarray", 1005},
                 {"by_posix_memalign", 1006},  {"by_aligned_alloc", 1024},
                 {"by_memalign", 1007},        {"by_valloc", 1008}};
    for (size_t i = 0; i < sizeof sites / sizeof *sites; i++)
        assert_site(report, sites[i].site, 3, 3 * sites[i].bytes, sites[i].bytes);
    assert_site(report, "by_realloc_growing", 6, 3 * 100008, 100004);
    assert_site(report, "by_pvalloc", 1, 1009, 1009);
    assert_site(report, "by_strdup", 1, 10, 0);
    assert_site(report, "freed_with_size", 2, 75, 0);
    assert_site(report, "failing", 1, 77, 77);
    bool realloc_of_zero_is_a_block = strstr(allocators[_i], "mimalloc");
    assert_site(report, "of_no_bytes", 2 + realloc_of_zero_is_a_block, 10, 0);
    assert_sum(report, "of_no_bytes", "live.count", 0);
    assert_sum(report, NULL, "total.bytes", number_at(report, "totals.allocated_bytes"));
    assert_sum(report, NULL, "total.count", number_at(report, "totals.samples"));
    ck_assert_str_eq(notices_of(report), "");
}
END_TEST

START_TEST(every_cpp_operator_counts_once) {
    json_t *report = profile_of(_i, EXACT, "$HOSTS/every_operator 2");
    const char *kinds[] = {"plain", "nothrow", "aligned", "both"};
    for (int i = 0; i < 8; i++)
        assert_site(report, formatted("new_%s_%s", kinds[i / 2], i % 2 ? "array" : "object"), 7,
                    7 * 640, 640);
    assert_sum(report, NULL, "total.bytes", number_at(report, "totals.allocated_bytes"));
    ck_assert_str_eq(notices_of(report), "");
}
END_TEST

START_TEST(the_four_views_are_the_truth) {
    json_t *report = profile_of(0, EXACT, "$HOSTS/known peak");
    const struct {
        const char *site;
        int total, live, peak;
    } sites[] = {{"early", 2000, 1000, 2000},
                 {"scratch", 700700, 0, 700},
                 {"at_peak", 100000, 0, 100000},
                 {"late", 3000, 3000, 0}};
    for (size_t i = 0; i < sizeof sites / sizeof *sites; i++) {
        assert_sum(report, sites[i].site, "total.bytes", sites[i].total);
        assert_sum(report, sites[i].site, "total.bytes_low", sites[i].total);
        assert_sum(report, sites[i].site, "total.bytes_high", sites[i].total);
        assert_sum(report, sites[i].site, "live.bytes", sites[i].live);
        assert_sum(report, sites[i].site, "peak.bytes", sites[i].peak);
    }
    assert_sum(report, NULL, "temporary.bytes", 700700);
    ck_assert_double_eq(number_at(report, "totals.peak_bytes"), 102700);
    ck_assert_double_eq(number_at(report, "totals.live_bytes"), 4000);
    ck_assert_double_eq(number_at(report, "totals.allocated_bytes"), 805700);
    ck_assert_str_eq(string_at(report, "process.ended"), "exit");
}
END_TEST

START_TEST(blocks_freed_by_another_thread_leave_the_profile) {
    json_t *report = profile_of(_i, EXACT, "$HOSTS/known threads 32 8 5000");
    assert_site(report, "in_thread", 32 * 5000, 32 * 5000 * 200, 32 * 200);
    assert_sum(report, NULL, "total.bytes", number_at(report, "totals.allocated_bytes"));
}
END_TEST

START_TEST(stacks_hold_no_frame_of_ours) {
    json_t *sites = value_at(profile_of(_i, EXACT, "$HOSTS/every_operator"), "sites");
    ck_assert_uint_gt(json_array_size(sites), 8);
    assert_lacks(json_dumps(sites, 0), "libheapsieve");
}
END_TEST

START_TEST(a_remembered_stack_does_not_outlive_its_library) {
    json_t *report = profile_of(0, EXACT, "$HOSTS/repeating reloaded");
    assert_sum(report, "twin_left", "total.count", 1500);
    assert_sum(report, "twin_alike", "total.count", 1500);
}
END_TEST

START_TEST(a_remembered_stack_follows_its_thread_to_a_new_name) {
    profile_of(0, EXACT, "$HOSTS/repeating renamed");
    const char *text = shell_ok("$HEAPSIEVE report profiles --view total --by thread");
    assert_contains(text, "488 KiB          before"); // 500,000 bytes
}
END_TEST

START_TEST(the_library_can_start_late_among_running_threads) {
    shell_ok("HEAPSIEVE_INTERVAL=exact HEAPSIEVE_OUTPUT=p.heap $HOSTS/late_loader $LIBRARY");
    assert_site(report_of("p.heap"), "keep_every_other", 4000, 4000000, 2000000);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, the_library_can_start_late_among_running_threads);
    tcase_add_test(tests, a_remembered_stack_does_not_outlive_its_library);
    tcase_add_test(tests, a_remembered_stack_follows_its_thread_to_a_new_name);
    add_allocator_rows(tests, every_c_function_counts_once);
    add_allocator_rows(tests, every_cpp_operator_counts_once);
    tcase_add_test(tests, the_four_views_are_the_truth);
    add_allocator_rows(tests, blocks_freed_by_another_thread_leave_the_profile);
    add_allocator_rows(tests, stacks_hold_no_frame_of_ours);
}
