// What the header says of waits, sandboxes and a file that was left, and how that is told.
#include "tests/report/builder.h"
#include "tests/support/support.h"

#include <errno.h>
#include <string.h>

static struct hs_header *plain(void) {
    struct hs_header *profile = new_profile("app", "");
    add_site(profile, 0, 100);
    return profile;
}

static char *notices_for(const struct hs_header *profile, int count) {
    save_profile(profile, "p");
    char *notices = all_notices_of(report_of("p"));
    ck_assert_msg(count_lines(notices) == count, "not %d notices:\n%s", count, notices);
    return notices;
}

START_TEST(a_wait_is_always_given_and_a_long_one_has_a_notice) {
    struct hs_header *profile = plain();
    profile->longest_wait_ns = 49000000;
    notices_for(profile, 0);
    ck_assert_double_eq(number_at(report_of("p"), "process.longest_wait_ns"), 49000000);
    assert_contains(shell_ok("$HEAPSIEVE stats p"), "49 ms at the longest");
    profile->longest_wait_ns = 50000000;
    char *notice = notices_for(profile, 1);
    assert_contains(notice, "waited 50 ms for the profile's disk");
    assert_contains(notice, "tmpfs");
}
END_TEST

START_TEST(a_sandbox_has_one_notice_that_lists_the_losses) {
    static const char *const words[] = {"room in the file", "names", "fibers", "PR_SET_TSC",
                                        "newer"};
    static const char *const names[] = {"files", "names", "stacks", "clock"};
    struct hs_header *profile = plain();
    profile->sandbox_losses = _i < 5 ? 1U << _i : 31;
    char *notice = notices_for(profile, 1);
    assert_contains(notice, "sandbox");
    for (int i = 0; i < 5; i++) ck_assert_int_eq(!!strstr(notice, words[i]), _i == i || _i == 5);
    if (_i < 4) ck_assert_str_eq(string_at(report_of("p"), "process.sandbox_losses.0"), names[_i]);
}
END_TEST

START_TEST(a_sandbox_that_stops_growth_is_named) {
    struct hs_header *profile = plain();
    profile->notices = HS_NOTICE_CANNOT_GROW;
    profile->failure_errno = ENOSYS;
    char *notice = notices_for(profile, 1);
    assert_contains(notice, "sandbox forbids");
    assert_lacks(notice, "disk");
}
END_TEST

START_TEST(a_few_deferred_records_are_told_only_after_the_end) {
    struct hs_header *profile = plain();
    profile->end = HS_END_NONE;
    profile->deferred_records = _i ? 100 : 3;
    assert_contains(notices_for(profile, 1), "of the records were waiting for a thread");
    json_t *running = parse_json(shell_ok("flock p $HEAPSIEVE report p --format json"));
    ck_assert_int_eq(count_lines(notices_of(running)), _i);
    ck_assert_double_eq(number_at(running, "process.deferred_records"), profile->deferred_records);
}
END_TEST

START_TEST(no_gate_passes_on_a_file_that_was_left) {
    static const char *const gates[] = {"report p", "report p --view mapped", "leaks p",
                                        "diff p p"};
    struct hs_header *profile = plain();
    profile->flags = HS_FLAG_MMAP;
    save_profile(profile, "p");
    shell_ok("$HEAPSIEVE %s --fail-above 1M", gates[_i]);
    profile->notices = HS_NOTICE_LEFT_FILE;
    profile->updated_ns = 2500000000;
    assert_contains(notices_for(profile, 1), "as of 2.5 s");
    struct outcome outcome = shell("$HEAPSIEVE %s --fail-above 1M", gates[_i]);
    ck_assert_int_eq(outcome.status, 2);
    assert_contains(outcome.err, "nearly full");
}
END_TEST

START_TEST(free_threaded_python_gets_no_fatal_advice) {
    struct hs_header *profile = plain();
    profile->notices = HS_NOTICE_PYTHON_HEAP;
    char *notice = notices_for(profile, 1);
    assert_contains(notice, "Free-threaded Python");
    assert_lacks(notice, "PYTHONMALLOC");
    ck_assert_int_eq(shell("$HEAPSIEVE report p --fail-above 1M").status, 2);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_wait_is_always_given_and_a_long_one_has_a_notice);
    tcase_add_loop_test(tests, a_sandbox_has_one_notice_that_lists_the_losses, 0, 6);
    tcase_add_test(tests, a_sandbox_that_stops_growth_is_named);
    tcase_add_loop_test(tests, a_few_deferred_records_are_told_only_after_the_end, 0, 2);
    tcase_add_loop_test(tests, no_gate_passes_on_a_file_that_was_left, 0, 4);
    tcase_add_test(tests, free_threaded_python_gets_no_fatal_advice);
}
