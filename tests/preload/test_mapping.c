#include "tests/support/profiling.h"

#include <stdlib.h>

#define MMAP "HEAPSIEVE_MMAP=1 "

enum { MIB = 1 << 20 };

START_TEST(each_mapping_counts_once_and_apart_from_the_heap) {
    json_t *report = profile_of(_i, MMAP EXACT, "$HOSTS/mapping every");
    const struct {
        const char *function;
        int mebibytes;
    } sites[] = {{"leave_whole", 1},     {"leave_holed", 5},    {"leave_head", 1},
                 {"leave_grown", 6},     {"leave_covered", 7},  {"leave_patch", 2},
                 {"leave_committed", 3}, {"leave_reserved", 0}, {"leave_in_child", 9}};
    for (size_t i = 0; i < sizeof sites / sizeof *sites; i++) {
        assert_sum(report, sites[i].function, "mapped.bytes", sites[i].mebibytes * MIB);
        assert_sum(report, sites[i].function, "total.bytes", 0);
    }
    ck_assert_double_eq(number_at(report, "totals.mapped.bytes"), 34 * MIB);
    ck_assert_double_eq_tol(number_at(report, "totals.peak_bytes"), 128 * MIB, MIB);
    assert_lacks(notices_of(report), "mappings");
}
END_TEST

START_TEST(without_the_option_nothing_is_recorded) {
    json_t *report = profile_of(_i, "", "$HOSTS/mapping every");
    ck_assert_double_eq(number_at(report, "totals.mapped.bytes"), 0);
    assert_lacks(shell_ok("$HEAPSIEVE report profiles"), "--view mapped");
    assert_contains(shell_ok("$HEAPSIEVE report --view mapped profiles"), "HEAPSIEVE_MMAP=1");
}
END_TEST

START_TEST(every_format_shows_mappings_without_an_error_bar) {
    json_t *report = profile_of(0, MMAP, "$HOSTS/mapping every");
    ck_assert_double_eq(number_at(report, "totals.mapped.bytes_high"), 34 * MIB);
    assert_contains(shell_ok("$HEAPSIEVE report profiles"), "--view mapped");
    assert_contains(shell_ok("$HEAPSIEVE report --view mapped -n all profiles"), "leave_grown");
    assert_contains(shell_ok("$HEAPSIEVE report --view mapped --format folded profiles"),
                    "leave_grown 6291456\n");
    shell_ok("$HEAPSIEVE report profiles -o p.pb.gz && zcat p.pb.gz | grep -ac mapped_space");
}
END_TEST

START_TEST(the_peak_keeps_its_sites_after_they_are_unmapped) {
    json_t *report = profile_of(_i, MMAP, "$HOSTS/mapping peak");
    assert_sum(report, "map_burst", "mapped_peak.bytes", 100 * MIB);
    assert_sum(report, "map_early", "mapped_peak.bytes", 15 * MIB);
    assert_sum(report, "map_early", "mapped_peak.count", 2);
    assert_sum(report, "leave_whole", "mapped_peak.bytes", MIB);
    assert_sum(report, "map_late", "mapped_peak.bytes", 0);
    ck_assert_double_eq(number_at(report, "totals.mapped_peak.bytes_high"), 116 * MIB);
    ck_assert_double_eq(number_at(report, "totals.mapped.bytes"), 41 * MIB);
    assert_contains(shell_ok("$HEAPSIEVE report profiles"), "peak 116 MiB: --view mapped_peak");
    struct outcome outcome =
        shell("$HEAPSIEVE report --view mapped_peak --fail-above 115M profiles");
    assert_contains(outcome.out, "map_burst");
    ck_assert_int_eq(outcome.status, 1);
    shell_ok("$HEAPSIEVE report --view mapped_peak --fail-above 116M profiles");
}
END_TEST

START_TEST(threads_may_reuse_each_others_addresses) {
    assert_sum(profile_of(0, MMAP, "$HOSTS/mapping race"), "race", "mapped.bytes", 120 * MIB);
}
END_TEST

START_TEST(random_overlapping_changes_leave_the_true_sum) {
    json_t *report = profile_of(0, MMAP, "$HOSTS/mapping shuffle >truth");
    assert_sum(report, "shuffle", "mapped.bytes", strtod(read_file("truth"), NULL));
}
END_TEST

START_TEST(mappings_past_the_limit_get_a_notice) {
    json_t *report = profile_of(0, MMAP "HEAPSIEVE_MAX_SIZE=1M", "$HOSTS/mapping many");
    ck_assert_double_eq(number_at(report, "totals.mapped.count"), 1024);
    assert_contains(notices_of(report), "1976 changes to the program's own mappings");
}
END_TEST

void add_tests(TCase *tests) {
    add_allocator_rows(tests, each_mapping_counts_once_and_apart_from_the_heap);
    add_allocator_rows(tests, without_the_option_nothing_is_recorded);
    tcase_add_test(tests, every_format_shows_mappings_without_an_error_bar);
    add_allocator_rows(tests, the_peak_keeps_its_sites_after_they_are_unmapped);
    tcase_add_test(tests, threads_may_reuse_each_others_addresses);
    tcase_add_test(tests, random_overlapping_changes_leave_the_true_sum);
    tcase_add_test(tests, mappings_past_the_limit_get_a_notice);
}
