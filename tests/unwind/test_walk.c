#include "tests/support/profiling.h"

#include <stdio.h>

static const struct {
    const char *command;
    int least_stacks, least_recalled;
} programs[] = {
    {"PYTHONMALLOC=malloc /usr/bin/python3 $SOURCE/scripts/workloads/records.py 1", 10000, 5000},
    {"sqlite3 :memory: <<< \"$(sed s/300000/20000/ $SOURCE/scripts/workloads/orders.sql)\"", 10000,
     5000},
    {"g++ -fsyntax-only $SOURCE/scripts/workloads/headers.cpp", 5000, 100},
    {"$HOSTS/known threads 4 1 10", 40, 30},
    {"$HOSTS/odd_frames", 10, 0},
    {"$HOSTS/shifting_frames", 20000, 5000},
};

START_TEST(stacks_are_whole_and_agree_with_libunwind) {
    shell_ok("LD_PRELOAD=$BUILD/tests/unwind/compare.so %s", programs[_i].command);
    int stacks, whole, recalled, different;
    char *sums =
        shell_ok("awk '{a += $1; b += $2; c += $3; d += $4} END {print a, b, c, d}' compared");
    ck_assert_int_eq(sscanf(sums, "%d %d %d %d", &stacks, &whole, &recalled, &different), 4);
    ck_assert_int_ge(recalled, programs[_i].least_recalled);
    ck_assert_int_ge(stacks, programs[_i].least_stacks);
    ck_assert_int_eq(different, 0);
    ck_assert_int_eq(whole, stacks);
}
END_TEST

START_TEST(odd_frames_are_named_and_passed) {
    json_t *report = profile_of(0, EXACT, "$HOSTS/odd_frames");
    const char *frames[] = {"realigned", "huge_frame", "interrupted", "based_on_another_register",
                            "without_tables"};
    for (int i = 0; i < 5; i++) assert_sum(report, frames[i], "live.bytes", 2 * 100 * (i + 1));
    assert_sum(report, "outermost", "live.bytes", 3000);
    assert_sum(report, "_start", "live.bytes", 3000);
    ck_assert_str_eq(notices_of(report), "");
}
END_TEST

START_TEST(allocations_before_our_constructor_have_their_stacks) {
    json_t *report = profile_of(0, EXACT, "$HOSTS/every_operator");
    ck_assert_double_gt(sum_under(report, "_dl_init", "live.bytes"),
                        60000); // libstdc++'s emergency pool
    ck_assert_str_eq(notices_of(report), "");
}
END_TEST

void add_tests(TCase *tests) {
    add_rows(tests, stacks_are_whole_and_agree_with_libunwind, sizeof programs / sizeof *programs,
             without_directories(programs[_i].command));
    tcase_add_test(tests, odd_frames_are_named_and_passed);
    tcase_add_test(tests, allocations_before_our_constructor_have_their_stacks);
}
